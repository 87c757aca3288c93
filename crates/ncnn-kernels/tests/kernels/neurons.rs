use burn::Tensor;
use burn::tensor::activation::{sigmoid, silu};
use burn::tensor::backend::Backend;
use ncnn_kernels::neurons::{Batch, Loss, Unit};
use ncnn_kernels::{NeuronOps, to_tensor, to_vec};

use crate::{Plain, Tuned, assert_close, uniform};

const UNITS: [Unit; 4] = [Unit::Identity, Unit::Sigmoid, Unit::Exp, Unit::Silu];
/// Width and rows.
const SHAPES: [[usize; 2]; 3] = [[1, 1], [3, 15], [41, 333]];

fn layer<B: Backend>([neurons, width, rows]: [usize; 3]) -> (Tensor<B, 2>, Tensor<B, 2>) {
    (uniform([neurons, width], 1.0, 1), uniform([width, rows], 1.0, 2))
}

fn gradient<B: NeuronOps>(unit: Unit, shape: [usize; 3], loss: Loss) -> Tensor<B, 2> {
    let (weights, features) = layer(shape);
    B::neuron_gradient(unit, weights, features, uniform([1, shape[2]], 1.0, 3), -0.7, loss)
}

#[test]
fn the_gradient_of_a_neuron_matches_automatic_differentiation() {
    for (unit, loss) in
        UNITS.into_iter().flat_map(|unit| [(unit, Loss::Absolute), (unit, Loss::Squared)])
    {
        for [width, rows] in SHAPES {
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
            assert_close(gradient::<Plain>(unit, shape, loss), expected, 1e-3);
        }
    }
}

#[test]
fn a_batch_matches_automatic_differentiation() {
    let [weights, mix] = [([6, 5], 1), ([1, 6], 2)]
        .map(|(shape, seed)| uniform::<Plain, 2>(shape, 1.0, seed).require_grad());
    let (rows, errors) =
        (uniform::<Plain, 2>([37, 5], 1.0, 3), uniform::<Plain, 2>([1, 37], 1.0, 4));
    let sums = weights.clone().matmul(rows.clone().transpose());
    let expected = mix
        .clone()
        .matmul(Tensor::cat(vec![sums.clone().narrow(0, 0, 1), silu(sums.narrow(0, 1, 5))], 0));
    let derived = (expected.clone() * errors.clone()).sum().backward();

    let (mut batch, [mut outputs, mut of_weights, mut of_mix]) =
        (Batch::default(), [37, 30, 6].map(|count| vec![0.0; count]));
    let [own_weights, own_mix, rows, errors] =
        [weights.clone(), mix.clone(), rows, errors].map(to_vec);
    batch.forward(Unit::Silu, &own_weights, &own_mix, &rows, &mut outputs);
    batch.backward(&own_mix, &rows, &errors, &mut of_weights, &mut of_mix);
    let tensor = |values, shape| to_tensor::<Tuned, 2>(values, shape, &Default::default());
    assert_close(tensor(outputs, [1, 37]), expected, 1e-5);
    assert_close(tensor(of_weights, [6, 5]), weights.grad(&derived).unwrap(), 1e-5);
    assert_close(tensor(of_mix, [1, 6]), mix.grad(&derived).unwrap(), 1e-5);
}
