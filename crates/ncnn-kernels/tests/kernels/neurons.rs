use burn::Tensor;
use burn::tensor::activation::{sigmoid, silu};
use burn::tensor::backend::Backend;
use ncnn_kernels::neurons::{Layer, Loss, NeuronKernels, Unit};
use ncnn_kernels::{to_tensor, to_vec};

use crate::{Plain, Tuned, assert_close, uniform};

const UNITS: [Unit; 4] = [Unit::Identity, Unit::Sigmoid, Unit::Exp, Unit::Silu];
/// Neurons, width and rows: around a vector, a tile and a thread's piece.
const SHAPES: [[usize; 3]; 6] =
    [[1, 1, 1], [2, 3, 15], [5, 7, 64], [10, 41, 65], [3, 2, 333], [3, 2, 33_000]];

fn layer<B: Backend>([neurons, width, rows]: [usize; 3]) -> (Tensor<B, 2>, Tensor<B, 2>) {
    (uniform([neurons, width], 1.0, 1), uniform([width, rows], 1.0, 2))
}

fn mix<B: NeuronKernels>(unit: Unit, shape: [usize; 3]) -> Tensor<B, 2> {
    let (weights, features) = layer(shape);
    B::neuron_mix(unit, weights, features, uniform([1, shape[0]], 1.0, 3))
}

fn moments<B: NeuronKernels>(unit: Unit, shape: [usize; 3]) -> Tensor<B, 2> {
    let (weights, features) = layer(shape);
    B::neuron_moments(unit, weights, features, [3, 4].map(|seed| uniform([1, shape[2]], 1.0, seed)))
}

fn gradient<B: NeuronKernels>(unit: Unit, shape: [usize; 3], loss: Loss) -> Tensor<B, 2> {
    let (weights, features) = layer(shape);
    B::neuron_gradient(unit, weights, features, uniform([1, shape[2]], 1.0, 3), -0.7, loss)
}

#[test]
fn mixes_and_moments_match_the_defaults() {
    for unit in UNITS {
        for shape in SHAPES {
            assert_close(mix::<Tuned>(unit, shape), mix::<Plain>(unit, shape), 1e-5);
            assert_close(moments::<Tuned>(unit, shape), moments::<Plain>(unit, shape), 1e-4);
        }
    }
}

#[test]
fn gradients_match_the_defaults_and_automatic_differentiation() {
    for (unit, loss) in
        UNITS.into_iter().flat_map(|unit| [(unit, Loss::Absolute), (unit, Loss::Squared)])
    {
        for [_, width, rows] in SHAPES {
            let shape = [1, width, rows];
            let (weights, features) = layer::<Plain>(shape);
            let weights = weights.require_grad();
            let sums = weights.clone().matmul(features);
            let values = match unit {
                Unit::Identity => sums,
                Unit::Sigmoid => sigmoid(sums),
                Unit::Exp => sums.exp(),
                Unit::Silu => silu(sums),
            };
            let error = values * -0.7 - uniform([1, rows], 1.0, 3);
            let total = match loss {
                Loss::Absolute => error.abs().mean(),
                Loss::Squared => error.square().mean() / 2.0,
            };
            let expected = weights.grad(&total.backward()).unwrap();
            assert_close(gradient::<Tuned>(unit, shape, loss), expected.clone(), 1e-3);
            assert_close(gradient::<Plain>(unit, shape, loss), expected, 1e-3);
        }
    }
}

#[test]
fn evaluation_gives_each_neuron_its_values_and_slopes() {
    let (weights, features) = layer::<Tuned>([3, 5, 70]);
    let expected = sigmoid(weights.clone().matmul(features.clone()));
    let (mut values, mut slopes) = (vec![0.0; 210], vec![0.0; 210]);
    Layer::new(Unit::Sigmoid, &to_vec(weights), &to_vec(features), 5)
        .evaluate(&mut values, &mut slopes);
    let tensor = |values| to_tensor::<Tuned, 2>(values, [3, 70], &Default::default());
    assert_close(tensor(values), expected.clone(), 1e-5);
    assert_close(tensor(slopes), expected.clone() * (1.0 - expected), 1e-5);
}
