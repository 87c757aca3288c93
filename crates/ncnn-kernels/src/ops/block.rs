//! The first paper's block and loss, defined in tensor operations.

use burn::Tensor;
use burn::tensor::activation::sigmoid;
use burn::tensor::backend::Backend;

use crate::Linalg;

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

impl<B: Backend> BlockWeights<B> {
    /// `[rows, patches * values]` as one patch a row, and the shape of the block's output for it.
    pub(crate) fn one_patch_a_row(&self, patches: Tensor<B, 2>) -> (Tensor<B, 2>, [usize; 2]) {
        let [rows, columns] = patches.dims();
        let values = self.filters.dims()[0];
        assert!(columns.is_multiple_of(values), "a row does not hold whole patches");
        let count = columns / values;
        (patches.reshape([rows * count, values]), [rows, count * self.mix.dims()[1]])
    }

    fn sigmoids(&self, patches: Tensor<B, 2>) -> Tensor<B, 2> {
        sigmoid(patches.matmul(self.filters.clone()) + self.bias.clone())
    }
}

/// The loss `squared * mean(error^2) + absolute * mean(|error|)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LossWeights {
    /// The weight of the mean squared error.
    pub squared: f32,
    /// The weight of the mean absolute error.
    pub absolute: f32,
}

/// The first paper's block and loss.
///
/// A model calls [`apply_block`](Self::apply_block) and [`mixed_loss`](Self::mixed_loss), which are
/// each one step of burn's autodiff. A backend tunes the other three.
pub trait BlockOps: Linalg {
    /// `sigmoid(patch * filters + bias) * mix` for each patch. A row may hold several patches side by
    /// side, and then holds their outputs in turn.
    fn apply_block(patches: Tensor<Self, 2>, weights: &BlockWeights<Self>) -> Tensor<Self, 2> {
        apply(patches, weights)
    }

    /// The loss, as one value.
    fn mixed_loss(
        output: Tensor<Self, 2>,
        target: Tensor<Self, 2>,
        weights: LossWeights,
    ) -> Tensor<Self, 1> {
        Self::mixed_loss_and_gradient(output, target, weights).0
    }

    /// A block, from `[rows, values]` to `[rows, outputs]`.
    ///
    /// The sigmoids come back too if they are cheaper to keep for
    /// [`block_backward`](Self::block_backward) than to compute again.
    fn block_forward(
        patches: Tensor<Self, 2>,
        weights: &BlockWeights<Self>,
    ) -> (Tensor<Self, 2>, Option<Tensor<Self, 2>>) {
        let hidden = weights.sigmoids(patches);
        (hidden.clone().matmul(weights.mix.clone()), Some(hidden))
    }

    /// The gradients of a block's weights, and if `to_patches` of its patches,
    /// from the `gradient` of its output and what it `kept`.
    fn block_backward(
        patches: Tensor<Self, 2>,
        weights: &BlockWeights<Self>,
        kept: Option<Tensor<Self, 2>>,
        gradient: Tensor<Self, 2>,
        to_patches: bool,
    ) -> (BlockWeights<Self>, Option<Tensor<Self, 2>>) {
        let hidden = kept.unwrap_or_else(|| weights.sigmoids(patches.clone()));
        let derivative = hidden.clone() - hidden.clone().square();
        let inner = gradient.clone().matmul(weights.mix.clone().transpose()) * derivative;
        let gradients = BlockWeights {
            filters: patches.transpose().matmul(inner.clone()),
            bias: inner.clone().sum_dim(0),
            mix: hidden.transpose().matmul(gradient),
        };
        (gradients, to_patches.then(|| inner.matmul(weights.filters.clone().transpose())))
    }

    /// The loss and its gradient with respect to `output`.
    fn mixed_loss_and_gradient(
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
}

/// What [`BlockOps::apply_block`] is.
pub(crate) fn apply<B: BlockOps>(patches: Tensor<B, 2>, weights: &BlockWeights<B>) -> Tensor<B, 2> {
    let (patches, shape) = weights.one_patch_a_row(patches);
    B::block_forward(patches, weights).0.reshape(shape)
}
