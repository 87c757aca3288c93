//! The loss and the weight update, each in one pass.

use rayon::prelude::*;

use crate::simd::Vector;
use crate::{AdamWStep, LossWeights, dispatch, vector_loop};

/// Values in one parallel task. It is fixed, so that sums do not depend on the number of threads.
const CHUNK: usize = 1 << 14;

/// Returns the loss, and overwrites `output` with its gradient.
pub fn mixed_loss(output: &mut [f32], target: &[f32], weights: LossWeights) -> f32 {
    let LossWeights { squared, absolute } = weights;
    let count = output.len() as f32;
    let chunks = output.par_chunks_mut(CHUNK).zip(target.par_chunks(CHUNK));
    let sums: Vec<f32> = chunks
        .map(|(output, target)| {
            dispatch!(|simd| {
                let mut sum = Vector::splat(simd, 0.0);
                vector_loop!(simd, output.len(), |lanes| {
                    let error = lanes.load(output) - lanes.load(target);
                    sum = sum + error * error * squared + error.abs() * absolute;
                    let gradient =
                        error * (2.0 * squared / count) + error.sign() * (absolute / count);
                    gradient.store_at(lanes, output);
                });
                sum.sum()
            })
        })
        .collect();
    sums.iter().sum::<f32>() / count
}

/// Updates the weights and their first and second moments.
pub fn adamw([weights, first, second]: &mut [Vec<f32>; 3], gradient: &[f32], step: AdamWStep) {
    let [beta1, beta2] = AdamWStep::BETAS;
    let [weights, first, second] =
        [weights, first, second].map(|values| values.par_chunks_mut(CHUNK));
    (weights, first, second, gradient.par_chunks(CHUNK)).into_par_iter().for_each(
        |(weights, first, second, gradient)| {
            vector_loop!(weights.len(), |lanes| {
                let gradient = lanes.load(gradient);
                let mean = lanes.load(first) * beta1 + gradient * (1.0 - beta1);
                let square = lanes.load(second) * beta2 + gradient * gradient * (1.0 - beta2);
                let scale = (square * step.correction).sqrt() + AdamWStep::EPSILON;
                (lanes.load(weights) * step.keep - mean * step.rate / scale)
                    .store_at(lanes, weights);
                mean.store_at(lanes, first);
                square.store_at(lanes, second);
            });
        },
    );
}
