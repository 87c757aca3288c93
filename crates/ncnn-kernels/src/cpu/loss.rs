//! The loss and its gradient, in one pass.

use rayon::prelude::*;

use crate::simd::Vector;
use crate::{LossWeights, dispatch, vector_loop};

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
