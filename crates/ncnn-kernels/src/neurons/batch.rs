//! The forward and backward pass of a whole layer on a small batch of rows, on one thread.

use faer::Accum;

use super::Unit;
use crate::linalg::{dot, multiply, rows_of, rows_of_mut};
use crate::simd::{Simd, Vector};
use crate::{dispatch, vector_loop};

/// `Σ mix · unit(weights · row)`, where the first neuron is linear. It keeps its buffers from batch
/// to batch. `weights` is `[neurons, width]` and `rows` is `[count, width]`.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// Both are `[neurons, count]`.
    values: Vec<f32>,
    slopes: Vec<f32>,
}

impl Batch {
    /// Writes each row's output.
    pub fn forward(
        &mut self,
        unit: Unit,
        weights: &[f32],
        mix: &[f32],
        rows: &[f32],
        outputs: &mut [f32],
    ) {
        let (count, width) = (outputs.len(), weights.len() / mix.len());
        self.values.resize(mix.len() * count, 0.0);
        self.slopes.resize(mix.len() * count, 0.0);
        let sums = rows_of_mut(&mut self.values, count);
        multiply(sums, Accum::Replace, rows_of(weights, width), rows_of(rows, width).transpose());
        outputs.fill(0.0);
        dispatch!(|simd| {
            let neurons = self.values.chunks_mut(count).zip(self.slopes.chunks_mut(count));
            for (index, ((values, slopes), &weight)) in neurons.zip(mix).enumerate() {
                // Matching outside the loop lets the processor overlap its turns.
                match if index == 0 { Unit::Identity } else { unit } {
                    Unit::Identity => {
                        activate(simd, Unit::Identity, values, slopes, weight, outputs)
                    }
                    Unit::Sigmoid => activate(simd, Unit::Sigmoid, values, slopes, weight, outputs),
                    Unit::Exp => activate(simd, Unit::Exp, values, slopes, weight, outputs),
                    Unit::Silu => activate(simd, Unit::Silu, values, slopes, weight, outputs),
                }
            }
        });
    }

    /// Writes the gradients of `Σ errors · outputs`, for the rows of the last [`forward`](Self::forward).
    pub fn backward(
        &mut self,
        mix: &[f32],
        rows: &[f32],
        errors: &[f32],
        of_weights: &mut [f32],
        of_mix: &mut [f32],
    ) {
        let (count, width) = (errors.len(), of_weights.len() / mix.len());
        for (of_mix, values) in of_mix.iter_mut().zip(self.values.chunks(count)) {
            *of_mix = dot(values, errors);
        }
        dispatch!(|simd| for (slopes, &weight) in self.slopes.chunks_mut(count).zip(mix) {
            vector_loop!(simd, count, |lanes| (lanes.load(slopes) * lanes.load(errors) * weight)
                .store_at(lanes, slopes));
        });
        multiply(
            rows_of_mut(of_weights, width),
            Accum::Replace,
            rows_of(&self.slopes, count),
            rows_of(rows, width),
        );
    }
}

#[inline(always)]
fn activate<S: Simd>(
    simd: S,
    unit: Unit,
    values: &mut [f32],
    slopes: &mut [f32],
    weight: f32,
    outputs: &mut [f32],
) {
    vector_loop!(simd, outputs.len(), |lanes| {
        let ([value], [slope]) = unit.at(simd, [lanes.load(values)]);
        value.store_at(lanes, values);
        slope.store_at(lanes, slopes);
        value.mul_add(Vector::splat(simd, weight), lanes.load(outputs)).store_at(lanes, outputs);
    });
}
