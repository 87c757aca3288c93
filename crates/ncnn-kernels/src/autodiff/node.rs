//! Putting an operation and its backward pass into burn's graph.

use std::fmt;

use burn::Tensor;
use burn::backend::Autodiff;
use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops};
use burn::tensor::TensorPrimitive;
use burn::tensor::backend::Backend;
use burn::tensor::ops::FloatTensor;

pub(super) fn primitive<B: Backend, const D: usize>(tensor: Tensor<B, D>) -> FloatTensor<B> {
    tensor.into_primitive().tensor()
}

pub(super) fn tensor<B: Backend, const D: usize>(primitive: FloatTensor<B>) -> Tensor<B, D> {
    Tensor::from_primitive(TensorPrimitive::Float(primitive))
}

/// A gradient for each input that needs one, and perhaps for others.
type InputGradients<B, const N: usize> = [Option<FloatTensor<B>>; N];

/// From the output's gradient to the inputs'.
struct BackwardPass<B: Backend, const D: usize, const N: usize>(
    Box<dyn FnOnce(Tensor<B, D>) -> InputGradients<B, N> + Send>,
);

/// What a forward pass of `N` inputs leaves.
pub(super) struct Pass<B: Backend, const D: usize, const N: usize> {
    output: Tensor<B, D>,
    backward: BackwardPass<B, D, N>,
}

impl<B: Backend, const D: usize, const N: usize> Pass<B, D, N> {
    pub(super) fn new(
        output: Tensor<B, D>,
        backward: impl FnOnce(Tensor<B, D>) -> InputGradients<B, N> + Send + 'static,
    ) -> Self {
        Self { output, backward: BackwardPass(Box::new(backward)) }
    }
}

/// Runs `forward` as one node. It gets the inputs' values, and which of them need a gradient.
pub(super) fn record<B: Backend, C: CheckpointStrategy, const D: usize, const N: usize>(
    inputs: [FloatTensor<Autodiff<B, C>>; N],
    forward: impl FnOnce([FloatTensor<B>; N], [bool; N]) -> Pass<B, D, N>,
) -> Tensor<Autodiff<B, C>, D> {
    let tracked = inputs.each_ref().map(|input| input.is_tracked());
    let nodes = inputs.each_ref().map(|input| input.node.clone());
    // A backward pass on another thread frees the nodes that nothing refers to.
    let _references = inputs.each_ref().map(|input| input.rc.clone());
    let Pass { output, backward } = forward(inputs.map(|input| input.primitive), tracked);
    if !tracked.contains(&true) {
        return Tensor::from_inner(output);
    }
    tensor(backward.prepare::<C>(nodes).compute_bound().stateless(primitive(output)))
}

impl<B: Backend, const D: usize, const N: usize> Backward<B, N> for BackwardPass<B, D, N> {
    type State = ();

    fn backward(self, ops: Ops<(), N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let of_inputs = self.0(tensor(gradients.consume::<B>(&ops.node)));
        for (input, gradient) in ops.parents.into_iter().zip(of_inputs) {
            if let Some(input) = input {
                gradients.register::<B>(input.id, gradient.expect("this input needs a gradient"));
            }
        }
    }
}

impl<B: Backend, const D: usize, const N: usize> fmt::Debug for BackwardPass<B, D, N> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a fused operation")
    }
}
