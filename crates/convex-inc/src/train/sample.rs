//! Rows on the device, and what a growing network gives on them.

use burn::Tensor;
use ncnn_kernels::linalg::dot;
use ncnn_kernels::neurons::{NeuronKernels, Unit};
use ncnn_kernels::{to_tensor, to_vec};

use crate::regressor::Network;

/// For each of some neurons, three means over the rows.
pub(super) type Moments = Vec<[f32; 3]>;

pub(super) struct Sample<B: NeuronKernels> {
    unit: Unit,
    pub(super) features: Tensor<B, 2>,
    pub(super) targets: Tensor<B, 2>,
    pub(super) fitted: Tensor<B, 2>,
}

impl<B: NeuronKernels> Sample<B> {
    pub(super) fn new(
        features: Vec<f32>,
        targets: Vec<f32>,
        network: &Network,
        device: &B::Device,
    ) -> Self {
        let count = targets.len();
        let (features, targets) = (
            to_tensor(features, [network.width(), count], device),
            to_tensor(targets, [1, count], device),
        );
        let mut sample =
            Self { unit: network.activation.unit(), features, fitted: targets.clone(), targets };
        sample.evaluate(network);
        sample
    }

    pub(super) fn upload(&self, values: &[f32], columns: usize) -> Tensor<B, 2> {
        to_tensor(values.to_vec(), [values.len() / columns, columns], &self.features.device())
    }

    fn mix(&self, unit: Unit, weights: &[f32], mix: &[f32]) -> Tensor<B, 2> {
        B::neuron_mix(
            unit,
            self.upload(weights, weights.len() / mix.len()),
            self.features.clone(),
            self.upload(mix, mix.len()),
        )
    }

    /// One neuron's values, times `weight`.
    pub(super) fn values(&self, weights: &[f32], weight: f32) -> Tensor<B, 2> {
        self.mix(self.unit, weights, &[weight])
    }

    pub(super) fn residual(&self) -> Tensor<B, 2> {
        self.targets.clone() - self.fitted.clone()
    }

    /// Each neuron's `[g g, g first, g second]`.
    pub(super) fn moments(&self, weights: &[f32], with: [Tensor<B, 2>; 2]) -> Moments {
        let weights = self.upload(weights, self.features.dims()[0]);
        to_vec(B::neuron_moments(self.unit, weights, self.features.clone(), with))
            .as_chunks()
            .0
            .to_vec()
    }

    /// See [`NeuronKernels::neuron_advance`].
    pub(super) fn advance(&mut self, weights: &[f32], step: [f32; 2]) -> Moments {
        let (weights, fitted) = (
            self.upload(weights, self.features.dims()[0]),
            std::mem::replace(&mut self.fitted, self.targets.clone()),
        );
        let (fitted, moments) = B::neuron_advance(
            self.unit,
            weights,
            self.features.clone(),
            [self.targets.clone(), fitted],
            step,
        );
        self.fitted = fitted;
        to_vec(moments).as_chunks().0.to_vec()
    }

    pub(super) fn evaluate(&mut self, network: &Network) {
        let (linear, weights) = network.weights.split_at(network.width());
        self.fitted = self.mix(Unit::Identity, linear, &network.mix[..1]);
        if !weights.is_empty() {
            self.fitted = self.fitted.clone() + self.mix(self.unit, weights, &network.mix[1..]);
        }
    }

    pub(super) fn mean_squared_error(&self) -> f32 {
        let residual = to_vec(self.residual());
        dot(&residual, &residual) / residual.len() as f32
    }
}
