//! The operations of a training step.

use burn::Tensor;
use ncnn_kernels::adam::AdamStep;
use ncnn_kernels::{AdamOps, BlockOps, BlockWeights, Moments, to_vec};

use crate::{Plain, Tuned, assert_close, uniform};

#[test]
fn blocks_do_not_depend_on_the_number_of_threads() {
    // They take the interpolated, the tiled and the dense path. The last value bounds the filters.
    for ([rows, patch, width, outputs], bound) in [
        ([5003, 1, 130, 3], 7.0),
        ([9001, 2, 257, 2], 2.0),
        ([9001, 2, 67, 1], 40.0),
        ([4099, 5, 301, 3], 1.0),
        ([401, 77, 411, 397], 0.3),
    ] {
        let run = || {
            let weights = BlockWeights {
                filters: uniform([patch, width], bound, 1),
                bias: uniform([1, width], 1.0, 2),
                mix: uniform([width, outputs], 1.0, 3),
            };
            let patches = uniform([rows, patch], 2.0, 4);
            let (output, kept) = Tuned::block_forward(patches.clone(), &weights);
            let (found, _) = Tuned::block_backward(
                patches,
                &weights,
                kept,
                uniform([rows, outputs], 1.0, 5),
                false,
            );
            [output, found.filters, found.bias, found.mix].map(to_vec)
        };
        let on_threads = |threads| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(run)
        };
        assert!(on_threads(1) == on_threads(3), "{rows} x {patch} x {width} x {outputs}");
    }
}

#[test]
fn adamw_matches_burns_optimiser() {
    use burn::module::Param;
    use burn::optim::{AdamWConfig, GradientsParams, Optimizer};

    const SHAPE: [usize; 2] = [67, 301];
    fn run<B: AdamOps>() -> Tensor<B, 2> {
        let weights = uniform(SHAPE, 1.0, 0);
        let start = (weights.clone(), Moments::zeros_like(&weights));
        let step = |(weights, moments), number| {
            B::adam(
                weights,
                uniform(SHAPE, 1e-6, number as u64),
                moments,
                AdamStep::adamw(number, 0.1, 0.3),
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
