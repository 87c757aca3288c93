//! The operations of a training step.

use burn::Tensor;
use burn::tensor::backend::Backend;
use ncnn_kernels::{AdamWStep, BlockWeights, Kernels, LossWeights, Moments, to_vec};

use crate::{Plain, Tuned, assert_close, uniform};

/// Rows, values in a patch, width, outputs; and the filters' bound. They cover the interpolated,
/// tiled and dense paths, and filters too steep to interpolate.
const BLOCKS: [([usize; 4], f32); 11] = [
    ([1, 1, 1, 1], 1.0),
    ([7, 3, 5, 2], 1.0),
    ([5003, 1, 37, 1], 0.5),
    ([5003, 1, 130, 3], 7.0),
    ([9001, 2, 100, 1], 0.05),
    ([9001, 2, 257, 2], 2.0),
    ([9001, 2, 257, 1], 4.0),
    ([9001, 2, 67, 1], 40.0),
    ([4099, 5, 301, 3], 1.0),
    ([33, 61, 19, 7], 0.3),
    ([401, 77, 411, 397], 0.3),
];

fn block<B: Backend>(
    [rows, inputs, width, outputs]: [usize; 4],
    bound: f32,
) -> (Tensor<B, 2>, BlockWeights<B>, Tensor<B, 2>) {
    let weights = BlockWeights {
        filters: uniform([inputs, width], bound, 1).require_grad(),
        bias: uniform([1, width], 1.0, 2).require_grad(),
        mix: uniform([width, outputs], 1.0, 3).require_grad(),
    };
    (uniform([rows, inputs], 2.0, 4).require_grad(), weights, uniform([rows, outputs], 1.0, 5))
}

fn check_block<B: Kernels>() {
    for (shape, bound) in BLOCKS {
        let (leaves, leaf_weights, gradient) = block::<Plain>(shape, bound);
        let expected = Plain::block(leaves.clone(), &leaf_weights).0;
        let derived = (expected.clone() * gradient).sum().backward();
        let of = |leaf: &Tensor<Plain, 2>| leaf.grad(&derived).unwrap();

        let (patches, weights, gradient) = block::<B>(shape, bound);
        let (output, kept) = B::block(patches.clone(), &weights);
        assert_close(output, expected, 5e-6);
        for to_patches in [false, true] {
            let (found, of_patches) = B::block_backward(
                patches.clone(),
                &weights,
                kept.clone(),
                gradient.clone(),
                to_patches,
            );
            assert_close(found.filters, of(&leaf_weights.filters), 3e-5);
            assert_close(found.bias, of(&leaf_weights.bias), 3e-5);
            assert_close(found.mix, of(&leaf_weights.mix), 3e-5);
            assert_eq!(of_patches.is_some(), to_patches);
            if let Some(found) = of_patches {
                assert_close(found, of(&leaves), 3e-5);
            }
        }
    }
}

#[test]
fn tuned_block_matches_automatic_differentiation() {
    check_block::<Tuned>();
}

#[test]
fn default_backward_pass_matches_automatic_differentiation() {
    check_block::<Plain>();
}

#[test]
fn blocks_do_not_depend_on_the_number_of_threads() {
    for (shape, bound) in BLOCKS {
        let run = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| {
                let (patches, weights, gradient) = block::<Tuned>(shape, bound);
                let (output, kept) = Tuned::block(patches.clone(), &weights);
                let found = Tuned::block_backward(patches, &weights, kept, gradient, false).0;
                [output, found.filters, found.bias, found.mix].map(to_vec)
            })
        };
        assert!(run(1) == run(3), "{shape:?}");
    }
}

#[test]
fn product_takes_transposed_and_sliced_tensors() {
    fn run<B: Kernels>() -> Tensor<B, 2> {
        B::product(
            uniform([53, 401], 1.0, 1).transpose(),
            uniform([60, 397], 1.0, 2).narrow(0, 3, 53),
        )
    }
    assert_close(run::<Tuned>(), run::<Plain>(), 1e-6);
}

#[test]
fn loss_matches_its_definition_and_derivative() {
    let weights = LossWeights { squared: 0.85, absolute: 0.15 };
    for shape in [[1, 1], [3, 7], [131, 401]] {
        let output = uniform::<Plain, 2>(shape, 1.0, 1).require_grad();
        let (expected, default_gradient) =
            Plain::mixed_loss(output.clone(), uniform(shape, 1.0, 2), weights);
        let derived = output.grad(&expected.backward()).unwrap();
        let (loss, gradient) =
            Tuned::mixed_loss(uniform(shape, 1.0, 1), uniform(shape, 1.0, 2), weights);
        assert_close(loss, expected, 1e-5);
        assert_close(gradient, derived.clone(), 1e-6);
        assert_close(default_gradient, derived, 1e-6);
    }
}

#[test]
fn adamw_matches_burns_optimiser() {
    use burn::module::Param;
    use burn::optim::{AdamWConfig, GradientsParams, Optimizer};

    const SHAPE: [usize; 2] = [67, 301];
    fn run<B: Kernels>() -> Tensor<B, 2> {
        let weights = uniform(SHAPE, 1.0, 0);
        let start = (weights.clone(), Moments::zeros_like(&weights));
        let step = |(weights, moments), number| {
            B::adamw(
                weights,
                uniform(SHAPE, 1e-6, number as u64),
                moments,
                AdamWStep::new(number, 0.1, 0.3),
            )
        };
        (1..=5).fold(start, step).0
    }

    let mut optimiser = AdamWConfig::new().with_epsilon(1e-8).with_weight_decay(0.3).init();
    let mut expected = Param::from_tensor(uniform::<Plain, 2>(SHAPE, 1.0, 0));
    for number in 1..=5 {
        let mut gradients = GradientsParams::new();
        gradients.register(expected.id, uniform::<Tuned, 2>(SHAPE, 1e-6, number));
        expected = optimiser.step(0.1, expected, gradients);
    }
    assert_close(run::<Tuned>(), expected.val(), 1e-5);
    assert_close(run::<Plain>(), expected.val(), 1e-5);
}
