//! The backend trait, and the tensor operations that define its methods.

use burn::Tensor;
use burn::backend::Autodiff;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::tensor::activation::sigmoid;
use burn::tensor::backend::Backend;

use crate::neurons::NeuronKernels;
use crate::{Convolution, Split, SplitStep};

/// The weights of `sigmoid(patches * filters + bias) * mix`, or their gradients.
#[derive(Clone, Debug)]
pub struct BlockWeights<B: Backend> {
    /// `[values in a patch, width]`.
    pub filters: Tensor<B, 2>,
    /// `[1, width]`.
    pub bias: Tensor<B, 2>,
    /// `[width, outputs]`.
    pub mix: Tensor<B, 2>,
}

/// The loss `squared * mean(error^2) + absolute * mean(|error|)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LossWeights {
    /// The weight of the mean squared error.
    pub squared: f32,
    /// The weight of the mean absolute error.
    pub absolute: f32,
}

/// AdamW's running means for one tensor of weights.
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

/// One step of AdamW (Loshchilov and Hutter), with betas 0.9 and 0.999 and epsilon 1e-8.
#[derive(Clone, Copy, Debug)]
pub struct AdamWStep {
    /// What decay leaves of a weight.
    pub(crate) keep: f32,
    /// The learning rate over the first moment's bias correction.
    pub(crate) rate: f32,
    /// One over the second moment's bias correction.
    pub(crate) correction: f32,
}

impl AdamWStep {
    pub(crate) const BETAS: [f32; 2] = [0.9, 0.999];
    pub(crate) const EPSILON: f32 = 1e-8;

    /// Step `number`, counting from 1.
    pub fn new(number: usize, learning_rate: f64, weight_decay: f64) -> Self {
        let [first, second] = Self::BETAS.map(|beta| 1.0 - f64::from(beta).powf(number as f64));
        Self {
            keep: (1.0 - learning_rate * weight_decay) as f32,
            rate: (learning_rate / first) as f32,
            correction: second.recip() as f32,
        }
    }
}

/// A burn backend that can run the workspace's hot operations. See the [crate's page](crate).
pub trait Kernels: NeuronKernels {
    /// Whether tensors are in main memory, where batches should fit a core's cache and reading a
    /// value back is free.
    const ON_HOST: bool = false;

    /// The most bytes that one tensor can have on this device.
    fn largest_tensor(_device: &Self::Device) -> u64 {
        u64::MAX
    }

    /// The matrix product. On the GPU backends it keeps the precision that TF32 would lose.
    fn product(left: Tensor<Self, 2>, right: Tensor<Self, 2>) -> Tensor<Self, 2> {
        left.matmul(right)
    }

    /// `left * right^T`.
    fn product_transposed(left: Tensor<Self, 2>, right: Tensor<Self, 2>) -> Tensor<Self, 2> {
        Self::product(left, right.transpose())
    }

    /// `sum + left * right`.
    fn product_add(
        sum: Tensor<Self, 2>,
        left: Tensor<Self, 2>,
        right: Tensor<Self, 2>,
    ) -> Tensor<Self, 2> {
        sum + Self::product(left, right)
    }

    /// `left * matrix`, for each of the `[count, rows, columns]` `matrices`.
    fn product_each(left: Tensor<Self, 2>, matrices: Tensor<Self, 3>) -> Tensor<Self, 3> {
        let [count, inner, columns] = matrices.dims();
        let stacked = matrices.swap_dims(1, 2).reshape([count * columns, inner]);
        let rows = left.dims()[0];
        Self::product_transposed(stacked, left).reshape([count, columns, rows]).swap_dims(1, 2)
    }

    /// `[rows, 1]`: the dot product of each row of `left` with the same row of `right`.
    fn row_dots(left: Tensor<Self, 2>, right: Tensor<Self, 2>) -> Tensor<Self, 2> {
        (left * right).sum_dim(1)
    }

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
        step.apply(split, mapped, thresholds)
    }

    /// The output planes of a [`Convolution`].
    fn convolve(
        layer: Convolution,
        planes: &[Tensor<Self, 3>],
        weights: &Tensor<Self, 2>,
    ) -> Tensor<Self, 3> {
        layer.forward(planes, weights)
    }

    /// The gradients of a [`Convolution`]'s weights and of each of its `planes`, from its `output`
    /// and that output's `gradient`.
    fn convolve_backward(
        layer: Convolution,
        planes: &[Tensor<Self, 3>],
        weights: &Tensor<Self, 2>,
        output: Tensor<Self, 3>,
        gradient: Tensor<Self, 3>,
    ) -> (Tensor<Self, 2>, Vec<Tensor<Self, 3>>) {
        layer.backward(planes, weights, output, gradient)
    }

    /// `sigmoid(patches * filters + bias) * mix`, from `[rows, values]` to `[rows, outputs]`.
    ///
    /// The sigmoids come back too if they are cheaper to keep for
    /// [`block_backward`](Self::block_backward) than to compute again.
    fn block(
        patches: Tensor<Self, 2>,
        weights: &BlockWeights<Self>,
    ) -> (Tensor<Self, 2>, Option<Tensor<Self, 2>>) {
        let hidden = hidden(patches, weights);
        (hidden.clone().matmul(weights.mix.clone()), Some(hidden))
    }

    /// The gradients of a [`block`](Self::block)'s weights, and if `to_patches` of its patches,
    /// from the `gradient` of its output and what it `kept`.
    fn block_backward(
        patches: Tensor<Self, 2>,
        weights: &BlockWeights<Self>,
        kept: Option<Tensor<Self, 2>>,
        gradient: Tensor<Self, 2>,
        to_patches: bool,
    ) -> (BlockWeights<Self>, Option<Tensor<Self, 2>>) {
        let hidden = kept.unwrap_or_else(|| hidden(patches.clone(), weights));
        let slope = hidden.clone() - hidden.clone().square();
        let inner = gradient.clone().matmul(weights.mix.clone().transpose()) * slope;
        let gradients = BlockWeights {
            filters: patches.transpose().matmul(inner.clone()),
            bias: inner.clone().sum_dim(0),
            mix: hidden.transpose().matmul(gradient),
        };
        (gradients, to_patches.then(|| inner.matmul(weights.filters.clone().transpose())))
    }

    /// The loss, as one value, and its gradient with respect to `output`.
    fn mixed_loss(
        output: Tensor<Self, 2>,
        target: Tensor<Self, 2>,
        weights: LossWeights,
    ) -> (Tensor<Self, 1>, Tensor<Self, 2>) {
        let LossWeights { squared, absolute } = weights;
        let count = output.shape().num_elements() as f32;
        let error = output - target;
        let loss = (error.clone().square() * squared + error.clone().abs() * absolute).mean();
        (loss, (error.clone() * (2.0 * squared) + error.sign() * absolute) / count)
    }

    /// The weights and their moments after one step.
    fn adamw(
        weights: Tensor<Self, 2>,
        gradient: Tensor<Self, 2>,
        moments: Moments<Self>,
        step: AdamWStep,
    ) -> (Tensor<Self, 2>, Moments<Self>) {
        let [beta1, beta2] = AdamWStep::BETAS;
        let first = moments.first * beta1 + gradient.clone() * (1.0 - beta1);
        let second = moments.second * beta2 + gradient.square() * (1.0 - beta2);
        let scale = (second.clone() * step.correction).sqrt() + AdamWStep::EPSILON;
        (weights * step.keep - first.clone() * step.rate / scale, Moments { first, second })
    }
}

fn hidden<B: Backend>(patches: Tensor<B, 2>, weights: &BlockWeights<B>) -> Tensor<B, 2> {
    sigmoid(patches.matmul(weights.filters.clone()) + weights.bias.clone())
}

impl<B: Backend, C: CheckpointStrategy> Kernels for Autodiff<B, C> {}
