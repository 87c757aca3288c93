//! Growing local neurons on what a network misses, by random search and a free step.

use std::ops::Range;

use ncnn_kernels::linalg::dot;
use ncnn_kernels::simd::Vector;
use ncnn_kernels::{dispatch, vector_loop};
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};
use rayon::prelude::*;

use super::Member;
use crate::Activation;
use crate::bump::{Axis, Bump};
use crate::regressor::Network;
use crate::train::joint::Examples;
use crate::train::transposed;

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

/// Rows as `[width, count]` features, and what is left to explain on each.
struct Residuals {
    features: Vec<f32>,
    values: Vec<f32>,
}

impl Residuals {
    fn squares(&self) -> f32 {
        dot(&self.values, &self.values)
    }

    fn subtract(&mut self, bump: &Bump) {
        bump.add_to(&mut self.values, &self.features, -1.0);
    }

    /// The bump at its ridge height, and what it would take off the squared residual.
    fn judge(&self, bump: Bump) -> (Bump, f32) {
        let columns = bump.columns(&self.features, self.values.len());
        // Whole vectors only: the rows past the last would count as zeros of every feature.
        let [along, square] = dispatch!(|simd| {
            let mut sums = [Vector::splat(simd, 0.0); 2];
            vector_loop!(simd, self.values.len() / 16 * 16, |lanes| {
                let shape = bump.shape(lanes, columns);
                sums = [
                    shape.mul_add(lanes.load(&self.values), sums[0]),
                    shape.mul_add(shape, sums[1]),
                ];
            });
            [sums[0].sum(), sums[1].sum()]
        });
        let height = along / (square + PRIOR_ROWS);
        (Bump { height: SHRINKAGE * height, ..bump }, height * along)
    }

    /// A bump around a row that is missed badly: on the features of an earlier one, or on random ones.
    fn draw(&self, earlier: &[Bump], rng: &mut impl Rng) -> Bump {
        let (count, width) = (self.values.len(), self.features.len() / self.values.len());
        let row = (0..3)
            .map(|_| rng.random_range(0..count))
            .max_by_key(|&row| self.values[row].abs().to_bits())
            .unwrap_or(0);
        let (used, radius) = (rng.random_range(1..=3), rng.random_range(-3.0..1.0_f32).exp());
        let model = earlier.choose(rng).filter(|_| rng.random_bool(0.7));
        let axes = [0, 1, 2].map(|at| {
            let (feature, is_used) = model
                .map_or((rng.random_range(0..width - 1), at < used), |model| {
                    (model.axes[at].feature, model.axes[at].scale > 0.0)
                });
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
        let better = |a: (Bump, f32), b: (Bump, f32)| if b.1 > a.1 { b } else { a };
        let mut best = (0..TRIALS)
            .map(|_| self.judge(self.draw(earlier, rng)))
            .reduce(better)
            .expect("there are trials");
        for _ in 0..NUDGES {
            let mut nudged = best.0;
            for axis in nudged.axes.iter_mut().filter(|axis| axis.scale > 0.0) {
                axis.centre += rng.random_range(-0.3..0.3) / axis.scale;
                axis.scale *= rng.random_range(-0.4..0.4_f32).exp();
            }
            best = better(best, self.judge(nudged));
        }
        best.0
    }
}

/// As many bumps as help on the `held` rows when they are grown on `train`, grown again on `all`.
fn grow(
    mut train: Residuals,
    mut held: Residuals,
    mut all: Residuals,
    rng: &mut impl Rng,
) -> Vec<Bump> {
    let (start, mut trial) = (held.squares(), Vec::new());
    let mut best = (0, (1.0 - LEAST_GAIN) * start);
    while trial.len() < (best.0 * 5 / 4 + PATIENCE).min(MOST_BUMPS) {
        let bump = train.search(&trial, rng);
        train.subtract(&bump);
        held.subtract(&bump);
        trial.push(bump);
        if held.squares() < best.1 {
            best = (trial.len(), held.squares());
        }
    }
    let mut bumps = Vec::new();
    for _ in 0..best.0 {
        bumps.push(all.search(&trial[..best.0], rng));
        all.subtract(&bumps[bumps.len() - 1]);
    }
    bumps
}

/// Grows local neurons on the members' held-out errors, which no fit has flattered, and sets their
/// values as the examples' offsets.
pub(super) fn neurons(
    members: &[Member],
    examples: &mut Examples,
    width: usize,
    rng: &mut impl Rng,
) -> Vec<Bump> {
    let [low, high] = examples.limits;
    let mut errors = Vec::new();
    for Member { network, held, .. } in members {
        let outputs = network.outputs(&examples.columns(held.clone()));
        errors.extend(
            outputs
                .iter()
                .zip(&examples.targets[held.clone()])
                .map(|(output, target)| target - output.clamp(low, high)),
        );
    }
    let first = members[0].held.len();
    if first < 50 || errors.len() < 2 * first || width < 2 {
        return Vec::new();
    }
    let part = |rows: Range<usize>| Residuals {
        features: examples.columns(rows.clone()),
        values: errors[rows].to_vec(),
    };
    let bumps = grow(part(first..errors.len()), part(0..first), part(0..errors.len()), rng);
    let network = Network { bumps, ..Network::empty(Activation::Silu, width) };
    examples.offsets = examples
        .features
        .par_chunks(256 * width)
        .flat_map_iter(|rows| network.outputs(&transposed(rows, width)))
        .collect();
    network.bumps
}
