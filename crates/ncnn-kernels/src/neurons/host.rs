//! Both CPU backends run [`Layer`] on their tensors' own memory.

use burn::Tensor;

use super::{Layer, Loss, NeuronOps, Unit};
use crate::cpu::{Host, Packed};
use crate::{to_tensor, to_vec};

fn with_layer<B: Host>(
    unit: Unit,
    weights: &Tensor<B, 2>,
    features: &Tensor<B, 2>,
    shape: [usize; 2],
    work: impl FnOnce(Layer) -> Vec<f32>,
) -> Tensor<B, 2> {
    let width = features.dims()[0];
    assert_eq!(weights.dims()[1], width, "the weights do not match the features");
    let values = work(Layer::new(unit, &Packed::of(weights), &Packed::of(features), width));
    to_tensor(values, shape, &features.device())
}

impl<B: Host> NeuronOps for B {
    fn neuron_mix(
        unit: Unit,
        weights: Tensor<B, 2>,
        features: Tensor<B, 2>,
        mix: Tensor<B, 2>,
    ) -> Tensor<B, 2> {
        let rows = features.dims()[1];
        with_layer(unit, &weights, &features, [1, rows], |layer| {
            let mut sums = vec![0.0; rows];
            layer.add_mix(&Packed::of(&mix), &mut sums);
            sums
        })
    }

    fn neuron_moments(
        unit: Unit,
        weights: Tensor<B, 2>,
        features: Tensor<B, 2>,
        [first, second]: [Tensor<B, 2>; 2],
    ) -> Tensor<B, 2> {
        with_layer(unit, &weights, &features, [weights.dims()[0], 3], |layer| {
            layer.moments(&Packed::of(&first), &Packed::of(&second))
        })
    }

    fn neuron_advance(
        unit: Unit,
        weights: Tensor<B, 2>,
        features: Tensor<B, 2>,
        [targets, fitted]: [Tensor<B, 2>; 2],
        step: [f32; 2],
    ) -> (Tensor<B, 2>, Tensor<B, 2>) {
        let (shape, mut fitted) = (fitted.dims(), to_vec(fitted));
        let moments = with_layer(unit, &weights, &features, [weights.dims()[0], 3], |layer| {
            layer.advance(&Packed::of(&targets), &mut fitted, step)
        });
        (to_tensor(fitted, shape, &features.device()), moments)
    }

    fn neuron_gradient(
        unit: Unit,
        weights: Tensor<B, 2>,
        features: Tensor<B, 2>,
        target: Tensor<B, 2>,
        scale: f32,
        loss: Loss,
    ) -> Tensor<B, 2> {
        with_layer(unit, &weights, &features, weights.dims(), |layer| {
            layer.gradient(&Packed::of(&target), scale, loss)
        })
    }
}
