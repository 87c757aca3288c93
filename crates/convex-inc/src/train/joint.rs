//! Refining all of a network's weights together, by Adam on small batches. It runs on the host:
//! a step takes microseconds, which is less than a GPU needs to start one.

use std::ops::Range;

use ncnn_kernels::neurons::Batch;
use ncnn_kernels::vector_loop;
use rand::Rng;

use super::adam::Adam;
use super::examples::{Batches, Examples};
use crate::regressor::Network;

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

/// The learning rate of weights that feed the output directly, as a share of the others'.
const OUTPUT_RATE: f32 = 0.3;
/// The share of the steps over which the learning rate rises to its peak.
const WARM_UP: f32 = 0.05;
/// The penalties' coefficients change slowly, so they are computed once in this many steps.
const PENALTY_PERIOD: usize = 8;

/// The loss's gradient, in the shapes of a [`Network`]'s fields.
struct Gradient {
    weights: Vec<f32>,
    mix: Vec<f32>,
}

/// Adam's state for each part of a network.
struct Optimiser {
    linear: Adam,
    neurons: Adam,
    mix: Adam,
}

impl Optimiser {
    fn new(network: &Network) -> Self {
        let width = network.width();
        Self {
            linear: Adam::new(width),
            neurons: Adam::new(network.weights.len() - width),
            mix: Adam::new(network.mix.len()),
        }
    }

    fn step(&mut self, network: &mut Network, gradient: &mut Gradient, rate: f32) {
        let width = network.width();
        let (linear, neurons) = network.weights.split_at_mut(width);
        let (linear_gradient, neuron_gradient) = gradient.weights.split_at_mut(width);
        self.linear.step(linear, linear_gradient, rate * OUTPUT_RATE);
        network.activation.descend(&mut self.neurons, neurons, neuron_gradient, width, rate);
        self.mix.step(&mut network.mix, &gradient.mix, rate * OUTPUT_RATE);
    }
}

impl Refinement {
    /// Trains on all rows but those `held` out.
    pub(super) fn run(
        self,
        network: &mut Network,
        examples: &Examples,
        held: Range<usize>,
        rng: &mut impl Rng,
    ) {
        let mut batches = Batches::new(examples, held, self.batch);
        let mut optimiser = Optimiser::new(network);
        let mut pass = Batch::default();
        let mut outputs = vec![0.0; batches.size()];
        let mut gradient = Gradient { weights: network.weights.clone(), mix: network.mix.clone() };
        let mut penalties = vec![0.0; network.weights.len()];
        for step in 0..self.steps {
            batches.draw(rng);
            let Network { activation, weights, mix, .. } = &*network;
            pass.forward(activation.unit(), weights, mix, &batches.features, &mut outputs);
            batches.loss_gradient(&mut outputs);
            pass.backward(
                mix,
                &batches.features,
                &outputs,
                &mut gradient.weights,
                &mut gradient.mix,
            );
            if step % PENALTY_PERIOD == 0 {
                self.update_penalties(network, &mut penalties);
            }
            self.regularise(network, &penalties, &mut gradient);
            optimiser.step(network, &mut gradient, self.learning_rate(step));
        }
    }

    fn learning_rate(self, step: usize) -> f32 {
        let progress = (step as f32 + 0.5) / self.steps as f32;
        self.rate * (progress / WARM_UP).min(1.0) * (1.0 - progress)
    }

    /// Adds the penalties' gradient to the loss's.
    fn regularise(self, network: &Network, penalties: &[f32], gradient: &mut Gradient) {
        let weights = &network.weights[..];
        let weight_gradient = &mut gradient.weights[..];
        vector_loop!(weights.len(), |lanes| lanes
            .load(weights)
            .mul_add(lanes.load(penalties), lanes.load(weight_gradient))
            .store_at(lanes, weight_gradient));
        for (gradient, weight) in gradient.mix.iter_mut().zip(&network.mix) {
            *gradient += self.decay * weight;
        }
        // The linear neuron's output weight stays as it is.
        gradient.mix[0] = 0.0;
    }

    /// Sets what multiplies each weight in the penalties' gradient. Biases are nearly free.
    fn update_penalties(self, network: &Network, penalties: &mut [f32]) {
        let width = network.width();
        let bias = width - 1;
        let mut squared_norms = vec![1e-4_f32; width];
        for neuron in network.weights.chunks(width) {
            for (square, weight) in squared_norms.iter_mut().zip(neuron) {
                *square += weight * weight;
            }
        }
        let coefficient = |square: f32| self.decay + self.sparsity / square.sqrt();
        let mut by_feature: Vec<f32> = squared_norms.into_iter().map(coefficient).collect();
        by_feature[bias] = 0.1 * self.decay;
        penalties.chunks_mut(width).for_each(|neuron| neuron.copy_from_slice(&by_feature));
        penalties[bias] = 0.0;
    }
}
