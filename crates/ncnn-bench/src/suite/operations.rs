//! Every operation of the kernels' traits.

use ncnn_kernels::adam::AdamStep;
use ncnn_kernels::neurons::{Loss, Unit};
use ncnn_kernels::{
    AdamOps, BlockOps, ConvOps, Kernels, Linalg, Moments, NeuronOps, Split, SplitOps, SplitStep,
};

use super::inputs::{BlockCase, ConvolutionCase, Draws, LOSS};
use super::results::{Results, Tolerance};

pub(super) fn all<B: Kernels>(device: &B::Device) -> Results {
    let draws = &Draws::<B>::new(device);
    let mut results = Results::default();
    for part in [products, blocks, convolutions, split_steps, adam, neurons] {
        part(draws, &mut results);
    }
    results
}

fn products<B: Linalg>(draws: &Draws<B>, results: &mut Results) {
    let matrix = |rows, columns| draws.matrix(rows, columns);
    let tolerance = Tolerance::exact(1e-5);
    for inner in [130, 301] {
        for (name, product) in [
            ("product", B::product(matrix(37, inner), matrix(inner, 65))),
            (
                "product of a transpose",
                B::product(matrix(inner, 37).transpose(), matrix(inner, 65)),
            ),
            ("product of vectors", B::product(matrix(1, inner), matrix(inner, 1))),
            (
                "product of a slice",
                B::product(matrix(9, 400).narrow(1, 3, inner), matrix(inner, 1)),
            ),
            (
                "product of a repeated row",
                B::product(matrix(1, inner).expand([5, inner]), matrix(inner, 7)),
            ),
            ("product_transposed", B::product_transposed(matrix(37, inner), matrix(65, inner))),
            ("product_add", B::product_add(matrix(9, 7), matrix(9, inner), matrix(inner, 7))),
        ] {
            results.keep(format!("{name}, {inner} long"), tolerance, product);
        }
    }
    results.keep(
        "product_each",
        tolerance,
        B::product_each(matrix(19, 37), draws.within(1.0, [4, 37, 6])),
    );
    for length in [70, 5001] {
        results.keep(
            format!("row_dots, {length} long"),
            tolerance,
            B::row_dots(matrix(9, length), matrix(9, length)),
        );
    }
}

fn blocks<B: BlockOps>(draws: &Draws<B>, results: &mut Results) {
    for case in BlockCase::ALL {
        let patches = draws.within(2.0, [case.rows, case.patch]);
        let weights = case.weights(draws);
        let (output, kept) = B::block_forward(patches.clone(), &weights);
        results.keep(format!("block_forward, {case:?}"), Tolerance::rounded(5e-6), output);
        let gradient = draws.matrix(case.rows, case.outputs);
        let (found, _) = B::block_backward(patches, &weights, kept, gradient, false);
        for (name, found) in [("filters", found.filters), ("bias", found.bias), ("mix", found.mix)]
        {
            results.keep(
                format!("block_backward, {name}, {case:?}"),
                Tolerance::rounded(3e-5),
                found,
            );
        }
    }
    let (loss, gradient) =
        B::mixed_loss_and_gradient(draws.matrix(401, 703), draws.matrix(401, 703), LOSS);
    results.keep("mixed_loss", Tolerance::exact(1e-5), loss);
    results.keep("mixed_loss, its gradient", Tolerance::exact(1e-6), gradient);
}

fn convolutions<B: ConvOps>(draws: &Draws<B>, results: &mut Results) {
    for case in ConvolutionCase::ALL {
        let planes = case.planes(draws);
        let weights = case.weights(draws);
        let output = B::convolve(case.layer(), &planes, &weights);
        results.keep(format!("convolve, {case:?}"), Tolerance::exact(1e-5), output.clone());
        let (of_weights, of_planes) = B::convolve_backward(
            case.layer(),
            &planes,
            &weights,
            output,
            case.output_gradient(draws),
        );
        results.keep(
            format!("convolve_backward, weights, {case:?}"),
            Tolerance::exact(1e-4),
            of_weights,
        );
        for found in of_planes {
            results.keep(
                format!("convolve_backward, planes, {case:?}"),
                Tolerance::exact(1e-4),
                found,
            );
        }
    }
}

fn split_steps<B: SplitOps>(draws: &Draws<B>, results: &mut Results) {
    for (parts, bounds) in [(1, [0.0, 0.5]), (1, [0.0, f32::INFINITY]), (2, [-0.3, 0.5])] {
        let [copy, anchor, mapped] = [(); 3].map(|()| draws.within(1.0, [41, parts, 63]));
        let step = SplitStep { relaxation: 1.7, bounds };
        let split = B::split_step(Split { copy, anchor }, mapped, draws.matrix(41, 1).abs(), step);
        for (name, found) in [("copy", split.copy), ("anchor", split.anchor)] {
            results.keep(
                format!("split_step, {name}, {parts} parts in {bounds:?}"),
                Tolerance::exact(1e-6),
                found,
            );
        }
    }
}

fn adam<B: AdamOps>(draws: &Draws<B>, results: &mut Results) {
    let matrix = || draws.matrix(67, 301);
    let moments = Moments { first: matrix(), second: matrix().abs() };
    let (weights, moments) = B::adam(matrix(), matrix(), moments, AdamStep::adamw(30, 0.1, 0.1));
    for (name, found) in
        [("weights", weights), ("first moment", moments.first), ("second moment", moments.second)]
    {
        results.keep(format!("adam, {name}"), Tolerance::exact(1e-5), found);
    }
}

fn neurons<B: NeuronOps>(draws: &Draws<B>, results: &mut Results) {
    // Around a vector, a tile and a thread's piece.
    const SHAPES: [[usize; 3]; 6] =
        [[1, 1, 1], [2, 3, 15], [5, 7, 64], [10, 41, 65], [3, 2, 333], [3, 2, 33_000]];
    for unit in [Unit::Identity, Unit::Sigmoid, Unit::Exp, Unit::Silu] {
        for [neurons, width, rows] in SHAPES {
            let mut keep = |name: &str, tolerance, found| {
                let name = format!("{name}, {unit:?}, {neurons} x {width} x {rows}");
                results.keep(name, Tolerance::exact(tolerance), found);
            };
            let weights = |neurons| draws.matrix(neurons, width);
            let features = || draws.matrix(width, rows);
            let vector = || draws.matrix(1, rows);
            keep(
                "neuron_mix",
                1e-5,
                B::neuron_mix(unit, weights(neurons), features(), draws.matrix(1, neurons)),
            );
            keep(
                "neuron_moments",
                1e-4,
                B::neuron_moments(unit, weights(neurons), features(), [vector(), vector()]),
            );
            for (name, loss) in [
                ("neuron_gradient, absolute", Loss::Absolute),
                ("neuron_gradient, squared", Loss::Squared),
            ] {
                keep(
                    name,
                    1e-3,
                    B::neuron_gradient(unit, weights(1), features(), vector(), -0.7, loss),
                );
            }
            let (fitted, moments) = B::neuron_advance(
                unit,
                weights(neurons + 1),
                features(),
                [vector(), vector()],
                [0.8, -0.3],
            );
            keep("neuron_advance", 1e-5, fitted);
            keep("neuron_advance, moments", 1e-4, moments);
        }
    }
}
