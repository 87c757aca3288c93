//! The traits' methods on a CPU. This file only turns tensors into slices and back, so that the
//! loops are compiled once.

use burn::Tensor;
use faer::Accum;
use rayon::prelude::*;

use super::convolution::Layout;
use super::host::{Host, Lent};
use super::interpolate::Grid;
use super::weights::Block;
use super::{loss, split};
use crate::adam::{self, AdamStep};
use crate::linalg::{self, rows_of, rows_of_mut};
use crate::{
    AdamOps, BlockOps, BlockWeights, ConvOps, Convolution, Linalg, LossWeights, Moments, Split,
    SplitOps, SplitStep, to_tensor, to_vec,
};

/// Weights that one thread updates at a time.
const ADAM_TASK: usize = 1 << 14;

fn lend<B: Host>(weights: &BlockWeights<B>) -> [Lent<B>; 3] {
    [&weights.filters, &weights.bias, &weights.mix].map(Lent::new)
}

/// Each tensor's values, and how many belong to one of the `images`.
fn per_image<B: Host>(planes: &[Lent<B>], images: usize) -> Vec<(&[f32], usize)> {
    planes.iter().map(|values| (&**values, values.len() / images)).collect()
}

impl<B: Host> Linalg for B {
    const ON_HOST: bool = true;

    fn product(left: Tensor<B, 2>, right: Tensor<B, 2>) -> Tensor<B, 2> {
        let values = linalg::product(Lent::new(&left).matrix(), Lent::new(&right).matrix());
        to_tensor(values, [left.dims()[0], right.dims()[1]], &left.device())
    }

    fn product_transposed(left: Tensor<B, 2>, right: Tensor<B, 2>) -> Tensor<B, 2> {
        let values =
            linalg::product(Lent::new(&left).matrix(), Lent::new(&right).matrix().transpose());
        to_tensor(values, [left.dims()[0], right.dims()[0]], &left.device())
    }

    fn product_add(sum: Tensor<B, 2>, left: Tensor<B, 2>, right: Tensor<B, 2>) -> Tensor<B, 2> {
        let (shape, mut values) = (sum.dims(), to_vec(sum));
        let result = rows_of_mut(&mut values, shape[1]);
        linalg::multiply(result, Accum::Add, Lent::new(&left).matrix(), Lent::new(&right).matrix());
        to_tensor(values, shape, &left.device())
    }

    fn product_each(left: Tensor<B, 2>, matrices: Tensor<B, 3>) -> Tensor<B, 3> {
        let ([count, inner, columns], rows) = (matrices.dims(), left.dims()[0]);
        let (factor, matrices) = (Lent::new(&left), Lent::new(&matrices));
        let mut values = vec![0.0; count * rows * columns];
        for (result, matrix) in
            values.chunks_mut(rows * columns).zip(matrices.chunks(inner * columns))
        {
            let (result, matrix) = (rows_of_mut(result, columns), rows_of(matrix, columns));
            linalg::multiply(result, Accum::Replace, factor.matrix(), matrix);
        }
        to_tensor(values, [count, rows, columns], &left.device())
    }

    fn row_dots(left: Tensor<B, 2>, right: Tensor<B, 2>) -> Tensor<B, 2> {
        let ([rows, columns], device) = (left.dims(), left.device());
        assert_eq!([rows, columns], right.dims(), "the factors differ in shape");
        let (left, right) = (Lent::new(&left), Lent::new(&right));
        let pairs = left.chunks(columns).zip(right.chunks(columns));
        to_tensor(pairs.map(|(left, right)| linalg::dot(left, right)).collect(), [rows, 1], &device)
    }
}

impl<B: Host> SplitOps for B {
    fn split_step(
        split: Split<B>,
        mapped: Tensor<B, 3>,
        thresholds: Tensor<B, 2>,
        step: SplitStep,
    ) -> Split<B> {
        let (shape, device) = (mapped.dims(), mapped.device());
        let mut state = [split.copy, split.anchor].map(to_vec);
        split::step(&mut state, &Lent::new(&mapped), &Lent::new(&thresholds), shape[2], step);
        let [copy, anchor] = state.map(|values| to_tensor(values, shape, &device));
        Split { copy, anchor }
    }
}

impl<B: Host> ConvOps for B {
    fn convolve(
        layer: Convolution,
        planes: &[Tensor<B, 3>],
        weights: &Tensor<B, 2>,
    ) -> Tensor<B, 3> {
        let ([images, _, pixels], lent) =
            (planes[0].dims(), Vec::from_iter(planes.iter().map(Lent::new)));
        let values =
            Layout::new(layer, pixels).forward(&per_image(&lent, images), &Lent::new(weights));
        to_tensor(values, [images, weights.dims()[0], pixels], &weights.device())
    }

    fn convolve_backward(
        layer: Convolution,
        planes: &[Tensor<B, 3>],
        weights: &Tensor<B, 2>,
        output: Tensor<B, 3>,
        gradient: Tensor<B, 3>,
    ) -> (Tensor<B, 2>, Vec<Tensor<B, 3>>) {
        let ([images, _, pixels], device) = (output.dims(), output.device());
        let lent = Vec::from_iter(planes.iter().map(Lent::new));
        let (of_weights, of_planes) = Layout::new(layer, pixels).backward(
            &per_image(&lent, images),
            &Lent::new(weights),
            &Lent::new(&output),
            &Lent::new(&gradient),
        );
        let of_planes = of_planes.into_iter().zip(planes);
        (
            to_tensor(of_weights, weights.dims(), &device),
            of_planes.map(|(values, like)| to_tensor(values, like.dims(), &device)).collect(),
        )
    }
}

impl<B: Host> BlockOps for B {
    fn block_forward(
        patches: Tensor<B, 2>,
        weights: &BlockWeights<B>,
    ) -> (Tensor<B, 2>, Option<Tensor<B, 2>>) {
        let (rows, device) = (patches.dims()[0], patches.device());
        let ([filters, bias, mix], patches) = (lend(weights), Lent::new(&patches));
        let block = Block { filters: filters.matrix(), bias: &bias, mix: mix.matrix() };
        let (output, kept) = match Grid::fit(&block, &patches) {
            Some(grid) => (grid.forward(&block, &patches), None),
            None => block.forward(&patches),
        };
        (
            to_tensor(output, [rows, block.outputs()], &device),
            kept.map(|hidden| to_tensor(hidden, [rows, block.width()], &device)),
        )
    }

    fn block_backward(
        patches: Tensor<B, 2>,
        weights: &BlockWeights<B>,
        kept: Option<Tensor<B, 2>>,
        gradient: Tensor<B, 2>,
        to_patches: bool,
    ) -> (BlockWeights<B>, Option<Tensor<B, 2>>) {
        let (shape, device) = (patches.dims(), patches.device());
        let ([filters, bias, mix], patches) = (lend(weights), Lent::new(&patches));
        let (kept, gradient) = (kept.as_ref().map(Lent::new), Lent::new(&gradient));
        let block = Block { filters: filters.matrix(), bias: &bias, mix: mix.matrix() };
        let mut of_patches = to_patches.then(|| vec![0.0; patches.len()]);
        let grid = if to_patches { None } else { Grid::fit(&block, &patches) };
        let found = match grid {
            Some(grid) => grid.backward(&block, &patches, &gradient),
            None => block.backward(&patches, kept.as_deref(), &gradient, of_patches.as_deref_mut()),
        };
        let gradients = BlockWeights {
            filters: to_tensor(found.filters, weights.filters.dims(), &device),
            bias: to_tensor(found.bias, weights.bias.dims(), &device),
            mix: to_tensor(found.mix, weights.mix.dims(), &device),
        };
        (gradients, of_patches.map(|values| to_tensor(values, shape, &device)))
    }

    fn mixed_loss_and_gradient(
        output: Tensor<B, 2>,
        target: Tensor<B, 2>,
        weights: LossWeights,
    ) -> (Tensor<B, 1>, Tensor<B, 2>) {
        let (shape, device) = (output.dims(), output.device());
        assert_eq!(shape, target.dims(), "the output and the target differ in shape");
        let mut values = to_vec(output);
        let loss = loss::mixed_loss(&mut values, &Lent::new(&target), weights);
        (to_tensor(vec![loss], [1], &device), to_tensor(values, shape, &device))
    }
}

impl<B: Host> AdamOps for B {
    fn adam(
        weights: Tensor<B, 2>,
        gradient: Tensor<B, 2>,
        moments: Moments<B>,
        step: AdamStep,
    ) -> (Tensor<B, 2>, Moments<B>) {
        let (shape, device) = (weights.dims(), weights.device());
        let mut state = [weights, moments.first, moments.second].map(to_vec);
        update_in_tasks(&mut state, &Lent::new(&gradient), step);
        let [weights, first, second] = state.map(|values| to_tensor(values, shape, &device));
        (weights, Moments { first, second })
    }
}

fn update_in_tasks([weights, first, second]: &mut [Vec<f32>; 3], gradient: &[f32], step: AdamStep) {
    let [weights, first, second] = [weights, first, second].map(|it| it.par_chunks_mut(ADAM_TASK));
    (weights, gradient.par_chunks(ADAM_TASK), first, second).into_par_iter().for_each(
        |(weights, gradient, first, second)| adam::update(weights, gradient, first, second, step),
    );
}
