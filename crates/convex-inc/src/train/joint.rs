//! Refining all of a network's weights together, by Adam on small batches. It runs on the host:
//! a step takes microseconds, which is less than a GPU needs to start one.

use std::ops::Range;

use ncnn_kernels::neurons::Batch;
use ncnn_kernels::vector_loop;
use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

use super::adam::Adam;
use crate::regressor::Network;

/// Rows of features in a random order, so that any run of them is a fair batch.
pub(super) struct Examples {
    /// `[rows, width]`.
    pub(super) features: Vec<f32>,
    pub(super) targets: Vec<f32>,
    /// What is added to the network's output on each row.
    pub(super) offsets: Vec<f32>,
    /// A target at one of these limits stands for any value beyond it.
    pub(super) limits: [f32; 2],
}

impl Examples {
    /// The features of these `rows`, as `[width, rows]`.
    pub(super) fn columns(&self, rows: Range<usize>) -> Vec<f32> {
        let width = self.features.len() / self.targets.len();
        super::transposed(&self.features[rows.start * width..rows.end * width], width)
    }

    pub(super) fn shuffled(features: &[f32], targets: &[f32], rng: &mut impl Rng) -> Self {
        let (width, mut order) = (features.len() / targets.len(), Vec::from_iter(0..targets.len()));
        order.shuffle(rng);
        Self {
            features: order
                .iter()
                .flat_map(|row| &features[row * width..][..width])
                .copied()
                .collect(),
            targets: order.iter().map(|&row| targets[row]).collect(),
            offsets: vec![0.0; order.len()],
            limits: [f32::MIN, f32::MAX],
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Refinement {
    pub(super) steps: usize,
    pub(super) batch: usize,
    /// The peak learning rate, from which it falls to zero.
    pub(super) rate: f32,
    /// The weight of `½‖weights‖²`, beside half the mean squared error.
    pub(super) decay: f32,
    /// The weight of the length of each feature's weights, which rids the network of useless ones.
    pub(super) sparsity: f32,
}

/// Rows that lie together in a batch.
const RUN: usize = 8;
/// The learning rate of weights that feed the output directly, as a share of the others'.
const OUTPUT_RATE: f32 = 0.3;

impl Refinement {
    /// Trains on all rows but those `held` out.
    pub(super) fn run(
        self,
        network: &mut Network,
        examples: &Examples,
        held: Range<usize>,
        rng: &mut impl Rng,
    ) {
        let (Network { activation, weights, mix, .. }, total) = (network, examples.targets.len());
        let (width, count) = (weights.len() / mix.len(), total - held.len());
        let size = self.batch.min(count);
        let (mut batch, mut rows, mut targets) = (Batch::default(), Vec::new(), Vec::new());
        let (mut errors, mut of_weights, mut of_mix) =
            (vec![0.0; size], weights.clone(), mix.clone());
        let mut adams = [width, weights.len() - width, mix.len()].map(Adam::new);
        let mut penalties = vec![0.0; weights.len()];
        // Each epoch takes the runs in a new order, and from a new first row.
        let (mut runs, mut next, mut shift) =
            (Vec::from_iter((0..count).step_by(RUN)), usize::MAX, 0);
        for step in 0..self.steps {
            rows.clear();
            targets.clear();
            while targets.len() < size {
                if next >= runs.len() {
                    runs.shuffle(rng);
                    (next, shift) = (0, rng.random_range(0..count));
                }
                for at in runs[next]..count.min(runs[next] + RUN.min(size - targets.len())) {
                    let at = if at + shift < count { at + shift } else { at + shift - count };
                    let row = if at < held.start { at } else { at + held.len() };
                    rows.extend_from_slice(&examples.features[row * width..][..width]);
                    targets.push((examples.targets[row], examples.offsets[row]));
                }
                next += 1;
            }
            batch.forward(activation.unit(), weights, mix, &rows, &mut errors);
            let [low, high] = examples.limits;
            for (error, &(target, offset)) in errors.iter_mut().zip(&targets) {
                *error += offset;
                let beyond = (target >= high && *error > high) | (target <= low && *error < low);
                *error = if beyond { 0.0 } else { (*error - target) / size as f32 };
            }
            batch.backward(mix, &rows, &errors, &mut of_weights, &mut of_mix);
            if step % 8 == 0 {
                self.weigh(weights, width, &mut penalties);
            }
            vector_loop!(weights.len(), |lanes| lanes
                .load(weights)
                .mul_add(lanes.load(&penalties), lanes.load(&of_weights))
                .store_at(lanes, &mut of_weights));
            of_mix
                .iter_mut()
                .zip(&*mix)
                .for_each(|(gradient, weight)| *gradient += self.decay * weight);
            of_mix[0] = 0.0;

            let progress = (step as f32 + 0.5) / self.steps as f32;
            let rate = self.rate * (progress / 0.05).min(1.0) * (1.0 - progress);
            let ((linear, weights), (of_linear, of_weights)) =
                (weights.split_at_mut(width), of_weights.split_at_mut(width));
            adams[0].step(linear, of_linear, rate * OUTPUT_RATE);
            activation.descend(&mut adams[1], weights, of_weights, width, rate);
            adams[2].step(mix, &of_mix, rate * OUTPUT_RATE);
        }
    }

    /// What multiplies each weight in the penalties' gradient. Biases are nearly free.
    fn weigh(self, weights: &[f32], width: usize, penalties: &mut [f32]) {
        let mut own = vec![1e-4_f32; width];
        for neuron in weights.chunks(width) {
            own.iter_mut().zip(neuron).for_each(|(square, weight)| *square += weight * weight);
        }
        own.iter_mut().for_each(|square| *square = self.decay + self.sparsity / square.sqrt());
        own[width - 1] = 0.1 * self.decay;
        penalties.chunks_mut(width).for_each(|neuron| neuron.copy_from_slice(&own));
        penalties[width - 1] = 0.0;
    }
}
