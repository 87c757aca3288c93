//! The traits under burn's autodiff.
//!
//! Over a built-in backend, each fused operation is one node of the graph, whose backward pass is
//! fused too. Over any other, the defaults run, and burn differentiates them.

mod node;
mod tuned;

use burn::Tensor;
use burn::backend::Autodiff;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::tensor::backend::Backend;
use burn::tensor::ops::FloatTensor;

use crate::ops::block;
use crate::transfer::through_host;
use crate::{
    AdamOps, BlockOps, BlockWeights, ConvOps, Convolution, Linalg, LossWeights, NeuronOps, SplitOps,
};
use node::{Pass, primitive, record, tensor};
use tuned::Tuned;

/// An operation on two matrices.
type Binary<B> = fn(Tensor<B, 2>, Tensor<B, 2>) -> Tensor<B, 2>;
/// The gradient of one operand of a product, from that of the result and the other operand.
type OperandGradient<B> = fn(&Tuned<B>, Tensor<B, 2>, Tensor<B, 2>) -> Tensor<B, 2>;

fn bilinear<B: Backend, C: CheckpointStrategy>(
    tuned: &'static Tuned<B>,
    operands: [Tensor<Autodiff<B, C>, 2>; 2],
    forward: Binary<B>,
    [of_left, of_right]: [OperandGradient<B>; 2],
) -> Tensor<Autodiff<B, C>, 2> {
    record(operands.map(primitive), |operands, [to_left, to_right]| {
        let [left, right] = operands.map(tensor::<B, 2>);
        let kept_left = to_right.then(|| left.clone());
        let kept_right = to_left.then(|| right.clone());
        Pass::new(forward(left, right), move |gradient| {
            [
                kept_right.map(|right| primitive(of_left(tuned, gradient.clone(), right))),
                kept_left.map(|left| primitive(of_right(tuned, gradient, left))),
            ]
        })
    })
}

impl<B: Backend, C: CheckpointStrategy> Linalg for Autodiff<B, C> {
    fn product(left: Tensor<Self, 2>, right: Tensor<Self, 2>) -> Tensor<Self, 2> {
        let Some(tuned) = Tuned::<B>::find() else { return left.matmul(right) };
        let gradients: [OperandGradient<B>; 2] = [
            |tuned, gradient, right| (tuned.product_transposed)(gradient, right),
            |tuned, gradient, left| (tuned.product)(left.transpose(), gradient),
        ];
        bilinear(tuned, [left, right], tuned.product, gradients)
    }

    fn product_transposed(left: Tensor<Self, 2>, right: Tensor<Self, 2>) -> Tensor<Self, 2> {
        let Some(tuned) = Tuned::<B>::find() else { return left.matmul(right.transpose()) };
        let gradients: [OperandGradient<B>; 2] = [
            |tuned, gradient, right| (tuned.product)(gradient, right),
            |tuned, gradient, left| (tuned.product)(gradient.transpose(), left),
        ];
        bilinear(tuned, [left, right], tuned.product_transposed, gradients)
    }

    fn map_on_host(
        values: Tensor<Self, 2>,
        forward: impl FnOnce(&[f32]) -> Vec<f32>,
        backward: impl FnOnce(&[f32]) -> Vec<f32> + Send + 'static,
    ) -> Tensor<Self, 2> {
        record([primitive(values)], |[values], _| {
            let output = through_host(tensor::<B, 2>(values), forward);
            Pass::new(output, |gradient| [Some(primitive(through_host(gradient, backward)))])
        })
    }

    fn row_dots(left: Tensor<Self, 2>, right: Tensor<Self, 2>) -> Tensor<Self, 2> {
        let Some(tuned) = Tuned::<B>::find() else { return (left * right).sum_dim(1) };
        bilinear(tuned, [left, right], tuned.row_dots, [|_, gradient, other| other * gradient; 2])
    }
}

impl<B: Backend, C: CheckpointStrategy> BlockOps for Autodiff<B, C> {
    fn apply_block(patches: Tensor<Self, 2>, weights: &BlockWeights<Self>) -> Tensor<Self, 2> {
        let Some(tuned) = Tuned::<B>::find() else { return block::apply(patches, weights) };
        let BlockWeights { filters, bias, mix } = weights.clone();
        record([patches, filters, bias, mix].map(primitive), |inputs, [to_patches, ..]| {
            let [side_by_side, filters, bias, mix] = inputs.map(tensor::<B, 2>);
            let weights = BlockWeights { filters, bias, mix };
            let input_shape = side_by_side.dims();
            let (patches, output_shape) = weights.one_patch_a_row(side_by_side);
            let (output, kept) = (tuned.block_forward)(patches.clone(), &weights);
            let one_output_a_row = output.dims();
            Pass::new(output.reshape(output_shape), move |gradient| {
                let gradient = gradient.reshape(one_output_a_row);
                let (of_weights, of_patches) =
                    (tuned.block_backward)(patches, &weights, kept, gradient, to_patches);
                let BlockWeights { filters, bias, mix } = of_weights;
                let of_patches = of_patches.map(|found| found.reshape(input_shape));
                [of_patches, Some(filters), Some(bias), Some(mix)].map(|it| it.map(primitive))
            })
        })
    }

    fn mixed_loss(
        output: Tensor<Self, 2>,
        target: Tensor<Self, 2>,
        weights: LossWeights,
    ) -> Tensor<Self, 1> {
        let Some(tuned) = Tuned::<B>::find() else {
            return Self::mixed_loss_and_gradient(output, target, weights).0;
        };
        record([output, target].map(primitive), |inputs, [_, to_target]| {
            let [output, target] = inputs.map(tensor::<B, 2>);
            let (loss, of_output) = (tuned.mixed_loss_and_gradient)(output, target, weights);
            Pass::new(loss, move |gradient| {
                let of_output = (tuned.scale)(of_output, gradient);
                let of_target = to_target.then(|| of_output.clone().neg());
                [Some(of_output), of_target].map(|it| it.map(primitive))
            })
        })
    }
}

/// A convolution of `N - 1` tensors of planes, which come after its weights in `inputs`.
fn convolve<B: Backend, C: CheckpointStrategy, const N: usize>(
    tuned: &'static Tuned<B>,
    layer: Convolution,
    inputs: [FloatTensor<Autodiff<B, C>>; N],
) -> Tensor<Autodiff<B, C>, 3> {
    record(inputs, |inputs, _| {
        let weights = tensor::<B, 2>(inputs[0].clone());
        let planes = Vec::from_iter(inputs.into_iter().skip(1).map(tensor::<B, 3>));
        let output = (tuned.convolve)(layer, &planes, &weights);
        Pass::new(output.clone(), move |gradient| {
            let (of_weights, of_planes) =
                (tuned.convolve_backward)(layer, &planes, &weights, output, gradient);
            let of_planes = of_planes.into_iter().map(primitive);
            let mut gradients = std::iter::once(primitive(of_weights)).chain(of_planes);
            std::array::from_fn(|_| gradients.next())
        })
    })
}

impl<B: Backend, C: CheckpointStrategy> ConvOps for Autodiff<B, C> {
    fn convolve(
        layer: Convolution,
        planes: &[Tensor<Self, 3>],
        weights: &Tensor<Self, 2>,
    ) -> Tensor<Self, 3> {
        let Some(tuned) = Tuned::<B>::find() else { return layer.forward(planes, weights) };
        let weights = primitive(weights.clone());
        let part = |index: usize| primitive(planes[index].clone());
        // A node of burn's has a fixed number of inputs.
        match planes.len() {
            1 => convolve(tuned, layer, [weights, part(0)]),
            2 => convolve(tuned, layer, [weights, part(0), part(1)]),
            3 => convolve(tuned, layer, [weights, part(0), part(1), part(2)]),
            _ => convolve(tuned, layer, [weights, primitive(Tensor::cat(planes.to_vec(), 1))]),
        }
    }
}

// Nothing trains through these, so burn differentiates their defaults.
impl<B: Backend, C: CheckpointStrategy> AdamOps for Autodiff<B, C> {}
impl<B: Backend, C: CheckpointStrategy> NeuronOps for Autodiff<B, C> {}
impl<B: Backend, C: CheckpointStrategy> SplitOps for Autodiff<B, C> {}
