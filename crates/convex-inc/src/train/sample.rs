//! Rows on the device, and what a growing network gives on them.

use burn::Tensor;
use ncnn_kernels::linalg::dot;
use ncnn_kernels::neurons::Unit;
use ncnn_kernels::{NeuronOps, to_tensor, to_vec};

use crate::regressor::Network;

/// Means over the rows of a neuron's values, times themselves and times two others.
#[derive(Clone, Copy)]
pub(super) struct Moments {
    pub(super) square: f32,
    pub(super) with_residual: f32,
    pub(super) with_fitted: f32,
}

impl Moments {
    fn of_rows(rows: &[[f32; 3]]) -> Vec<Self> {
        let named = |&[square, with_residual, with_fitted]: &[f32; 3]| Self {
            square,
            with_residual,
            with_fitted,
        };
        rows.iter().map(named).collect()
    }
}

/// The means over the rows by which some candidate neurons are compared.
pub(super) struct Scores {
    pub(super) residual_square: f32,
    pub(super) residual_with_fitted: f32,
    pub(super) fitted_square: f32,
    pub(super) candidates: Vec<Moments>,
}

pub(super) struct Sample<B: NeuronOps> {
    unit: Unit,
    pub(super) features: Tensor<B, 2>,
    pub(super) targets: Tensor<B, 2>,
    pub(super) fitted: Tensor<B, 2>,
}

impl<B: NeuronOps> Sample<B> {
    pub(super) fn new(
        features: Vec<f32>,
        targets: Vec<f32>,
        network: &Network,
        device: &B::Device,
    ) -> Self {
        let count = targets.len();
        let features = to_tensor(features, [network.width(), count], device);
        let targets = to_tensor(targets, [1, count], device);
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

    /// Each neuron's moments, with any values in the place of the residual and the fitted ones.
    pub(super) fn moments(
        &self,
        weights: &[f32],
        residual: Tensor<B, 2>,
        fitted: Tensor<B, 2>,
    ) -> Vec<Moments> {
        let weights = self.upload(weights, self.features.dims()[0]);
        let means =
            B::neuron_moments(self.unit, weights, self.features.clone(), [residual, fitted]);
        Moments::of_rows(to_vec(means).as_chunks().0)
    }

    /// Makes the fitted values `keep * fitted + weight * joining`, and scores the `candidates`
    /// against what is then left, in one pass.
    pub(super) fn advance(
        &mut self,
        joining: &[f32],
        keep: f32,
        weight: f32,
        candidates: &[f32],
    ) -> Scores {
        let weights = self.upload(&[joining, candidates].concat(), self.features.dims()[0]);
        // With no other handle on the fitted values, the backend can update them in place.
        let fitted = std::mem::replace(&mut self.fitted, self.targets.clone());
        let (fitted, means) = B::neuron_advance(
            self.unit,
            weights,
            self.features.clone(),
            [self.targets.clone(), fitted],
            [keep, weight],
        );
        self.fitted = fitted;
        let means = to_vec(means);
        let (rows, _) = means.as_chunks();
        let [residual_square, residual_with_fitted, fitted_square] = rows[0];
        Scores {
            residual_square,
            residual_with_fitted,
            fitted_square,
            candidates: Moments::of_rows(&rows[1..]),
        }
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
