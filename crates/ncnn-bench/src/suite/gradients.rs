//! The gradients that burn's autodiff gives through each fused operation.

use burn::Tensor;
use burn::backend::Autodiff;
use burn::tensor::backend::Backend;
use ncnn_kernels::{BlockOps, BlockWeights, ConvOps, Linalg};

use super::inputs::{BlockCase, ConvolutionCase, Draws, LOSS};
use super::results::{Results, Tolerance};

type Matrix<B> = Tensor<Autodiff<B>, 2>;
type Product<B> = fn(Matrix<B>, Matrix<B>) -> Matrix<B>;

pub(super) fn all<B: Backend>(device: &B::Device) -> Results {
    let draws = &Draws::<Autodiff<B>>::new(device);
    let mut results = Results::default();
    for part in [products, blocks, loss, convolutions] {
        part(draws, &mut results);
    }
    results
}

/// Keeps the gradient of each of the `inputs`, for a random weighting of the `output`'s values.
fn keep<B: Backend, const D: usize>(
    name: &str,
    tolerance: Tolerance,
    output: Tensor<Autodiff<B>, D>,
    inputs: &[(&str, &Matrix<B>)],
    draws: &Draws<Autodiff<B>>,
    results: &mut Results,
) {
    results.keep(format!("under autodiff: {name}"), tolerance, output.clone());
    let gradients = (draws.within(1.0, output.dims()) * output).sum().backward();
    for (input, tensor) in inputs {
        let gradient = tensor.grad(&gradients).expect("the output depends on every input");
        results.keep(format!("gradient of {input}: {name}"), tolerance, gradient);
    }
}

fn products<B: Backend>(draws: &Draws<Autodiff<B>>, results: &mut Results) {
    let cases: [(&str, Product<B>, [usize; 2]); 3] = [
        ("product", Linalg::product, [37, 5]),
        ("product_transposed", Linalg::product_transposed, [5, 37]),
        ("row_dots", Linalg::row_dots, [19, 37]),
    ];
    for (name, product, right_shape) in cases {
        let left = draws.matrix(19, 37).require_grad();
        let right = draws.within(1.0, right_shape).require_grad();
        let output = product(left.clone(), right.clone());
        keep(
            name,
            Tolerance::exact(1e-5),
            output,
            &[("left", &left), ("right", &right)],
            draws,
            results,
        );
    }
    let both = draws.matrix(9, 9).require_grad();
    let output = Linalg::product(both.clone(), both.clone());
    keep(
        "a matrix times itself",
        Tolerance::exact(1e-5),
        output,
        &[("both", &both)],
        draws,
        results,
    );
}

fn blocks<B: Backend>(draws: &Draws<Autodiff<B>>, results: &mut Results) {
    for case in BlockCase::ALL {
        // A row may hold several patches.
        let side_by_side = if case.rows % 3 == 0 { 3 } else { 1 };
        let patches =
            draws.within(2.0, [case.rows / side_by_side, side_by_side * case.patch]).require_grad();
        let BlockWeights { filters, bias, mix } = case.weights(draws);
        let weights = BlockWeights {
            filters: filters.require_grad(),
            bias: bias.require_grad(),
            mix: mix.require_grad(),
        };
        let output = BlockOps::apply_block(patches.clone(), &weights);
        let inputs = [
            ("patches", &patches),
            ("filters", &weights.filters),
            ("bias", &weights.bias),
            ("mix", &weights.mix),
        ];
        keep(
            &format!("apply_block, {case:?}"),
            Tolerance::rounded(3e-5),
            output,
            &inputs,
            draws,
            results,
        );
    }
}

fn loss<B: Backend>(draws: &Draws<Autodiff<B>>, results: &mut Results) {
    for shape in [[1, 1], [3, 7], [131, 401]] {
        let [output, target] = [(); 2].map(|()| draws.within(1.0, shape).require_grad());
        let loss = BlockOps::mixed_loss(output.clone(), target.clone(), LOSS);
        let inputs = [("output", &output), ("target", &target)];
        keep(
            &format!("mixed_loss, {shape:?}"),
            Tolerance::exact(1e-5),
            loss,
            &inputs,
            draws,
            results,
        );
    }
}

fn convolutions<B: Backend>(draws: &Draws<Autodiff<B>>, results: &mut Results) {
    for case in ConvolutionCase::ALL {
        let planes = case.planes(draws);
        let leaves = Vec::from_iter(
            planes.iter().map(|planes| planes.clone().flatten::<2>(1, 2).detach().require_grad()),
        );
        let planes = Vec::from_iter(
            leaves.iter().zip(planes).map(|(leaf, planes)| leaf.clone().reshape(planes.dims())),
        );
        let weights = case.weights(draws).require_grad();
        let output = ConvOps::convolve(case.layer(), &planes, &weights);
        let inputs = Vec::from_iter(
            leaves.iter().map(|leaf| ("planes", leaf)).chain([("weights", &weights)]),
        );
        keep(
            &format!("convolve, {case:?}"),
            Tolerance::exact(1e-4),
            output,
            &inputs,
            draws,
            results,
        );
    }
}
