//! The traits' methods on a GPU. This file only checks shapes and queues the kernels.

use burn::Tensor;
use burn::tensor::Shape;
use burn_cubecl::{BoolElement, CubeRuntime};

use super::launch::transposed;
use super::precision::Precision;
use super::product::multiply;
use super::queue::{Lazy, lazy, queue, queue_many, ranked};
use super::{Gpu, convolution, narrow, steps, sums, wide};
use crate::adam::AdamStep;
use crate::{
    AdamOps, BlockOps, BlockWeights, ConvOps, Convolution, Linalg, LossWeights, Moments, NeuronOps,
    Split, SplitOps, SplitStep,
};

type Matrix<R, T> = Tensor<Gpu<R, T>, 2>;

/// `left * right`, or `left * right^T` if it is `turned`.
fn product<R: CubeRuntime, T: BoolElement>(
    left: Matrix<R, T>,
    right: Matrix<R, T>,
    turned: bool,
) -> Matrix<R, T> {
    let ([rows, inner], axis) = (left.dims(), usize::from(turned));
    assert_eq!(inner, right.dims()[axis], "the factors' shapes do not fit");
    let shape = [rows, right.dims()[1 - axis]];
    let [result] =
        queue("ncnn product", [left, right].map(lazy), [shape], move |[left, right], [result]| {
            let right = if turned { &transposed(right) } else { right };
            multiply([left, right], result, Precision::Exact);
        });
    ranked(result)
}

/// `right` may have one row for all.
fn row_dots<R: CubeRuntime, T: BoolElement>(
    left: Matrix<R, T>,
    right: Matrix<R, T>,
) -> Matrix<R, T> {
    let [rows, columns] = left.dims();
    assert!([[rows, columns], [1, columns]].contains(&right.dims()), "the factors differ in shape");
    let [result] =
        queue("ncnn row dots", [left, right].map(lazy), [[rows, 1]], |both, [result]| {
            sums::of_products(both.each_ref().map(transposed).each_ref(), result);
        });
    ranked(result)
}

/// A block's inputs, and whether it is narrow.
fn block<R: CubeRuntime, T: BoolElement>(
    patches: Matrix<R, T>,
    BlockWeights { filters, bias, mix }: &BlockWeights<Gpu<R, T>>,
) -> ([Lazy<R>; 4], bool) {
    let ([_, values], [width, outputs]) = (patches.dims(), mix.dims());
    let shapes = [filters.dims(), bias.dims()];
    assert_eq!(shapes, [[values, width], [1, width]], "a block's weights do not fit its patches");
    let inputs = [patches, filters.clone(), bias.clone(), mix.clone()].map(lazy);
    (inputs, values.max(outputs) <= narrow::MOST)
}

impl<R: CubeRuntime, T: BoolElement> NeuronOps for Gpu<R, T> {
    fn weighted_sums(weights: Matrix<R, T>, values: Matrix<R, T>) -> Matrix<R, T> {
        product(weights, values, false)
    }

    fn mean_products(left: Matrix<R, T>, right: Matrix<R, T>) -> Matrix<R, T> {
        let count = left.dims()[1] as f32;
        row_dots(left, right) / count
    }
}

impl<R: CubeRuntime, T: BoolElement> Linalg for Gpu<R, T> {
    const IS_GPU: bool = true;

    /// CubeCL allows a quarter of the memory on CUDA, and one buffer's limit on wgpu. Our kernels
    /// index with 32 bits.
    fn largest_tensor(device: &Self::Device) -> u64 {
        R::client(device).properties().memory.max_page_size.min(u32::MAX as u64 * 4)
    }

    fn product(left: Matrix<R, T>, right: Matrix<R, T>) -> Matrix<R, T> {
        product(left, right, false)
    }

    fn product_transposed(left: Matrix<R, T>, right: Matrix<R, T>) -> Matrix<R, T> {
        product(left, right, true)
    }

    fn row_dots(left: Matrix<R, T>, right: Matrix<R, T>) -> Matrix<R, T> {
        row_dots(left, right)
    }
}

impl<R: CubeRuntime, T: BoolElement> SplitOps for Gpu<R, T> {
    fn split_step(
        Split { copy, anchor }: Split<Self>,
        mapped: Tensor<Self, 3>,
        thresholds: Matrix<R, T>,
        step: SplitStep,
    ) -> Split<Self> {
        let shape = mapped.dims();
        assert_eq!([copy.dims(), anchor.dims()], [shape; 2], "the variables differ in shape");
        let inputs = [lazy(copy), lazy(anchor), lazy(mapped), lazy(thresholds)];
        let launch = move |inputs: &_, results: &_| steps::split(inputs, results, step);
        let [copy, anchor] = queue("ncnn split", inputs, [shape; 2], launch).map(ranked);
        Split { copy, anchor }
    }
}

impl<R: CubeRuntime, T: BoolElement> ConvOps for Gpu<R, T> {
    fn convolve(
        layer: Convolution,
        planes: &[Tensor<Self, 3>],
        weights: &Matrix<R, T>,
    ) -> Tensor<Self, 3> {
        let [images, _, pixels] = planes[0].dims();
        let inputs = planes.iter().cloned().map(lazy).chain([lazy(weights.clone())]).collect();
        let shapes = vec![Shape::new([images, weights.dims()[0], pixels])];
        let mut results = queue_many("ncnn convolve", inputs, shapes, move |inputs, results| {
            let (planes, weights) = inputs.split_at(inputs.len() - 1);
            convolution::forward(layer, planes, &weights[0], &results[0]);
        });
        ranked(results.remove(0))
    }

    fn convolve_backward(
        layer: Convolution,
        planes: &[Tensor<Self, 3>],
        weights: &Matrix<R, T>,
        output: Tensor<Self, 3>,
        gradient: Tensor<Self, 3>,
    ) -> (Matrix<R, T>, Vec<Tensor<Self, 3>>) {
        let others = [lazy(weights.clone()), lazy(output), lazy(gradient)];
        let inputs = planes.iter().cloned().map(lazy).chain(others).collect();
        let shapes =
            [weights.shape()].into_iter().chain(planes.iter().map(Tensor::shape)).collect();
        let mut results =
            queue_many("ncnn convolve back", inputs, shapes, move |inputs, results| {
                let (planes, others) = inputs.split_last_chunk().expect("they follow the planes");
                convolution::backward(layer, planes, others, &results[0], &results[1..]);
            });
        (ranked(results.remove(0)), results.into_iter().map(ranked).collect())
    }
}

impl<R: CubeRuntime, T: BoolElement> BlockOps for Gpu<R, T> {
    fn block_forward(
        patches: Matrix<R, T>,
        weights: &BlockWeights<Self>,
    ) -> (Matrix<R, T>, Option<Matrix<R, T>>) {
        let ([rows, _], [width, outputs]) = (patches.dims(), weights.mix.dims());
        match block(patches, weights) {
            (inputs, true) => {
                let launch = |inputs: &_, [output]: &[_; 1]| narrow::forward(inputs, output);
                let [output] = queue("ncnn narrow block", inputs, [[rows, outputs]], launch);
                (ranked(output), None)
            }
            (inputs, false) => {
                let shapes = [[rows, outputs], [rows, width]];
                let [output, hidden] = queue("ncnn wide block", inputs, shapes, wide::forward);
                (ranked(output), Some(ranked(hidden)))
            }
        }
    }

    fn block_backward(
        patches: Matrix<R, T>,
        weights: &BlockWeights<Self>,
        kept: Option<Matrix<R, T>>,
        gradient: Matrix<R, T>,
        to_patches: bool,
    ) -> (BlockWeights<Self>, Option<Matrix<R, T>>) {
        let shape = [patches.dims()[0], weights.mix.dims()[1]];
        assert_eq!(gradient.dims(), shape, "the gradient does not fit the block's output");
        let shapes = [&weights.filters, &weights.bias, &weights.mix, &patches].map(Tensor::shape);
        let shapes = shapes[..3 + usize::from(to_patches)].to_vec();
        let (inputs, is_narrow) = block(patches.clone(), weights);
        let hidden =
            if is_narrow { None } else { kept.or_else(|| Self::block_forward(patches, weights).1) };
        let inputs = inputs.into_iter().chain([lazy(gradient)]).chain(hidden.map(lazy)).collect();
        let results = queue_many("ncnn block back", inputs, shapes, |inputs, results| {
            let (inputs, rest) = inputs.split_first_chunk().expect("the block comes first");
            let (of_weights, of_patches) =
                results.split_first_chunk().expect("so do its gradients");
            if let [gradient, hidden] = rest {
                return wide::backward(inputs, [gradient, hidden], of_weights, of_patches.first());
            }
            narrow::to_weights(inputs, &rest[0], of_weights);
            of_patches.iter().for_each(|result| narrow::to_patches(inputs, &rest[0], result));
        });
        let mut results = results.into_iter().map(ranked);
        let [filters, bias, mix] = [(); 3].map(|()| results.next().expect("each has a gradient"));
        (BlockWeights { filters, bias, mix }, results.next())
    }

    fn mixed_loss_and_gradient(
        output: Matrix<R, T>,
        target: Matrix<R, T>,
        weights: LossWeights,
    ) -> (Tensor<Self, 1>, Matrix<R, T>) {
        assert_eq!(output.dims(), target.dims(), "the output and the target differ in shape");
        let shapes = [Shape::new([1]), output.shape()];
        let launch = move |inputs: &_, results: &_| steps::mixed_loss(inputs, results, weights);
        let [loss, gradient] = queue("ncnn loss", [output, target].map(lazy), shapes, launch);
        (ranked(loss), ranked(gradient))
    }
}

impl<R: CubeRuntime, T: BoolElement> AdamOps for Gpu<R, T> {
    fn adam(
        weights: Matrix<R, T>,
        gradient: Matrix<R, T>,
        Moments { first, second }: Moments<Self>,
        step: AdamStep,
    ) -> (Matrix<R, T>, Moments<Self>) {
        let (shapes, inputs) = ([weights.dims(); 3], [weights, gradient, first, second].map(lazy));
        let launch = move |inputs: &_, results: &_| steps::adam(inputs, results, step);
        let [weights, first, second] = queue("ncnn adam", inputs, shapes, launch).map(ranked);
        (weights, Moments { first, second })
    }
}
