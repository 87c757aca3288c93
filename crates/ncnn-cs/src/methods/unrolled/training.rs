//! Training the stages.

use burn::Tensor;
use burn::backend::Autodiff;
use ncnn_core::{BackwardPool, Batches, tracked};
use ncnn_kernels::{ConvOps, Linalg};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use super::decoder::UnrolledDecoder;
use super::physics::Inputs;
use super::soap::Soap;
use super::stages::{Stage, Stages};
use crate::decoder::upload;
use crate::learning::{Curve, LinearFit, State, Training, TrainingData};
use crate::transform::passes::add_multiple;
use crate::{CurveOf, Decoder, Error, ImageSet};

/// What suits whole small images, through a matrix, and what suits crops of larger ones.
const WITH_MATRIX: Balance = Balance { error_floor: 1e-6, head_rate: 0.2 };
const WITHOUT_MATRIX: Balance = Balance { error_floor: 1e-4, head_rate: 0.7 };
const VALIDATIONS: usize = 10;
/// Training ends after this many validations with no gain, once it is past half-way.
const PATIENCE: usize = 4;

struct Balance {
    /// Added to each image's mean squared error, so that one which is already that good is left alone.
    error_floor: f32,
    /// The learning rate of the convolutions to the image, as a share of the others'.
    head_rate: f32,
}

#[derive(Clone, Copy)]
pub(super) struct Schedule {
    pub(super) steps: usize,
    pub(super) batch_size: usize,
    pub(super) learning_rate: f32,
}

impl Schedule {
    /// The learning rate of step `number`, counting from 1: a short rise, and then a straight fall.
    fn rate(self, number: usize) -> f32 {
        let (number, steps) = (number as f32, self.steps as f32);
        self.learning_rate
            * (number / (0.05 * steps).clamp(20.0, 200.0)).min(1.0)
            * (1.0 - (number - 1.0) / steps)
    }
}

/// Something for each of a [`Stage`]'s parameters.
struct PerStage<T> {
    body: T,
    head: T,
}

type Gradients<B> = Vec<PerStage<Tensor<B, 2>>>;

/// Some of a batch's images, with unit noise for each.
struct Part<'a> {
    indices: &'a [usize],
    noise: &'a [f32],
}

/// Images in a part of a batch. A CPU takes parts side by side. They do not depend on the number of
/// threads, and so neither does the sum of their gradients.
fn part_size<B: Linalg>(batch_size: usize) -> usize {
    if B::ON_HOST { batch_size.div_ceil(2).min(16) } else { batch_size }
}

/// `work` on each of `items`, side by side on a CPU.
fn each<B: Linalg, T: Send, U: Send>(items: Vec<T>, work: impl Fn(T) -> U + Sync + Send) -> Vec<U> {
    if B::ON_HOST {
        items.into_par_iter().map(work).collect()
    } else {
        items.into_iter().map(work).collect()
    }
}

pub(super) struct UnrolledTraining<'a, B: ConvOps> {
    decoder: UnrolledDecoder<B>,
    /// With a matrix, the fit that the decoder starts from.
    fit: Option<&'a LinearFit<B>>,
    data: &'a TrainingData<'a>,
    schedule: Schedule,
    batches: Batches,
    optimisers: Vec<PerStage<Soap<B>>>,
    /// They share the threads, and each takes one part at a time.
    pools: Vec<BackwardPool>,
    done: usize,
    /// The validation PSNR so far, from the linear estimate's at step 0.
    curve: Vec<(usize, f64)>,
    best: Vec<Stage<B>>,
}

impl<'a, B: ConvOps> UnrolledTraining<'a, B> {
    pub(super) fn new(
        decoder: UnrolledDecoder<B>,
        fit: Option<&'a LinearFit<B>>,
        data: &'a TrainingData,
        schedule: Schedule,
        linear_psnr: f64,
    ) -> Self {
        let optimiser = |stage: &Stage<B>| PerStage {
            body: Soap::new(&stage.body),
            head: Soap::new(&stage.head),
        };
        let threads = rayon::current_num_threads();
        let pools = schedule.batch_size.div_ceil(part_size::<B>(schedule.batch_size)).min(threads);
        Self {
            optimisers: decoder.network.stages.iter().map(optimiser).collect(),
            pools: (0..pools).map(|_| BackwardPool::with_threads::<B>(threads / pools)).collect(),
            best: decoder.network.stages.clone(),
            curve: vec![(0, linear_psnr)],
            batches: Batches::new(schedule.batch_size, data.seed),
            done: 0,
            decoder,
            fit,
            data,
            schedule,
        }
    }

    /// The best stages, or none if the linear estimate was best, and the validation curve.
    pub(super) fn finish(mut self) -> (UnrolledDecoder<B>, Curve) {
        match self.best_point() {
            0 => self.decoder.drop_stages(),
            _ => self.decoder.network.stages = self.best,
        }
        (self.decoder, Curve { of: CurveOf::ValidationPsnr, points: self.curve })
    }

    fn best_point(&self) -> usize {
        let psnr = |point: usize| self.curve[point].1;
        (0..self.curve.len()).fold(0, |best, at| if psnr(at) > psnr(best) { at } else { best })
    }

    fn balance(&self) -> Balance {
        if self.fit.is_some() { WITH_MATRIX } else { WITHOUT_MATRIX }
    }

    /// The number of noisy values that an image's readings come to.
    fn noise_length(&self) -> usize {
        self.fit.map_or(self.data.sensing.measurements(), |fit| fit.noise.len())
    }

    /// What the network gets of `truth`, with this unit `noise`.
    fn inputs(&self, truth: &[f32], noise: &[f32]) -> Inputs<B> {
        let UnrolledDecoder { physics, sensing, device, .. } = &self.decoder;
        let Some(fit) = self.fit else {
            let mut measured = sensing.operator().apply(truth);
            add_multiple(&mut measured, sensing.noise_std(), noise);
            return physics.inputs(&measured, device);
        };
        let [rank, pixels] = fit.rows.dims();
        let truth = upload::<B>(truth, pixels, device);
        let clean = B::product_transposed(truth.clone(), fit.rows.clone());
        let draws = noise.iter().zip(fit.noise.iter().cycle());
        let noise = Vec::from_iter(draws.map(|(draw, deviation)| draw * deviation));
        let noisy = clean.clone() + upload(noise, rank, device);
        physics.whitened_inputs(noisy.clone(), fit.unseen_estimate(truth, clean, noisy))
    }

    /// The gradients of `½ Σ log(squared error)` over the part's images.
    fn gradients(&self, part: &Part) -> Gradients<B> {
        let pixels = self.data.train.pixels();
        let truth = self.data.train.gather(part.indices);
        let inputs = self.inputs(&truth, part.noise);
        let truth = inputs.normalised(upload(truth, pixels, &self.decoder.device));
        let network: Stages<Autodiff<B>> = tracked(self.decoder.network.clone());
        let errors = network.forward(&inputs.under_autodiff()) - Tensor::from_inner(truth);
        let squares =
            Linalg::row_dots(errors.clone(), errors) + self.balance().error_floor * pixels as f32;
        // burn differentiates the sum of a tensor's values.
        let mut gradients = (squares.log() * 0.5).backward();
        let mut of = |weights: &Tensor<Autodiff<B>, 2>| {
            weights.grad_remove(&mut gradients).expect("the loss depends on every parameter")
        };
        network
            .stages
            .iter()
            .map(|stage| PerStage { body: of(&stage.body), head: of(&stage.head) })
            .collect()
    }

    /// The gradients on the next batch.
    fn next_gradients(&mut self) -> Gradients<B> {
        let indices = self.batches.at(self.done, self.data.train.count()).to_vec();
        let rank = self.noise_length();
        let draws = self.data.rng(self.done + 1).sample_iter(StandardNormal);
        let noise: Vec<f32> = draws.take(indices.len() * rank).collect();
        let size = part_size::<B>(indices.len());
        let parts = indices.chunks(size).zip(noise.chunks(size * rank));
        let parts = Vec::from_iter(parts.map(|(indices, noise)| Part { indices, noise }));

        let mut pools = std::mem::take(&mut self.pools);
        let shares = parts.chunks(parts.len().div_ceil(pools.len())).zip(&mut pools).collect();
        let gradients = each::<B, _, _>(shares, |(parts, pool)| {
            pool.run(|| Vec::from_iter(parts.iter().map(|part| self.gradients(part))))
        });
        self.pools = pools;
        let add = |sums: Gradients<B>, more: Gradients<B>| {
            let pairs = sums.into_iter().zip(more);
            pairs
                .map(|(sum, more)| PerStage {
                    body: sum.body + more.body,
                    head: sum.head + more.head,
                })
                .collect()
        };
        gradients.into_iter().flatten().reduce(add).expect("a batch is not empty")
    }

    fn validate(&mut self) -> Result<(), Error> {
        let recovery = self.decoder.recover(&self.data.measured).map_err(|error| match error {
            Error::Device(_) => error,
            _ => Error::Diverged(format!("step {}", self.done)),
        })?;
        let psnr = self.data.psnr(&recovery.images);
        tracing::debug!("step {}: {psnr:.2} dB on the validation images", self.done);
        self.curve.push((self.done, psnr));
        if self.best_point() + 1 == self.curve.len() {
            self.best = self.decoder.network.stages.clone();
        }
        Ok(())
    }
}

impl<B: ConvOps> Training<B> for UnrolledTraining<'_, B> {
    fn steps_done(&self) -> usize {
        self.done
    }

    fn total_steps(&self) -> usize {
        let is_past_half = 2 * self.done > self.schedule.steps;
        let is_stale = self.curve.len() - self.best_point() > PATIENCE;
        if is_past_half && is_stale { self.done } else { self.schedule.steps }
    }

    fn step(&mut self) -> Result<(), Error> {
        let gradients = self.next_gradients();
        self.done += 1;
        let number = self.done;
        let rate = self.schedule.rate(number);
        let head_rate = self.balance().head_rate;
        let stages = self.decoder.network.stages.iter_mut();
        let updates = stages.zip(&mut self.optimisers).zip(gradients).collect();
        each::<B, _, _>(updates, |((stage, optimiser), gradient)| {
            optimiser.body.step(&mut stage.body, gradient.body, number, rate);
            optimiser.head.step(&mut stage.head, gradient.head, number, rate * head_rate);
        });

        let steps = self.schedule.steps;
        if (steps - self.done).is_multiple_of(steps.div_ceil(VALIDATIONS)) {
            self.validate()?;
        }
        Ok(())
    }

    /// The stages, the best stages, and the optimisers.
    fn state(&self) -> State<B> {
        let stages = self.decoder.network.stages.iter().chain(&self.best);
        let weights = stages.flat_map(|stage| [stage.body.val(), stage.head.val()]);
        let optimisers = self.optimisers.iter().flat_map(|it| [it.body.state(), it.head.state()]);
        let tensors = weights.chain(optimisers.flatten()).collect();
        State { tensors, steps: self.done, curve: self.curve.clone() }
    }

    fn restore(&mut self, State { tensors, steps, curve }: State<B>) -> Result<(), Error> {
        let shapes = self.state().tensors.into_iter().map(|own| own.dims());
        ncnn_core::Error::require_shapes("the training's state", shapes, &tensors)?;
        let mut tensors = tensors.into_iter();
        let mut next = || tensors.next().expect("the shapes have been checked");
        for stage in self.decoder.network.stages.iter_mut().chain(&mut self.best) {
            *stage = Stage::new(next(), next());
        }
        for optimiser in self.optimisers.iter_mut().flat_map(|it| [&mut it.body, &mut it.head]) {
            *optimiser = Soap::from_state(std::array::from_fn(|_| next()));
        }
        self.done = steps;
        self.curve = curve;
        Ok(())
    }
}
