//! The iteration on one batch. Each image has its own step size, and leaves when it has converged.

use burn::Tensor;
use ncnn_kernels::linalg::dot;
use ncnn_kernels::{Split, SplitOps, SplitStep, to_tensor, to_vec};

use super::gap::{self, Gap, Residual, TermValues};
use super::least_squares::Solution;
use super::problem::{Admm, FirstGuess};
use super::term::Term;
use crate::decoder::{in_batches, upload};
use crate::penalised::Settings;
use crate::rows::{retain, row};
use crate::{Error, Recovery, Stop};

const RELAXATION: f32 = 1.85;
/// Iterations between two looks at the duality gap.
const ROUND: usize = 5;
/// Step sizes stop adapting here, as ADMM's convergence needs.
const ADAPTING: usize = 100;
/// They stay above this share of the first. Where no multiplier moves, they would fall until the
/// thresholds drown the image in rounding.
const LEAST_RHO: f32 = 1e-3;

/// The images of a batch that are still being solved.
struct Active<B: SplitOps> {
    indices: Vec<usize>,
    lambdas: Vec<f32>,
    rhos: Vec<f32>,
    least_rhos: Vec<f32>,
    readings: Vec<f32>,
    splits: Vec<Split<B>>,
}

/// A [`Split`] on the host.
#[derive(Clone)]
struct HostSplit {
    copy: Vec<f32>,
    anchor: Vec<f32>,
}

impl HostSplit {
    fn download<B: SplitOps>(split: Split<B>) -> Self {
        Self { copy: to_vec(split.copy), anchor: to_vec(split.anchor) }
    }

    fn upload<B: SplitOps>(self, shape: [usize; 3], device: &B::Device) -> Split<B> {
        Split {
            copy: to_tensor(self.copy, shape, device),
            anchor: to_tensor(self.anchor, shape, device),
        }
    }
}

/// The `lambda` for one image's readings. With none, it is [scaled](Admm::scaled_lambda).
pub(crate) type Weigh<'a> = &'a (dyn Fn(&[f32]) -> Option<f32> + Sync);

impl<B: SplitOps> Admm<B> {
    pub(crate) fn recover(&self, measured: &[f32], weigh: Weigh) -> Result<Recovery, Error> {
        // Fewer images are still shared among the threads.
        let batch = if measured.len() > 256 * self.measurements { 128 } else { 32 };
        in_batches::<B>(&self.device, measured, self.measurements, batch, |batch| {
            self.solve(batch, weigh)
        })
    }

    fn start(&self, measured: &[f32], weigh: Weigh) -> Active<B> {
        let FirstGuess { readings, unknowns, sizes } = self.first_guess(measured);
        let lambda = |(own, &size)| weigh(own).unwrap_or_else(|| self.scaled_lambda(size));
        let lambdas = Vec::from_iter(measured.chunks(self.measurements).zip(&sizes).map(lambda));
        let rho = |(lambda, size): (&f32, &f32)| self.limited(1.5 * lambda / size);
        let rhos = Vec::from_iter(lambdas.iter().zip(&sizes).map(rho));
        let zeros = |term: &Term<B>| {
            let zeros = Tensor::zeros([sizes.len(), term.parts.len(), self.pixels], &self.device);
            Split { copy: zeros.clone(), anchor: zeros }
        };
        let mut active = Active {
            indices: (0..sizes.len()).collect(),
            least_rhos: rhos.iter().map(|rho| LEAST_RHO * rho).collect(),
            rhos,
            lambdas,
            readings: to_vec(readings),
            splits: self.terms.iter().map(zeros).collect(),
        };
        self.split(&mut active, &unknowns, 1.0);
        active
    }

    fn limited(&self, rho: f32) -> f32 {
        let typical = self.least_squares.median_eigenvalue;
        rho.clamp(1e-12 * typical, 1e4 * typical)
    }

    /// Updates each term's copy and multiplier, after a least-squares step that gave `unknowns`.
    fn split(&self, active: &mut Active<B>, unknowns: &Tensor<B, 2>, relaxation: f32) {
        let update = |(split, term): (Split<B>, &Term<B>)| {
            let threshold = |(lambda, rho): (&f32, &f32)| term.rule.weight * lambda / rho;
            let thresholds = Vec::from_iter(active.lambdas.iter().zip(&active.rhos).map(threshold));
            let step = SplitStep { relaxation, bounds: term.rule.bounds };
            B::split_step(split, term.apply(unknowns), upload(thresholds, 1, &self.device), step)
        };
        active.splits =
            std::mem::take(&mut active.splits).into_iter().zip(&self.terms).map(update).collect();
    }

    /// Runs `steps` iterations, and says whose duality gap is then within the tolerance.
    fn round(&self, active: &mut Active<B>, steps: usize) -> Vec<bool> {
        let rank = active.readings.len() / active.indices.len();
        let readings = upload(&active.readings[..], rank, &self.device);
        let solve = self.least_squares.for_readings(readings, &active.rhos);
        for _ in 1..steps {
            let unknowns = solve(self.centre(&active.splits)).unknowns;
            self.split(active, &unknowns, RELAXATION);
        }
        let Solution { unknowns, multipliers } = solve(self.centre(&active.splits));
        let offsets = (self.terms.iter().zip(&active.splits))
            .map(|(term, split)| to_vec(term.apply(&unknowns) - split.anchor.clone()))
            .collect::<Vec<_>>();
        self.split(active, &unknowns, RELAXATION);
        self.converged(active, &to_vec(multipliers), &offsets)
    }

    /// `offsets` holds each term's `K y − anchor`, from before its last update.
    fn converged(
        &self,
        active: &Active<B>,
        multipliers: &[f32],
        offsets: &[Vec<f32>],
    ) -> Vec<bool> {
        let count = active.indices.len();
        let tolerance = self.settings.tolerance;
        let estimate = active.splits[0].copy.clone().reshape([count, self.pixels]);
        let mapped: Vec<_> = self.terms.iter().map(|term| to_vec(term.apply(&estimate))).collect();
        // The estimate's own residual costs a product, so the least-squares step's picks who gets one.
        let if_likely = |image: usize| {
            let multipliers = row(multipliers, count, image);
            let rho = active.rhos[image];
            let residual = Residual {
                along_readings: rho * dot(multipliers, row(&active.readings, count, image)),
                square: rho * rho * dot(multipliers, multipliers),
            };
            let terms = self.terms.iter().enumerate().map(|(index, term)| TermValues {
                rule: term.rule,
                mapped: row(&mapped[index], count, image),
                offsets: row(&offsets[index], count, image),
            });
            let gap = Gap::new(residual, terms, self.pixels, active.lambdas[image], rho);
            gap.is_within(residual.square, tolerance).then_some((image, gap))
        };
        let likely: Vec<_> = (0..count).filter_map(if_likely).collect();
        let mut converged = vec![false; count];
        if likely.is_empty() {
            return converged;
        }
        let estimates =
            Vec::from_iter(likely.iter().map(|(image, _)| row(&mapped[0], count, *image)));
        let fitted =
            to_vec(self.least_squares.apply(upload(estimates.concat(), self.pixels, &self.device)));
        for (place, (image, gap)) in likely.iter().enumerate() {
            let pairs =
                row(&active.readings, count, *image).iter().zip(row(&fitted, likely.len(), place));
            let residual = Vec::from_iter(pairs.map(|(reading, fitted)| reading - fitted));
            converged[*image] = gap.is_within(dot(&residual, &residual), tolerance);
        }
        converged
    }

    fn solve(&self, measured: &[f32], weigh: Weigh) -> Recovery {
        let Settings { max_iterations, clip, .. } = self.settings;
        let mut active = self.start(measured, weigh);
        let rank = active.readings.len() / active.indices.len();
        // Small problems are solved to rounding, which costs nothing.
        let least = (2_000_000 / (self.pixels * rank)).clamp(2 * ROUND, 200).min(max_iterations);
        let mut recovery = Recovery::blank(active.indices.len(), self.pixels);
        let mut before: Vec<_> = active.splits.iter().cloned().map(HostSplit::download).collect();
        let mut done = 0;
        while !active.indices.is_empty() {
            let steps = ROUND.min(max_iterations - done);
            let within = self.round(&mut active, steps);
            done += steps;
            let mut now: Vec<_> = active.splits.drain(..).map(HostSplit::download).collect();
            let count = within.len();
            let mut keep = vec![true; count];
            for (image, &within) in within.iter().enumerate() {
                let converged = done >= least && within;
                if converged || done == max_iterations {
                    let stop = if converged { Stop::Converged } else { Stop::NotConverged };
                    recovery.settle(
                        active.indices[image],
                        row(&now[0].copy, count, image),
                        stop,
                        done,
                    );
                    keep[image] = false;
                } else if done <= ADAPTING {
                    self.adapt(&mut active, image, count, &before, &mut now);
                }
            }
            self.go_on_with(&keep, &mut active, &mut now);
            before = now;
        }
        let unknowns = upload(recovery.images, self.pixels, &self.device);
        recovery.images = to_vec(self.metric.images(unknowns));
        recovery.clipped(clip)
    }

    /// Drops the images that `keep` does not mark, and puts the others' `splits` back on the device.
    fn go_on_with(&self, keep: &[bool], active: &mut Active<B>, splits: &mut [HostSplit]) {
        retain(&mut active.indices, keep);
        for values in
            [&mut active.lambdas, &mut active.rhos, &mut active.least_rhos, &mut active.readings]
        {
            retain(values, keep);
        }
        let count = active.indices.len();
        for (split, term) in splits.iter_mut().zip(&self.terms).filter(|_| count > 0) {
            retain(&mut split.copy, keep);
            retain(&mut split.anchor, keep);
            let shape = [count, term.parts.len(), self.pixels];
            active.splits.push(split.clone().upload(shape, &self.device));
        }
    }

    /// Moves an image's step size towards the ratio of its multipliers' motion to its copies'.
    fn adapt(
        &self,
        active: &mut Active<B>,
        image: usize,
        count: usize,
        before: &[HostSplit],
        now: &mut [HostSplit],
    ) {
        let mut copies = 0.0;
        let mut multipliers = 0.0;
        for ((before, now), term) in before.iter().zip(&*now).zip(&self.terms) {
            let [before, now] = [before, now]
                .map(|split| [row(&split.copy, count, image), row(&split.anchor, count, image)]);
            let [of_copy, of_multiplier] = gap::motion(before, now);
            copies += term.rule.stiffness * of_copy;
            multipliers += term.rule.stiffness * of_multiplier;
        }
        let change = (1.4 * (multipliers / copies).sqrt()).sqrt().clamp(0.25, 4.0);
        if change.is_nan() {
            return;
        }
        let rho = &mut active.rhos[image];
        let new = self.limited(*rho * change).max(active.least_rhos[image]);
        let shrink = std::mem::replace(rho, new) / new;
        for HostSplit { copy, anchor } in now {
            let copy = row(copy, count, image);
            for (anchor, copy) in anchor[image * copy.len()..].iter_mut().zip(copy) {
                *anchor = copy - shrink * (copy - *anchor);
            }
        }
    }
}
