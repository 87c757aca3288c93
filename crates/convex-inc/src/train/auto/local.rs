//! Growing local neurons on what a network misses, by random search and a free step.

use std::ops::Range;

use ncnn_kernels::linalg::dot;
use ncnn_kernels::simd::Vector;
use ncnn_kernels::{dispatch, vector_loop};
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};
use rayon::prelude::*;

use super::member::Member;
use crate::Activation;
use crate::bump::{Axis, Bump};
use crate::regressor::Network;
use crate::train::examples::{Examples, transposed};

/// Random bumps in a search, and nudges of the best one.
const TRIALS: usize = 48;
const NUDGES: usize = 24;
/// A bump's height is fitted as if it had this many more rows with nothing to explain, and then halved.
const PRIOR_ROWS: f32 = 10.0;
const SHRINKAGE: f32 = 0.5;
const MOST_BUMPS: usize = 200;
/// Bumps are kept only if they take this share off the held-out squared error.
const LEAST_GAIN: f32 = 0.01;
const PATIENCE: usize = 20;

/// A bump, and what it would take off the squared residual at its full height.
#[derive(Clone, Copy)]
struct Candidate {
    bump: Bump,
    gain: f32,
}

impl Candidate {
    fn or_better(self, other: Self) -> Self {
        if other.gain > self.gain { other } else { self }
    }
}

/// Rows as `[width, count]` features, and what is left to explain on each.
struct Residuals {
    features: Vec<f32>,
    values: Vec<f32>,
}

impl Residuals {
    fn squared_error(&self) -> f32 {
        dot(&self.values, &self.values)
    }

    fn subtract(&mut self, bump: &Bump) {
        bump.add_to(&mut self.values, &self.features, -1.0);
    }

    /// Gives the bump its height, by ridge regression.
    fn fit_height(&self, bump: Bump) -> Candidate {
        let columns = bump.columns(&self.features, self.values.len());
        // Whole vectors only: the rows past the last would count as zeros of every feature.
        let (correlation, square) = dispatch!(|simd| {
            let mut correlation = Vector::splat(simd, 0.0);
            let mut square = Vector::splat(simd, 0.0);
            vector_loop!(simd, self.values.len() / 16 * 16, |lanes| {
                let shape = bump.shape(lanes, columns);
                correlation = shape.mul_add(lanes.load(&self.values), correlation);
                square = shape.mul_add(shape, square);
            });
            (correlation.sum(), square.sum())
        });
        let height = correlation / (square + PRIOR_ROWS);
        Candidate { bump: Bump { height: SHRINKAGE * height, ..bump }, gain: height * correlation }
    }

    /// A bump around a row that is missed badly: on the features of an earlier one, or on random ones.
    fn draw(&self, earlier: &[Bump], rng: &mut impl Rng) -> Bump {
        let count = self.values.len();
        let width = self.features.len() / count;
        let row = (0..3)
            .map(|_| rng.random_range(0..count))
            .max_by_key(|&row| self.values[row].abs().to_bits())
            .unwrap_or(0);
        let used_axes = rng.random_range(1..=3);
        let radius = rng.random_range(-3.0..1.0_f32).exp();
        let template = earlier.choose(rng).filter(|_| rng.random_bool(0.7));
        let axes = [0, 1, 2].map(|at| {
            // The last feature is the constant.
            let random_feature = rng.random_range(0..width - 1);
            let (feature, is_used) = match template {
                Some(bump) => (bump.axes[at].feature, bump.axes[at].scale > 0.0),
                None => (random_feature, at < used_axes),
            };
            Axis {
                feature,
                centre: self.features[feature * count + row],
                scale: f32::from(is_used) / radius,
            }
        });
        Bump { axes, height: 0.0 }
    }

    /// The best of some random bumps, after some random nudges.
    fn search(&self, earlier: &[Bump], rng: &mut impl Rng) -> Bump {
        let mut best = (0..TRIALS)
            .map(|_| self.fit_height(self.draw(earlier, rng)))
            .reduce(Candidate::or_better)
            .expect("there are trials");
        for _ in 0..NUDGES {
            let mut nudged = best.bump;
            for axis in nudged.axes.iter_mut().filter(|axis| axis.scale > 0.0) {
                axis.centre += rng.random_range(-0.3..0.3) / axis.scale;
                axis.scale *= rng.random_range(-0.4..0.4_f32).exp();
            }
            best = best.or_better(self.fit_height(nudged));
        }
        best.bump
    }
}

/// The bumps that are grown on `train`, up to the one that leaves the least error on `held`.
fn validated_bumps(mut train: Residuals, mut held: Residuals, rng: &mut impl Rng) -> Vec<Bump> {
    let mut bumps = Vec::new();
    let mut best_count = 0;
    let mut error_to_beat = (1.0 - LEAST_GAIN) * held.squared_error();
    while bumps.len() < (best_count * 5 / 4 + PATIENCE).min(MOST_BUMPS) {
        let bump = train.search(&bumps, rng);
        train.subtract(&bump);
        held.subtract(&bump);
        bumps.push(bump);
        let error = held.squared_error();
        if error < error_to_beat {
            best_count = bumps.len();
            error_to_beat = error;
        }
    }
    bumps.truncate(best_count);
    bumps
}

/// As many bumps as help on the `held` rows when they are grown on `train`, grown again on `all`.
fn grow(train: Residuals, held: Residuals, mut all: Residuals, rng: &mut impl Rng) -> Vec<Bump> {
    let validated = validated_bumps(train, held, rng);
    let mut bumps = Vec::new();
    for _ in 0..validated.len() {
        let bump = all.search(&validated, rng);
        all.subtract(&bump);
        bumps.push(bump);
    }
    bumps
}

/// Grows local neurons on the members' residuals on their held-out rows, which training has not
/// made smaller, and sets their values as the examples' offsets.
pub(super) fn neurons(
    members: &[Member],
    examples: &mut Examples,
    width: usize,
    rng: &mut impl Rng,
) -> Vec<Bump> {
    // The folds follow each other from the first row, so a residual's place is its row.
    let residuals: Vec<f32> =
        members.iter().flat_map(|member| member.residuals(examples, member.held.clone())).collect();
    let count = residuals.len();
    let first_fold = members[0].held.len();
    if first_fold < 50 || count < 2 * first_fold || width < 2 {
        return Vec::new();
    }
    let part = |rows: Range<usize>| Residuals {
        features: examples.columns(rows.clone()),
        values: residuals[rows].to_vec(),
    };
    let bumps = grow(part(first_fold..count), part(0..first_fold), part(0..count), rng);
    let network = Network { bumps, ..Network::empty(Activation::Silu, width) };
    examples.offsets = examples
        .features
        .par_chunks(256 * width)
        .flat_map_iter(|rows| network.outputs(&transposed(rows, width)))
        .collect();
    network.bumps
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_distr::StandardNormal;
    use rand_pcg::Pcg64;

    use super::*;

    const ROWS: usize = 4000;
    /// Four inputs and the constant.
    const WIDTH: usize = 5;

    /// A bump of height 2 and radius 0.5 at (0.3, −0.4) in features 0 and 2.
    fn planted(row: &[f32]) -> f32 {
        let squared_distance = ((row[0] - 0.3).powi(2) + (row[2] + 0.4).powi(2)) / 0.25;
        2.0 * (1.0 - squared_distance).max(0.0).powi(2)
    }

    /// Targets of `signal` plus noise with a deviation of 0.2, and the bumps that are grown on them
    /// by four members that explain nothing.
    fn grown_on(signal: fn(&[f32]) -> f32, seed: u64) -> (Examples, Vec<Bump>) {
        let mut rng = Pcg64::seed_from_u64(seed);
        let mut features = Vec::new();
        let mut targets = Vec::new();
        for _ in 0..ROWS {
            let mut row = [1.0; WIDTH];
            row[..WIDTH - 1].fill_with(|| rng.random_range(-1.0..1.0));
            features.extend(row);
            targets.push(signal(&row) + 0.2 * rng.sample::<f32, _>(StandardNormal));
        }
        let mut examples = Examples::shuffled(&features, &targets, &mut rng);
        let members = [0, 1, 2, 3].map(|fold| Member {
            network: Network::empty(Activation::Silu, WIDTH),
            held: fold * ROWS / 4..(fold + 1) * ROWS / 4,
            rng: SeedableRng::seed_from_u64(0),
        });
        let bumps = neurons(&members, &mut examples, WIDTH, &mut rng);
        (examples, bumps)
    }

    #[test]
    fn growth_finds_a_planted_bump() {
        for seed in 0..5 {
            let (examples, bumps) = grown_on(planted, seed);
            assert!(!bumps.is_empty(), "seed {seed}");
            let truth = Vec::from_iter(examples.features.chunks(WIDTH).map(planted));
            let missed = Vec::from_iter(
                truth.iter().zip(&examples.offsets).map(|(truth, found)| truth - found),
            );
            let share = dot(&missed, &missed) / dot(&truth, &truth);
            assert!(share < 0.03, "seed {seed}: {share} of the bump's energy is left");
        }
    }

    #[test]
    fn growth_adds_none_on_pure_noise() {
        for seed in 0..5 {
            let (examples, bumps) = grown_on(|_| 0.0, seed);
            assert_eq!(bumps, [], "seed {seed}");
            assert!(examples.offsets.iter().all(|&offset| offset == 0.0));
        }
    }
}
