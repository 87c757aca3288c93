//! Adam's update, defined in tensor operations.

use burn::Tensor;
use burn::tensor::backend::Backend;

use crate::adam::{AdamStep, EPSILON};

/// Adam's running means for one tensor of weights.
#[derive(Clone, Debug)]
pub struct Moments<B: Backend> {
    /// Of the gradient.
    pub first: Tensor<B, 2>,
    /// Of its square.
    pub second: Tensor<B, 2>,
}

impl<B: Backend> Moments<B> {
    /// The state before the first step.
    pub fn zeros_like(weights: &Tensor<B, 2>) -> Self {
        Self { first: weights.zeros_like(), second: weights.zeros_like() }
    }
}

/// The optimiser's update.
pub trait AdamOps: Backend {
    /// The weights and their moments after one step. On a CPU, tensors that have no other owner are
    /// updated in place.
    fn adam(
        weights: Tensor<Self, 2>,
        gradient: Tensor<Self, 2>,
        moments: Moments<Self>,
        step: AdamStep,
    ) -> (Tensor<Self, 2>, Moments<Self>) {
        let [beta1, beta2] = step.betas;
        let gradient = gradient + step.gradient_floor;
        let first = moments.first * beta1 + gradient.clone() * (1.0 - beta1);
        let second = moments.second * beta2 + gradient.square() * (1.0 - beta2);
        let scale = (second.clone() * step.correction).sqrt() + EPSILON;
        (weights * step.keep - first.clone() * step.rate / scale, Moments { first, second })
    }
}
