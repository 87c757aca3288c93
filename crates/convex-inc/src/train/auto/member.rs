//! One of the networks that are averaged.

use std::ops::Range;

use ncnn_kernels::neurons::NeuronKernels;
use rand_pcg::Pcg64Mcg;

use crate::regressor::Network;
use crate::train::grow::Growth;
use crate::train::joint::{Examples, Refinement};
use crate::train::mean_square;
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

impl Member {
    /// Grows to this many neurons, and gives the mean squared error on its own rows and on those held out.
    pub(super) fn grow<B: NeuronKernels>(
        &mut self,
        neurons: usize,
        refinement: Refinement,
        examples: &Examples,
        device: &B::Device,
    ) -> Result<[f64; 2], Error> {
        let count = examples.targets.len();
        let part = |rows: Range<usize>| (examples.columns(rows.clone()), &examples.targets[rows]);
        let own = [0..self.held.start, self.held.end..count]
            .into_iter()
            .max_by_key(Range::len)
            .expect("there are two");
        let (features, targets) = part(own.start..own.end.min(own.start + SEARCH_ROWS));
        let config = ConvexConfig { step: Step::Free, ..ConvexConfig::default() };
        let mut growth = Growth::<B>::new(
            &config,
            self.network.clone(),
            features.clone(),
            targets.to_vec(),
            device,
        );
        while growth.network.mix.len() <= neurons {
            growth.add_neuron(&mut self.rng)?;
        }
        self.network = growth.network;
        refinement.run(&mut self.network, examples, self.held.clone(), &mut self.rng);
        let [low, high] = examples.limits;
        Ok([(features, targets), part(self.held.clone())].map(|(features, targets)| {
            mean_square(
                self.network
                    .outputs(&features)
                    .into_iter()
                    .zip(targets)
                    .map(|(output, target)| output.clamp(low, high) - target),
            )
        }))
    }
}

/// The members' mean as one network. A neuron that the penalty has flattened becomes part of the bias.
pub(super) fn average(members: &[Member], examples: &Examples) -> Network {
    let (width, share) = (members[0].network.width(), (members.len() as f32).recip());
    let reach = examples.features.chunks(width).fold(vec![0.0_f32; width], |mut reach, row| {
        reach.iter_mut().zip(row).for_each(|(reach, value)| *reach = reach.max(value.abs()));
        reach
    });
    let mut mean = Network::empty(Activation::Silu, width);
    for Member { network, .. } in members {
        let (linear, weights) = network.weights.split_at(width);
        mean.weights
            .iter_mut()
            .zip(linear)
            .for_each(|(sum, weight)| *sum += share * network.mix[0] * weight);
        for (weights, mix) in weights.chunks(width).zip(&network.mix[1..]) {
            let swing: f32 = weights[..width - 1]
                .iter()
                .zip(&reach)
                .map(|(weight, reach)| weight.abs() * reach)
                .sum();
            if (mix * swing).abs() < NEGLIGIBLE {
                let bias = weights[width - 1];
                mean.weights[width - 1] += share * mix * bias / (1.0 + (-bias).exp());
            } else {
                mean.weights.extend(weights);
                mean.mix.push(share * mix);
            }
        }
    }
    mean
}
