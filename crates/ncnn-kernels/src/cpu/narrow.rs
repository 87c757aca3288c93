//! A block with few values in and out, whose sigmoids cost more to store than to compute.
//!
//! Patches lie side by side in vectors, and each filter visits a tile of them in turn. The sigmoids
//! never leave the registers, and the backward pass computes them again.

use rayon::prelude::*;

use super::weights::{Block, Gradients, add};
use crate::dispatch;
use crate::neurons::Unit;
use crate::neurons::tile::{Strip, Tile, accumulate, add_scaled, lane_sums};
use crate::simd::Vector;

/// Patches in each of an even number of parallel tasks, which is at most 1,024 and a whole number of
/// tiles. It follows from the `rows` alone, so that sums do not depend on the number of threads.
fn task_rows(rows: usize) -> usize {
    rows.div_ceil(2 * rows.div_ceil(2048).max(1)).next_multiple_of(64).max(256)
}

/// The weights, with a row for each filter.
pub struct Narrow {
    inputs: usize,
    outputs: usize,
    /// The taps, and then the bias.
    filters: Vec<f32>,
    mix: Vec<f32>,
}

impl Narrow {
    pub fn new(block: &Block) -> Self {
        let filter = |at: usize| block.filters.col(at).iter().copied().chain([block.bias[at]]);
        Self {
            inputs: block.inputs(),
            outputs: block.outputs(),
            filters: (0..block.width()).flat_map(filter).collect(),
            mix: block.mix.row_iter().flat_map(|row| row.iter().copied()).collect(),
        }
    }

    pub fn forward(&self, patches: &[f32]) -> Vec<f32> {
        let Self { inputs, outputs, .. } = *self;
        let mut output = vec![0.0; patches.len() / inputs * outputs];
        let task = task_rows(patches.len() / inputs);
        let tasks = patches.par_chunks(task * inputs).zip(output.par_chunks_mut(task * outputs));
        tasks.for_each(|(patches, output)| {
            dispatch!(|simd| {
                let (mut tile, mut sums) =
                    (Tile::with_ones(simd, inputs), Tile::new(simd, outputs));
                for rows in tile.cover(0..patches.len() / inputs) {
                    tile.fill_from_rows(&patches[rows.start * inputs..rows.end * inputs], inputs);
                    tile.for_each_neuron(
                        Unit::Sigmoid,
                        &self.filters,
                        #[inline(always)]
                        |filter, hidden, _| {
                            let mix = &self.mix[filter * outputs..][..outputs];
                            for (sum, &weight) in sums.features.iter_mut().zip(mix) {
                                add_scaled(simd, sum, &hidden, weight);
                            }
                        },
                    );
                    sums.drain_to_rows(&mut output[rows.start * outputs..rows.end * outputs]);
                }
            });
        });
        output
    }

    pub fn backward(
        &self,
        patches: &[f32],
        gradient: &[f32],
        of_patches: Option<&mut [f32]>,
    ) -> Gradients {
        let Self { inputs, outputs, .. } = *self;
        let task = task_rows(patches.len() / inputs);
        let mut pieces = of_patches.map(|values| values.chunks_mut(task * inputs));
        let tasks: Vec<_> = (patches.chunks(task * inputs).zip(gradient.chunks(task * outputs)))
            .map(|rows| (rows, pieces.as_mut().and_then(Iterator::next)))
            .collect();
        let sums = tasks.into_par_iter().map(|(rows, of_patches)| self.task(rows, of_patches));
        let mut total = vec![0.0; self.filters.len() + self.mix.len()];
        sums.collect::<Vec<_>>().iter().for_each(|part| add(&mut total, part));

        let line = inputs + 1 + outputs;
        let column = |at: usize| total.iter().skip(at).step_by(line).copied();
        Gradients {
            filters: (0..inputs).flat_map(column).collect(),
            bias: column(inputs).collect(),
            mix: total.chunks(line).flat_map(|sums| &sums[inputs + 1..]).copied().collect(),
        }
    }

    /// For each filter, the gradients of its taps, its bias and its mix.
    fn task(
        &self,
        (patches, gradient): (&[f32], &[f32]),
        mut of_patches: Option<&mut [f32]>,
    ) -> Vec<f32> {
        let Self { inputs, outputs, .. } = *self;
        dispatch!(|simd| {
            let zero = Vector::splat(simd, 0.0);
            let (mut tile, mut of_outputs) =
                (Tile::with_ones(simd, inputs), Tile::new(simd, outputs));
            let mut of_inputs = Tile::new(simd, if of_patches.is_some() { inputs } else { 0 });
            let mut sums = vec![zero; self.filters.len() + self.mix.len()];
            for rows in tile.cover(0..patches.len() / inputs) {
                let own = rows.start * inputs..rows.end * inputs;
                tile.fill_from_rows(&patches[own.clone()], inputs);
                // The padding's gradient is zero, so it adds nothing.
                of_outputs
                    .fill_from_rows(&gradient[rows.start * outputs..rows.end * outputs], outputs);
                tile.for_each_neuron(
                    Unit::Sigmoid,
                    &self.filters,
                    #[inline(always)]
                    |filter, hidden, slope| {
                        let line = &mut sums[filter * (inputs + 1 + outputs)..];
                        let (of_taps, of_mix) = line.split_at_mut(inputs + 1);
                        let mix = &self.mix[filter * outputs..][..outputs];
                        let mut inner: Strip<_> = [zero; _];
                        for ((sum, of_output), &weight) in
                            of_mix.iter_mut().zip(&of_outputs.features).zip(mix)
                        {
                            accumulate(sum, &hidden, of_output);
                            add_scaled(simd, &mut inner, of_output, weight);
                        }
                        for (inner, slope) in inner.iter_mut().zip(slope) {
                            *inner = *inner * slope;
                        }
                        for (sum, feature) in of_taps.iter_mut().zip(&tile.features) {
                            accumulate(sum, &inner, feature);
                        }
                        let taps = &self.filters[filter * (inputs + 1)..];
                        for (of_input, &tap) in of_inputs.features.iter_mut().zip(taps) {
                            add_scaled(simd, of_input, &inner, tap);
                        }
                    },
                );
                if let Some(of_patches) = &mut of_patches {
                    of_inputs.drain_to_rows(&mut of_patches[own]);
                }
            }
            lane_sums(&sums)
        })
    }
}
