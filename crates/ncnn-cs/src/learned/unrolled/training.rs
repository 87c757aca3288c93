//! Training the stages.

use burn::Tensor;
use ncnn_core::Batches;
use ncnn_kernels::Kernels;
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use super::Stages;
use super::soap::Soap;
use crate::decoder::upload;
use crate::learned::Lesson;
use crate::learned::linear::LinearFit;
use crate::learned::supervise::{Learner, State};
use crate::{Decoder, Error, ImageSet};

/// Added to each image's squared error, so that one which is already at 60 dB is left alone.
const ERROR_FLOOR: f32 = 1e-6;
/// The learning rate of the convolutions to the image, as a share of the others'.
const HEAD_RATE: f32 = 0.2;
const VALIDATIONS: usize = 10;
/// Training ends after this many validations with no gain, once it is past half-way.
const PATIENCE: usize = 4;

pub(super) struct Training<'a, B: Kernels> {
    stages: Stages<B>,
    fit: LinearFit<B>,
    lesson: &'a Lesson<'a>,
    batches: Batches,
    optimisers: Vec<Soap<B>>,
    learning_rate: f32,
    done: usize,
    total: usize,
    /// The validation PSNR so far, from the linear estimate's at step 0, and the best weights since.
    curve: Vec<(usize, f64)>,
    best: Vec<Tensor<B, 2>>,
}

impl<'a, B: Kernels> Training<'a, B> {
    pub(super) fn new(
        stages: Stages<B>,
        fit: LinearFit<B>,
        lesson: &'a Lesson,
        total: usize,
        batch_size: usize,
        learning_rate: f64,
    ) -> Result<Self, Error> {
        Ok(Self {
            optimisers: stages.weights.iter().map(Soap::new).collect(),
            best: stages.weights.clone(),
            curve: vec![(0, lesson.psnr(&fit.estimator.recover(&lesson.measured)?.images))],
            batches: Batches::new(batch_size, lesson.seed),
            learning_rate: learning_rate as f32,
            done: 0,
            stages,
            fit,
            lesson,
            total,
        })
    }

    /// The best stages, or none if the linear estimate was best, and the validation curve.
    pub(super) fn finish(mut self) -> (Stages<B>, Vec<(usize, f64)>) {
        self.stages.weights = if self.best_point() == 0 { Vec::new() } else { self.best };
        (self.stages, self.curve)
    }

    fn best_point(&self) -> usize {
        (0..self.curve.len())
            .fold(0, |best, at| if self.curve[at].1 > self.curve[best].1 { at } else { best })
    }

    /// The gradient of `Σ log(squared error)` over some images, with unit `noise` for each.
    fn gradients(&self, indices: &[usize], noise: &[f32]) -> Vec<Tensor<B, 2>> {
        let ([rank, pixels], device) = (self.fit.rows.dims(), self.fit.rows.device());
        let truth = upload::<B>(self.lesson.train.gather(indices), pixels, &device);
        let clean = B::product_transposed(truth.clone(), self.fit.rows.clone());
        let noise: Vec<_> = noise
            .iter()
            .zip(self.fit.noise.iter().cycle())
            .map(|(draw, deviation)| draw * deviation)
            .collect();
        let noisy = clean.clone() + upload(noise, rank, &device);
        let estimate = self.fit.unseen_estimate(truth.clone(), clean, noisy.clone());
        let mut traces = Vec::new();
        let errors = self.stages.forward(noisy, estimate, |trace| traces.push(trace))
            - truth * self.stages.scale;
        let squares = B::row_dots(errors.clone(), errors.clone()) + ERROR_FLOOR * pixels as f32;
        self.stages.backward(traces, errors / squares)
    }

    /// A short rise, and then a straight fall.
    fn rate(&self) -> f32 {
        let (done, total) = (self.done as f32, self.total as f32);
        self.learning_rate
            * (done / (0.05 * total).clamp(20.0, 200.0)).min(1.0)
            * (1.0 - (done - 1.0) / total)
    }
}

/// `work` on each of `items`, side by side on a CPU.
fn each<B: Kernels, T: Send, U: Send>(
    items: Vec<T>,
    work: impl Fn(T) -> U + Sync + Send,
) -> Vec<U> {
    if B::ON_HOST {
        items.into_par_iter().map(work).collect()
    } else {
        items.into_iter().map(work).collect()
    }
}

impl<B: Kernels> Learner<B> for Training<'_, B> {
    fn progress(&self) -> (usize, usize) {
        let stale = self.curve.len() - self.best_point() > PATIENCE && 2 * self.done > self.total;
        (self.done, if stale { self.done } else { self.total })
    }

    fn step(&mut self) -> Result<(), Error> {
        let (indices, rank) =
            (self.batches.at(self.done, self.lesson.train.count()).to_vec(), self.fit.noise.len());
        self.done += 1;
        let noise: Vec<f32> = self
            .lesson
            .rng(self.done)
            .sample_iter(StandardNormal)
            .take(indices.len() * rank)
            .collect();
        // The parts do not depend on the number of threads, and so neither does their sum.
        let part = if B::ON_HOST { indices.len().div_ceil(2).min(16) } else { indices.len() };
        let parts = indices.chunks(part).zip(noise.chunks(part * rank)).collect();
        let add = |sums: Vec<_>, more: Vec<_>| {
            sums.into_iter().zip(more).map(|(sum, more)| sum + more).collect()
        };
        let gradients: Vec<Tensor<B, 2>> =
            each::<B, _, _>(parts, |(indices, noise)| self.gradients(indices, noise))
                .into_iter()
                .reduce(add)
                .expect("a batch is not empty");

        let (rate, number) = (self.rate(), self.done);
        let updates =
            self.stages.weights.iter_mut().zip(&mut self.optimisers).zip(gradients).enumerate();
        each::<B, _, _>(updates.collect(), |(index, ((weights, optimiser), gradient))| {
            let rate = if index % 2 == 1 { rate * HEAD_RATE } else { rate };
            *weights = weights.clone() - optimiser.direction(gradient, number) * rate;
        });

        if (self.total - self.done).is_multiple_of(self.total.div_ceil(VALIDATIONS)) {
            let diverged = |_| Error::Diverged(format!("step {}", self.done));
            let psnr = self
                .lesson
                .psnr(&self.stages.recover(&self.lesson.measured).map_err(diverged)?.images);
            tracing::debug!("step {}: {psnr:.2} dB on the validation images", self.done);
            self.curve.push((self.done, psnr));
            if self.best_point() + 1 == self.curve.len() {
                self.best = self.stages.weights.clone();
            }
        }
        Ok(())
    }

    fn state(&self) -> State<B> {
        let weights = self.stages.weights.iter().chain(&self.best).cloned();
        let tensors = weights.chain(self.optimisers.iter().flat_map(Soap::state)).collect();
        State { tensors, steps: self.done, curve: self.curve.clone() }
    }

    fn restore(&mut self, State { tensors, steps, curve }: State<B>) -> Result<(), Error> {
        let shapes = self.state().tensors.into_iter().map(|own| own.dims());
        ncnn_core::Error::require_shapes("the training's state", shapes, &tensors)?;
        let (weights, rest) = tensors.split_at(self.best.len());
        let (best, optimisers) = rest.split_at(self.best.len());
        self.optimisers = optimisers.chunks(Soap::<B>::TENSORS).map(Soap::from_state).collect();
        (self.stages.weights, self.best, self.done, self.curve) =
            (weights.to_vec(), best.to_vec(), steps, curve);
        Ok(())
    }
}
