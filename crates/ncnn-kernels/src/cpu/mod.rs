//! The tuned operations of both CPU backends. This file only turns tensors into slices and back,
//! so that the loops are compiled once.

mod block;
mod host;
mod interpolate;
mod training;

use burn::Tensor;

use crate::{AdamWStep, BlockWeights, Kernels, LossWeights, Moments, linalg, to_tensor, to_vec};
use block::Block;
pub(crate) use host::{Host, Lent};
use interpolate::Grid;

fn lend<B: Host>(weights: &BlockWeights<B>) -> [Lent<B>; 3] {
    [&weights.filters, &weights.bias, &weights.mix].map(Lent::new)
}

impl<B: Host> Kernels for B {
    fn product(left: Tensor<B, 2>, right: Tensor<B, 2>) -> Tensor<B, 2> {
        let values = linalg::product(Lent::new(&left).matrix(), Lent::new(&right).matrix());
        to_tensor(values, [left.dims()[0], right.dims()[1]], &left.device())
    }

    fn block(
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

    fn mixed_loss(
        output: Tensor<B, 2>,
        target: Tensor<B, 2>,
        weights: LossWeights,
    ) -> (Tensor<B, 1>, Tensor<B, 2>) {
        let (shape, device) = (output.dims(), output.device());
        assert_eq!(shape, target.dims(), "the output and the target differ in shape");
        let mut values = to_vec(output);
        let loss = training::mixed_loss(&mut values, &Lent::new(&target), weights);
        (to_tensor(vec![loss], [1], &device), to_tensor(values, shape, &device))
    }

    fn adamw(
        weights: Tensor<B, 2>,
        gradient: Tensor<B, 2>,
        moments: Moments<B>,
        step: AdamWStep,
    ) -> (Tensor<B, 2>, Moments<B>) {
        let (shape, device) = (weights.dims(), weights.device());
        let mut state = [weights, moments.first, moments.second].map(to_vec);
        training::adamw(&mut state, &Lent::new(&gradient), step);
        let [weights, first, second] = state.map(|values| to_tensor(values, shape, &device));
        (weights, Moments { first, second })
    }
}
