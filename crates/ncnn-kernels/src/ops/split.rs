//! The element-wise half of an ADMM iteration, defined in tensor operations.

use burn::Tensor;
use burn::tensor::backend::Backend;

use super::convolution::finite;
use crate::Linalg;

/// ADMM's variables for one term of an objective, each `[images, parts, pixels]`.
#[derive(Clone, Debug)]
pub struct Split<B: Backend> {
    /// The copy `z` that the term's penalty acts on.
    pub copy: Tensor<B, 3>,
    /// `z - u`, for the scaled multiplier `u`: what the next least-squares step is drawn to.
    pub anchor: Tensor<B, 3>,
}

/// How [`SplitOps::split_step`] relaxes and bounds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SplitStep {
    /// Over-relaxation, between 0 and 2.
    pub relaxation: f32,
    /// The least and the greatest value of the copy.
    pub bounds: [f32; 2],
}

/// The proximal step of the solvers.
pub trait SplitOps: Linalg {
    /// ADMM's updates of the copy and the multiplier, after a least-squares step that gave `mapped`.
    ///
    /// A pixel's parts are shrunk together, as one vector, by their image's value in the
    /// `[images, 1]` `thresholds`.
    fn split_step(
        split: Split<Self>,
        mapped: Tensor<Self, 3>,
        thresholds: Tensor<Self, 2>,
        step: SplitStep,
    ) -> Split<Self> {
        let sum = mapped * step.relaxation + split.copy * (2.0 - step.relaxation) - split.anchor;
        let length = sum.clone().square().sum_dim(1).sqrt().clamp_min(f32::MIN_POSITIVE);
        let kept = (length.clone() - thresholds.unsqueeze_dim(2)).clamp_min(0.0) / length;
        let [low, high] = finite(step.bounds);
        let copy = (sum.clone() * kept).clamp(low, high);
        Split { anchor: copy.clone() * 2.0 - sum, copy }
    }
}
