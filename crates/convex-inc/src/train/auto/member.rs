//! One of the networks that are averaged.

use std::ops::Range;

use ncnn_kernels::NeuronOps;
use rand_pcg::Pcg64Mcg;

use crate::regressor::Network;
use crate::train::examples::Examples;
use crate::train::grow::Growth;
use crate::train::joint::Refinement;
use crate::{Activation, ConvexConfig, Error, Step};

/// Rows on which new neurons are chosen.
const SEARCH_ROWS: usize = 1024;
/// A neuron that never moves the standardised target by this much is dropped.
const NEGLIGIBLE: f32 = 2e-3;

#[derive(Clone)]
pub(super) struct Member {
    pub(super) network: Network,
    pub(super) held: Range<usize>,
    pub(super) rng: Pcg64Mcg,
}

/// Mean squared errors of the standardised target.
pub(super) struct Errors {
    /// On the rows that new neurons are chosen on.
    pub(super) train: f64,
    pub(super) held_out: f64,
}

impl Errors {
    pub(super) fn mean(all: &[Self]) -> Self {
        let count = all.len() as f64;
        Self {
            train: all.iter().map(|errors| errors.train).sum::<f64>() / count,
            held_out: all.iter().map(|errors| errors.held_out).sum::<f64>() / count,
        }
    }
}

impl Member {
    /// Grows to this many neurons, and refines all weights.
    pub(super) fn grow<B: NeuronOps>(
        &mut self,
        neurons: usize,
        refinement: Refinement,
        examples: &Examples,
        device: &B::Device,
    ) -> Result<Errors, Error> {
        let search_rows = self.search_rows(examples.targets.len());
        let config = ConvexConfig { step: Step::Free, ..ConvexConfig::default() };
        let mut growth = Growth::<B>::new(
            &config,
            self.network.clone(),
            examples.columns(search_rows.clone()),
            examples.targets[search_rows.clone()].to_vec(),
            device,
        );
        while growth.network.mix.len() <= neurons {
            growth.add_neuron(&mut self.rng)?;
        }
        self.network = growth.network;
        refinement.run(&mut self.network, examples, self.held.clone(), &mut self.rng);
        Ok(Errors {
            train: mean_square(&self.residuals(examples, search_rows)),
            held_out: mean_square(&self.residuals(examples, self.held.clone())),
        })
    }

    /// The start of the longer run of its own rows, which lie on either side of those held out.
    fn search_rows(&self, count: usize) -> Range<usize> {
        let before = 0..self.held.start;
        let after = self.held.end..count;
        let longer = if before.len() > after.len() { before } else { after };
        longer.start..longer.end.min(longer.start + SEARCH_ROWS)
    }

    /// Each of these rows' targets, less the network's output.
    pub(super) fn residuals(&self, examples: &Examples, rows: Range<usize>) -> Vec<f32> {
        let [low, high] = examples.limits;
        let outputs = self.network.outputs(&examples.columns(rows.clone()));
        let pairs = examples.targets[rows].iter().zip(outputs);
        pairs.map(|(target, output)| target - output.clamp(low, high)).collect()
    }
}

fn mean_square(values: &[f32]) -> f64 {
    values.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>() / values.len().max(1) as f64
}

/// The members' mean as one network. A neuron that the penalty has flattened becomes part of the bias.
pub(super) fn average(members: &[Member], examples: &Examples) -> Network {
    let width = members[0].network.width();
    let share = (members.len() as f32).recip();
    let magnitudes = largest_magnitudes(&examples.features, width);
    let mut mean = Network::empty(Activation::Silu, width);
    for Member { network, .. } in members {
        let (linear, neurons) = network.weights.split_at(width);
        for (sum, weight) in mean.weights.iter_mut().zip(linear) {
            *sum += share * network.mix[0] * weight;
        }
        for (neuron, mix) in neurons.chunks(width).zip(&network.mix[1..]) {
            let (&bias, weights) = neuron.split_last().expect("a neuron has a bias");
            // The farthest that any row can move the neuron's input from its bias.
            let input_bound: f32 =
                weights.iter().zip(&magnitudes).map(|(weight, size)| weight.abs() * size).sum();
            if (mix * input_bound).abs() < NEGLIGIBLE {
                mean.weights[width - 1] += share * mix * bias / (1.0 + (-bias).exp());
            } else {
                mean.weights.extend(neuron);
                mean.mix.push(share * mix);
            }
        }
    }
    mean
}

/// The largest magnitude in each column of `[rows, width]` features.
fn largest_magnitudes(features: &[f32], width: usize) -> Vec<f32> {
    let mut magnitudes = vec![0.0_f32; width];
    for row in features.chunks(width) {
        for (largest, value) in magnitudes.iter_mut().zip(row) {
            *largest = largest.max(value.abs());
        }
    }
    magnitudes
}
