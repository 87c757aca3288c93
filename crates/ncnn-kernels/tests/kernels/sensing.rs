//! The operations of the compressive-sensing decoders.

use burn::Tensor;
use ncnn_kernels::{Convolution, Kernels, Split, SplitStep};

use crate::{Plain, Tuned, assert_close, uniform};

fn products<B: Kernels>() -> [Tensor<B, 2>; 4] {
    let left = uniform::<B, 2>([19, 37], 1.0, 1);
    [
        B::product_transposed(left.clone(), uniform([5, 37], 1.0, 2)),
        B::product_add(uniform([19, 3], 1.0, 3), left.clone(), uniform([37, 3], 1.0, 4)),
        B::product_each(left.clone(), uniform([4, 37, 6], 1.0, 5)).flatten(1, 2),
        B::row_dots(left, uniform([19, 37], 1.0, 6)),
    ]
}

#[test]
fn products_match_their_defaults() {
    for (tuned, plain) in products::<Tuned>().into_iter().zip(products::<Plain>()) {
        assert_close(tuned, plain, 1e-5);
    }
}

#[test]
fn the_split_step_matches_its_default() {
    fn step<B: Kernels>(parts: usize, bounds: [f32; 2]) -> Tensor<B, 3> {
        let [copy, anchor, mapped] = [1, 2, 3].map(|seed| uniform([5, parts, 37], 1.0, seed));
        let step = SplitStep { relaxation: 1.7, bounds };
        let split =
            B::split_step(Split { copy, anchor }, mapped, uniform([5, 1], 1.0, 4).abs(), step);
        Tensor::cat(vec![split.copy, split.anchor], 1)
    }
    for (parts, bounds) in [(1, [0.0, 0.5]), (1, [0.0, f32::INFINITY]), (2, [-0.3, 0.5])] {
        assert_close(step::<Tuned>(parts, bounds), step::<Plain>(parts, bounds), 1e-6);
    }
}

#[test]
fn convolutions_and_their_gradients_match_burns() {
    for (images, [height, width], dilation, channels, outputs) in [
        (1, [1, 1], 1, &[1][..], 1),
        (5, [7, 5], 1, &[1, 1], 11),
        (6, [3, 4], 4, &[3, 1], 2),
        (2, [31, 33], 2, &[9, 1, 1], 16),
        (9, [2, 50], 3, &[12, 2], 7),
    ] {
        let layer = Convolution { width, dilation, bounds: [-0.4, 0.6] };
        let (pixels, columns) = (height * width, 9 * channels.iter().sum::<usize>() + 1);
        let planes: Vec<Tensor<Tuned, 3>> = (channels.iter().zip(1..))
            .map(|(&channels, seed)| uniform([images, channels, pixels], 1.0, seed))
            .collect();
        let weights = uniform::<Tuned, 2>([outputs, columns], 0.2, 7);
        let slope = uniform::<Tuned, 3>([images, outputs, pixels], 1.0, 8);

        let leaves: Vec<_> = planes
            .iter()
            .map(|t| Tensor::<Plain, 3>::from_inner(t.clone()).require_grad())
            .collect();
        let leaf = Tensor::<Plain, 2>::from_inner(weights.clone()).require_grad();
        let expected = Plain::convolve(layer, &leaves, &leaf);
        let derived = (expected.clone() * Tensor::from_inner(slope.clone())).sum().backward();

        let output = Tuned::convolve(layer, &planes, &weights);
        assert_close(output.clone(), expected.clone(), 1e-5);
        let tuned = Tuned::convolve_backward(layer, &planes, &weights, output, slope.clone());
        let plain =
            Plain::convolve_backward(layer, &leaves, &leaf, expected, Tensor::from_inner(slope));
        assert_close(tuned.0, leaf.grad(&derived).unwrap(), 1e-4);
        assert_close(plain.0, leaf.grad(&derived).unwrap(), 1e-4);
        for ((tuned, plain), leaf) in tuned.1.into_iter().zip(plain.1).zip(leaves) {
            assert_close(tuned, leaf.grad(&derived).unwrap(), 1e-4);
            assert_close(plain, leaf.grad(&derived).unwrap(), 1e-4);
        }
    }
}
