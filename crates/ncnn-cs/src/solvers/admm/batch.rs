//! The iteration on one batch. Each image has its own step size, and leaves when it has converged.

use burn::Tensor;
use ncnn_kernels::linalg::dot;
use ncnn_kernels::{Kernels, Split, SplitStep, to_tensor, to_vec};

use super::gap::{self, Gap};
use super::term::Term;
use super::{Admm, SCALED, Settings};
use crate::decoder::upload;
use crate::{Lambda, Recovery, Stop};

const RELAXATION: f32 = 1.85;
/// Iterations between two looks at the duality gap.
const ROUND: usize = 5;
/// Step sizes stop adapting here, as ADMM's convergence needs.
const ADAPTING: usize = 100;

/// The images of a batch that are still being solved.
struct Active<B: Kernels> {
    indices: Vec<usize>,
    lambdas: Vec<f32>,
    rhos: Vec<f32>,
    readings: Vec<f32>,
    splits: Vec<Split<B>>,
}

impl<B: Kernels> Admm<B> {
    fn start(&self, measured: &[f32]) -> Active<B> {
        let (readings, guess, sizes) = self.first_guess(measured);
        let lambda = |size: &f32| match self.settings.lambda {
            Lambda::Value(lambda) => lambda,
            _ => (SCALED * self.typical * size).max(1e-30),
        };
        let rho = |size| self.limited(1.5 * lambda(size) / size);
        let zeros = |term: &Term<B>| {
            let zeros =
                Tensor::zeros([sizes.len(), term.parts.len(), self.pixels()], &guess.device());
            Split { copy: zeros.clone(), anchor: zeros }
        };
        let mut active = Active {
            indices: (0..sizes.len()).collect(),
            lambdas: sizes.iter().map(lambda).collect(),
            rhos: sizes.iter().map(rho).collect(),
            readings: to_vec(readings),
            splits: self.terms.iter().map(zeros).collect(),
        };
        self.split(&mut active, &guess, 1.0);
        active
    }

    fn limited(&self, rho: f32) -> f32 {
        rho.clamp(1e-12 * self.typical, 1e4 * self.typical)
    }

    /// Updates each term's copy and multiplier, after a least-squares step that gave `images`.
    fn split(&self, active: &mut Active<B>, images: &Tensor<B, 2>, relaxation: f32) {
        let update = |(split, term): (Split<B>, &Term<B>)| {
            let thresholds = active
                .lambdas
                .iter()
                .zip(&active.rhos)
                .map(|(lambda, rho)| term.rule.weight * lambda / rho);
            let thresholds = upload(thresholds.collect::<Vec<_>>(), 1, &images.device());
            B::split_step(
                split,
                term.apply(images),
                thresholds,
                SplitStep { relaxation, bounds: term.rule.bounds },
            )
        };
        active.splits =
            std::mem::take(&mut active.splits).into_iter().zip(&self.terms).map(update).collect();
    }

    /// Runs `steps` iterations, and says whose duality gap is then within the tolerance.
    fn round(&self, active: &mut Active<B>, steps: usize, tolerance: f32) -> Vec<bool> {
        let (rank, pixels, count) = (self.squares.len(), self.pixels(), active.indices.len());
        let readings = upload(&active.readings[..], rank, &self.rows.device());
        let damping = self.damping(&active.rhos);
        for _ in 1..steps {
            let (images, _) = self.fit(&active.splits, &readings, &damping);
            self.split(active, &images, RELAXATION);
        }
        let (images, weights) = self.fit(&active.splits, &readings, &damping);
        let pulls = self
            .terms
            .iter()
            .zip(&active.splits)
            .map(|(term, split)| term.apply(&images) - split.anchor.clone());
        let pulls: Vec<_> = pulls.map(to_vec).collect();
        self.split(active, &images, RELAXATION);

        let estimate = active.splits[0].copy.clone().reshape([count, pixels]);
        let mapped: Vec<_> = self.terms.iter().map(|term| to_vec(term.apply(&estimate))).collect();
        let weights = to_vec(weights);
        let gap = |image: usize| {
            let [weights, readings] =
                [&weights, &active.readings].map(|all| row(all, count, image));
            let (lambda, rho) = (active.lambdas[image], active.rhos[image]);
            let terms = self.terms.iter().zip(&mapped).zip(&pulls);
            let terms = terms.map(|((term, mapped), pulls)| {
                (term.rule, row(mapped, count, image), row(pulls, count, image))
            });
            let square = rho * rho * dot(weights, weights);
            (Gap::new([rho * dot(weights, readings), square], terms, pixels, lambda, rho), square)
        };
        let gaps: Vec<_> = (0..count).map(gap).collect();
        // The estimate's own residual costs a product, so the least-squares step's picks who gets one.
        let likely: Vec<_> =
            (0..count).filter(|&image| gaps[image].0.is_within(gaps[image].1, tolerance)).collect();
        let mut converged = vec![false; count];
        if !likely.is_empty() {
            let estimates = likely
                .iter()
                .map(|&image| row(&mapped[0], count, image))
                .collect::<Vec<_>>()
                .concat();
            let fitted = to_vec(B::product_transposed(
                upload(estimates, pixels, &self.rows.device()),
                self.rows.clone(),
            ));
            for (&image, fitted) in likely.iter().zip(fitted.chunks(rank)) {
                let residual: Vec<_> = row(&active.readings, count, image)
                    .iter()
                    .zip(fitted)
                    .map(|(x, fitted)| x - fitted)
                    .collect();
                converged[image] = gaps[image].0.is_within(dot(&residual, &residual), tolerance);
            }
        }
        converged
    }

    pub(super) fn solve(&self, measured: &[f32]) -> Recovery {
        let Settings { max_iterations, tolerance, .. } = self.settings;
        let (pixels, device) = (self.pixels(), self.rows.device());
        // Small problems are solved to rounding, which costs nothing.
        let least =
            (2_000_000 / (pixels * self.squares.len())).clamp(2 * ROUND, 200).min(max_iterations);
        let mut active = self.start(measured);
        let mut recovery = Recovery::blank(active.indices.len(), pixels);
        let mut before: Vec<_> = active.splits.iter().cloned().map(download).collect();
        let mut done = 0;
        while !active.indices.is_empty() {
            let steps = ROUND.min(max_iterations - done);
            let within = self.round(&mut active, steps, tolerance);
            done += steps;
            let mut now: Vec<_> = active.splits.drain(..).map(download).collect();
            let count = within.len();
            let mut keep = vec![true; count];
            for (image, &within) in within.iter().enumerate() {
                let converged = done >= least && within;
                if converged || done == max_iterations {
                    let stop = if converged { Stop::Converged } else { Stop::NotConverged };
                    recovery.settle(
                        active.indices[image],
                        row(&now[0][0], count, image),
                        stop,
                        done,
                    );
                    keep[image] = false;
                } else if done <= ADAPTING {
                    self.adapt(&mut active.rhos[image], image, count, &before, &mut now);
                }
            }
            retain(&mut active.indices, &keep);
            let own = [&mut active.lambdas, &mut active.rhos, &mut active.readings];
            own.into_iter()
                .chain(now.iter_mut().flatten())
                .for_each(|values| retain(values, &keep));
            let count = active.indices.len();
            for (state, term) in now.iter().zip(&self.terms).filter(|_| count > 0) {
                let [copy, anchor] = state
                    .clone()
                    .map(|values| to_tensor(values, [count, term.parts.len(), pixels], &device));
                active.splits.push(Split { copy, anchor });
            }
            before = now;
        }
        recovery.images = to_vec(self.unknowns.adjoint(upload(recovery.images, pixels, &device)));
        recovery.clipped(self.settings.clip)
    }

    /// Moves an image's step size towards the ratio of its multipliers' motion to its copies'.
    fn adapt(
        &self,
        rho: &mut f32,
        image: usize,
        count: usize,
        before: &[[Vec<f32>; 2]],
        now: &mut [[Vec<f32>; 2]],
    ) {
        let (mut copies, mut multipliers) = (0.0, 0.0);
        for ((before, now), term) in before.iter().zip(&*now).zip(&self.terms) {
            let [before, now] =
                [before, now].map(|state| state.each_ref().map(|all| row(all, count, image)));
            let motion = gap::motion(before, now);
            copies += term.rule.stiffness * motion[0];
            multipliers += term.rule.stiffness * motion[1];
        }
        let change = (1.4 * (multipliers / copies).sqrt()).sqrt().clamp(0.25, 4.0);
        if change.is_nan() {
            return;
        }
        let new = self.limited(*rho * change);
        let shrink = std::mem::replace(rho, new) / new;
        for [copy, anchor] in now {
            let copy = row(copy, count, image);
            for (anchor, copy) in anchor[image * copy.len()..].iter_mut().zip(copy) {
                *anchor = copy - shrink * (copy - *anchor);
            }
        }
    }
}

fn download<B: Kernels>(split: Split<B>) -> [Vec<f32>; 2] {
    [split.copy, split.anchor].map(to_vec)
}

fn row(values: &[f32], count: usize, index: usize) -> &[f32] {
    let length = values.len() / count;
    &values[index * length..][..length]
}

/// Keeps the rows that `keep` marks.
fn retain<T: Copy>(values: &mut Vec<T>, keep: &[bool]) {
    let (length, mut end) = (values.len() / keep.len(), 0);
    for index in (0..keep.len()).filter(|&index| keep[index]) {
        if end < index * length {
            values.copy_within(index * length..(index + 1) * length, end);
        }
        end += length;
    }
    values.truncate(end);
}
