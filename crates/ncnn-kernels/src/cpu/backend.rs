//! The traits' methods on a CPU. This file only turns tensors into slices and back, so that the
//! loops are compiled once.

use burn::Tensor;
use faer::Accum;
use rayon::prelude::*;

use super::convolution::Layout;
use super::host::{Host, Packed, tensor};
use super::interpolate::Grid;
use super::weights::Block;
use super::{loss, split};
use crate::adam::{self, AdamStep};
use crate::linalg::{self, rows_of, rows_of_mut};
use crate::{
    AdamOps, BlockOps, BlockWeights, ConvOps, Convolution, Linalg, LossWeights, Moments, Split,
    SplitOps, SplitStep,
};

/// Weights that one thread updates at a time.
const ADAM_TASK: usize = 1 << 14;

/// A block's weights, as slices.
struct PackedBlock<B: Host> {
    filters: Packed<B>,
    bias: Packed<B>,
    mix: Packed<B>,
}

impl<B: Host> PackedBlock<B> {
    fn of(weights: &BlockWeights<B>) -> Self {
        Self {
            filters: Packed::of(&weights.filters),
            bias: Packed::of(&weights.bias),
            mix: Packed::of(&weights.mix),
        }
    }

    fn block(&self) -> Block<'_> {
        Block { filters: self.filters.matrix(), bias: &self.bias, mix: self.mix.matrix() }
    }
}

/// Each tensor's values, and how many belong to one of the `images`.
fn per_image<B: Host>(planes: &[Packed<B>], images: usize) -> Vec<(&[f32], usize)> {
    planes.iter().map(|values| (&**values, values.len() / images)).collect()
}

impl<B: Host> Linalg for B {
    const ON_HOST: bool = true;

    fn product(left: Tensor<B, 2>, right: Tensor<B, 2>) -> Tensor<B, 2> {
        let values = linalg::product(Packed::of(&left).matrix(), Packed::of(&right).matrix());
        tensor(values, [left.dims()[0], right.dims()[1]])
    }

    fn product_transposed(left: Tensor<B, 2>, right: Tensor<B, 2>) -> Tensor<B, 2> {
        let values =
            linalg::product(Packed::of(&left).matrix(), Packed::of(&right).matrix().transpose());
        tensor(values, [left.dims()[0], right.dims()[0]])
    }

    fn product_add(sum: Tensor<B, 2>, left: Tensor<B, 2>, right: Tensor<B, 2>) -> Tensor<B, 2> {
        let columns = sum.dims()[1];
        let mut sum = Packed::new(sum);
        let result = rows_of_mut(&mut sum, columns);
        linalg::multiply(
            result,
            Accum::Add,
            Packed::of(&left).matrix(),
            Packed::of(&right).matrix(),
        );
        sum.into_tensor()
    }

    fn product_each(left: Tensor<B, 2>, matrices: Tensor<B, 3>) -> Tensor<B, 3> {
        let ([count, inner, columns], rows) = (matrices.dims(), left.dims()[0]);
        let (factor, matrices) = (Packed::of(&left), Packed::of(&matrices));
        let mut values = vec![0.0; count * rows * columns];
        for (result, matrix) in
            values.chunks_mut(rows * columns).zip(matrices.chunks(inner * columns))
        {
            let (result, matrix) = (rows_of_mut(result, columns), rows_of(matrix, columns));
            linalg::multiply(result, Accum::Replace, factor.matrix(), matrix);
        }
        tensor(values, [count, rows, columns])
    }

    fn row_dots(left: Tensor<B, 2>, right: Tensor<B, 2>) -> Tensor<B, 2> {
        let [rows, columns] = left.dims();
        assert_eq!([rows, columns], right.dims(), "the factors differ in shape");
        let (left, right) = (Packed::of(&left), Packed::of(&right));
        let pairs = left.chunks(columns).zip(right.chunks(columns));
        tensor(pairs.map(|(left, right)| linalg::dot(left, right)).collect(), [rows, 1])
    }
}

impl<B: Host> SplitOps for B {
    fn split_step(
        split: Split<B>,
        mapped: Tensor<B, 3>,
        thresholds: Tensor<B, 2>,
        step: SplitStep,
    ) -> Split<B> {
        let pixels = mapped.dims()[2];
        let mut copy = Packed::new(split.copy);
        let mut anchor = Packed::new(split.anchor);
        split::step(
            &mut copy,
            &mut anchor,
            &Packed::new(mapped),
            &Packed::new(thresholds),
            pixels,
            step,
        );
        Split { copy: copy.into_tensor(), anchor: anchor.into_tensor() }
    }
}

impl<B: Host> ConvOps for B {
    fn convolve(
        layer: Convolution,
        planes: &[Tensor<B, 3>],
        weights: &Tensor<B, 2>,
    ) -> Tensor<B, 3> {
        let [images, _, pixels] = planes[0].dims();
        let lent = Vec::from_iter(planes.iter().map(Packed::of));
        let values =
            Layout::new(layer, pixels).forward(&per_image(&lent, images), &Packed::of(weights));
        tensor(values, [images, weights.dims()[0], pixels])
    }

    fn convolve_backward(
        layer: Convolution,
        planes: &[Tensor<B, 3>],
        weights: &Tensor<B, 2>,
        output: Tensor<B, 3>,
        gradient: Tensor<B, 3>,
    ) -> (Tensor<B, 2>, Vec<Tensor<B, 3>>) {
        let [images, _, pixels] = output.dims();
        let lent = Vec::from_iter(planes.iter().map(Packed::of));
        let (of_weights, of_planes) = Layout::new(layer, pixels).backward(
            &per_image(&lent, images),
            &Packed::of(weights),
            &Packed::of(&output),
            &Packed::of(&gradient),
        );
        let of_planes = of_planes.into_iter().zip(planes);
        (
            tensor(of_weights, weights.dims()),
            of_planes.map(|(values, like)| tensor(values, like.dims())).collect(),
        )
    }
}

impl<B: Host> BlockOps for B {
    fn block_forward(
        patches: Tensor<B, 2>,
        weights: &BlockWeights<B>,
    ) -> (Tensor<B, 2>, Option<Tensor<B, 2>>) {
        let rows = patches.dims()[0];
        let patches = Packed::new(patches);
        let weights = PackedBlock::of(weights);
        let block = weights.block();
        let (output, kept) = match Grid::fit(&block, &patches) {
            Some(grid) => (grid.forward(&block, &patches), None),
            None => block.forward(&patches),
        };
        (
            tensor(output, [rows, block.outputs()]),
            kept.map(|hidden| tensor(hidden, [rows, block.width()])),
        )
    }

    fn block_backward(
        patches: Tensor<B, 2>,
        weights: &BlockWeights<B>,
        kept: Option<Tensor<B, 2>>,
        gradient: Tensor<B, 2>,
        to_patches: bool,
    ) -> (BlockWeights<B>, Option<Tensor<B, 2>>) {
        let shape = patches.dims();
        let patches = Packed::new(patches);
        let kept = kept.map(Packed::new);
        let gradient = Packed::new(gradient);
        let weights = PackedBlock::of(weights);
        let block = weights.block();
        let mut of_patches = to_patches.then(|| vec![0.0; patches.len()]);
        let grid = if to_patches { None } else { Grid::fit(&block, &patches) };
        let found = match grid {
            Some(grid) => grid.backward(&block, &patches, &gradient),
            None => block.backward(&patches, kept.as_deref(), &gradient, of_patches.as_deref_mut()),
        };
        let gradients = BlockWeights {
            filters: tensor(found.filters, [block.inputs(), block.width()]),
            bias: tensor(found.bias, [1, block.width()]),
            mix: tensor(found.mix, [block.width(), block.outputs()]),
        };
        (gradients, of_patches.map(|values| tensor(values, shape)))
    }

    fn mixed_loss_and_gradient(
        output: Tensor<B, 2>,
        target: Tensor<B, 2>,
        weights: LossWeights,
    ) -> (Tensor<B, 1>, Tensor<B, 2>) {
        assert_eq!(output.dims(), target.dims(), "the output and the target differ in shape");
        let mut values = Packed::new(output);
        let loss = loss::mixed_loss(&mut values, &Packed::new(target), weights);
        (tensor(vec![loss], [1]), values.into_tensor())
    }
}

impl<B: Host> AdamOps for B {
    fn adam(
        weights: Tensor<B, 2>,
        gradient: Tensor<B, 2>,
        moments: Moments<B>,
        step: AdamStep,
    ) -> (Tensor<B, 2>, Moments<B>) {
        let mut weights = Packed::new(weights);
        let mut first = Packed::new(moments.first);
        let mut second = Packed::new(moments.second);
        update_in_tasks(&mut weights, &Packed::new(gradient), &mut first, &mut second, step);
        (
            weights.into_tensor(),
            Moments { first: first.into_tensor(), second: second.into_tensor() },
        )
    }
}

fn update_in_tasks(
    weights: &mut [f32],
    gradient: &[f32],
    first: &mut [f32],
    second: &mut [f32],
    step: AdamStep,
) {
    if weights.len() <= ADAM_TASK {
        return adam::update(weights, gradient, first, second, step);
    }
    let [weights, first, second] = [weights, first, second].map(|it| it.par_chunks_mut(ADAM_TASK));
    (weights, gradient.par_chunks(ADAM_TASK), first, second).into_par_iter().for_each(
        |(weights, gradient, first, second)| adam::update(weights, gradient, first, second, step),
    );
}
