//! Every operation of the kernels' trait, on seeded inputs of odd shapes.

use burn::Tensor;
use ncnn_kernels::neurons::{Loss, Unit};
use ncnn_kernels::{
    AdamWStep, BlockWeights, Convolution, Kernels, LossWeights, Moments, Split, SplitStep,
    to_tensor, to_vec,
};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::check::{EXACT, ROUNDED, Results};

pub(super) fn operations<B: Kernels>(device: &B::Device) -> Results {
    let rng = std::cell::RefCell::new(Pcg64::seed_from_u64(0));
    let values =
        |count: usize| Vec::from_iter((0..count).map(|_| rng.borrow_mut().random_range(-1.0..1.0)));
    let matrix = |rows, columns| to_tensor::<B, 2>(values(rows * columns), [rows, columns], device);
    let planes =
        |channels| to_tensor::<B, 3>(values(41 * channels * 63), [41, channels, 63], device);
    let mut results = Results::new();
    let mut keep = |name: &str, tolerance, tensors: Vec<Tensor<B, 2>>| {
        results.push((name.to_owned(), tolerance, tensors.into_iter().flat_map(to_vec).collect()))
    };
    let flat = |planes: Tensor<B, 3>| planes.flatten::<2>(1, 2);

    let products = [
        B::product(matrix(37, 130), matrix(130, 65)),
        B::product_transposed(matrix(37, 130), matrix(65, 130)),
    ];
    keep("products", EXACT, products.into());
    let products = [
        B::product(matrix(37, 301), matrix(301, 65)),
        B::product(matrix(301, 37).transpose(), matrix(301, 65)),
        B::product_transposed(matrix(37, 301), matrix(65, 301)),
        B::product(matrix(1, 301), matrix(301, 1)),
        B::product(matrix(9, 400).narrow(1, 3, 301), matrix(301, 1)),
        B::product(matrix(1, 301).expand([5, 301]), matrix(301, 7)),
    ];
    keep("long products", EXACT, products.into());
    keep(
        "product_add, row_dots",
        EXACT,
        vec![
            B::product_add(matrix(9, 7), matrix(9, 33), matrix(33, 7)),
            B::row_dots(matrix(9, 70), matrix(9, 70)),
            B::row_dots(matrix(3, 5001), matrix(3, 5001)),
        ],
    );
    keep("product_each", EXACT, vec![flat(B::product_each(matrix(4, 6), planes(6)))]);
    for (patch, width, outputs) in
        [(1, 70, 1), (2, 256, 1), (4, 33, 3), (50, 40, 30), (203, 170, 165)]
    {
        let weights = BlockWeights {
            filters: matrix(patch, width),
            bias: matrix(1, width),
            mix: matrix(width, outputs),
        };
        let patches = matrix(3001, patch);
        let (output, kept) = B::block(patches.clone(), &weights);
        let (found, of_patches) =
            B::block_backward(patches, &weights, kept, matrix(3001, outputs), true);
        let named = [
            ("", output),
            (", filters' gradient", found.filters),
            (", bias's gradient", found.bias),
            (", mix's gradient", found.mix),
        ];
        for (part, tensor) in
            named.into_iter().chain(of_patches.map(|tensor| (", patches' gradient", tensor)))
        {
            keep(&format!("block {patch}x{width}x{outputs}{part}"), ROUNDED, vec![tensor]);
        }
    }
    let shares = LossWeights { squared: 0.9, absolute: 0.1 };
    let (loss, gradient) = B::mixed_loss(matrix(401, 703), matrix(401, 703), shares);
    keep("mixed_loss", EXACT, vec![loss.unsqueeze()]);
    keep("mixed_loss's gradient", EXACT, vec![gradient]);
    let moments = Moments { first: matrix(9, 70), second: matrix(9, 70).abs() };
    let (weights, moments) =
        B::adamw(matrix(9, 70), matrix(9, 70), moments, AdamWStep::new(30, 0.1, 0.1));
    keep("adamw", EXACT, vec![weights, moments.first, moments.second]);
    let step = SplitStep { relaxation: 1.8, bounds: [-0.5, f32::INFINITY] };
    let split = B::split_step(
        Split { copy: planes(2), anchor: planes(2) },
        planes(2),
        matrix(41, 1).abs(),
        step,
    );
    keep("split_step", EXACT, vec![flat(split.copy), flat(split.anchor)]);
    let (layer, inputs, weights) = (
        Convolution { width: 9, dilation: 2, bounds: [0.0, f32::INFINITY] },
        [planes(3), planes(1)],
        matrix(6, 37),
    );
    keep("convolve", EXACT, vec![flat(B::convolve(layer, &inputs, &weights))]);
    let (of_weights, of_planes) =
        B::convolve_backward(layer, &inputs, &weights, planes(6), planes(6));
    keep("convolve_backward", EXACT, of_planes.into_iter().map(flat).chain([of_weights]).collect());
    for unit in [Unit::Sigmoid, Unit::Exp, Unit::Silu] {
        let tensors = vec![
            B::neuron_mix(unit, matrix(7, 4), matrix(4, 99), matrix(1, 7)),
            B::neuron_moments(unit, matrix(7, 4), matrix(4, 99), [matrix(1, 99), matrix(1, 99)]),
            B::neuron_gradient(
                unit,
                matrix(1, 4),
                matrix(4, 99),
                matrix(1, 99),
                0.7,
                Loss::Squared,
            ),
        ];
        let (fitted, moments) = B::neuron_advance(
            unit,
            matrix(7, 4),
            matrix(4, 99),
            [matrix(1, 99), matrix(1, 99)],
            [0.8, 0.3],
        );
        tensors
            .into_iter()
            .chain([fitted, moments])
            .zip(["mix", "moments", "gradient", "advance", "advance's moments"])
            .for_each(|(tensor, name)| {
                keep(&format!("neuron_{name}, {unit:?}"), EXACT, vec![tensor])
            });
    }
    results
}
