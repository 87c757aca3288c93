//! A block evaluated directly: matrix products around one fused pass over the sigmoids.
//!
//! With few values in and out, the sigmoids cost more to store than to compute. They are then made
//! one cache-sized tile of rows at a time, and made again for the backward pass.

use faer::{Accum, MatRef};
use rayon::prelude::*;

use crate::linalg::{multiply, rows_of, rows_of_mut};
use crate::{dispatch, vector_loop};

/// Blocks with at most this many values in and out together work in tiles.
const NARROW: usize = 48;
/// Sigmoids in a tile.
const TILE: usize = 1 << 14;
/// Tiles in one parallel task. It is fixed, so that sums do not depend on the number of threads.
const TASK: usize = 32;

pub struct Block<'a> {
    pub filters: MatRef<'a, f32>,
    pub bias: &'a [f32],
    pub mix: MatRef<'a, f32>,
}

pub struct Gradients {
    pub filters: Vec<f32>,
    pub bias: Vec<f32>,
    pub mix: Vec<f32>,
}

impl Block<'_> {
    pub fn inputs(&self) -> usize {
        self.filters.nrows()
    }

    pub fn width(&self) -> usize {
        self.bias.len()
    }

    pub fn outputs(&self) -> usize {
        self.mix.ncols()
    }

    fn tile_rows(&self) -> usize {
        (TILE / self.width()).max(16)
    }

    /// The output, and the sigmoids if they are worth keeping.
    pub fn forward(&self, patches: &[f32]) -> (Vec<f32>, Option<Vec<f32>>) {
        let (inputs, outputs) = (self.inputs(), self.outputs());
        let mut output = vec![0.0; patches.len() / inputs * outputs];
        let evaluate = |hidden: &mut Vec<f32>, (patches, output): (&[f32], &mut [f32])| {
            self.sigmoids(patches, hidden);
            multiply(
                rows_of_mut(output, outputs),
                Accum::Replace,
                rows_of(hidden, self.width()),
                self.mix,
            );
        };
        if inputs + outputs > NARROW {
            let mut hidden = Vec::new();
            evaluate(&mut hidden, (patches, &mut output));
            return (output, Some(hidden));
        }
        let rows = self.tile_rows();
        let tiles = patches.par_chunks(rows * inputs).zip(output.par_chunks_mut(rows * outputs));
        tiles.with_min_len(4).for_each_init(Vec::new, evaluate);
        (output, None)
    }

    pub fn backward(
        &self,
        patches: &[f32],
        kept: Option<&[f32]>,
        gradient: &[f32],
        of_patches: Option<&mut [f32]>,
    ) -> Gradients {
        if let Some(hidden) = kept {
            return self.backward_rows(
                patches,
                hidden,
                gradient,
                of_patches,
                &mut Vec::new(),
                None,
            );
        }
        let (inputs, outputs) =
            (self.inputs() * self.tile_rows(), self.outputs() * self.tile_rows());
        let mut pieces = of_patches.map(|values| values.chunks_mut(TASK * inputs));
        let tasks: Vec<_> = (patches.chunks(TASK * inputs).zip(gradient.chunks(TASK * outputs)))
            .map(|task| (task, pieces.as_mut().and_then(Iterator::next)))
            .collect();
        let sums: Vec<Gradients> =
            tasks
                .into_par_iter()
                .filter_map(|((patches, gradient), of_patches)| {
                    let (mut hidden, mut inner) = (Vec::new(), Vec::new());
                    let mut pieces = of_patches.map(|values| values.chunks_mut(inputs));
                    patches.chunks(inputs).zip(gradient.chunks(outputs)).fold(
                        None,
                        |sum, (patches, gradient)| {
                            self.sigmoids(patches, &mut hidden);
                            let of_patches = pieces.as_mut().and_then(Iterator::next);
                            Some(self.backward_rows(
                                patches, &hidden, gradient, of_patches, &mut inner, sum,
                            ))
                        },
                    )
                })
                .collect();
        sums.iter().fold(self.zero_gradients(), |mut total, part| {
            add(&mut total.filters, &part.filters);
            add(&mut total.bias, &part.bias);
            add(&mut total.mix, &part.mix);
            total
        })
    }

    fn zero_gradients(&self) -> Gradients {
        let [filters, bias, mix] =
            [self.inputs(), 1, self.outputs()].map(|each| vec![0.0; each * self.width()]);
        Gradients { filters, bias, mix }
    }

    fn sigmoids(&self, patches: &[f32], hidden: &mut Vec<f32>) {
        let (width, bias) = (self.width(), self.bias);
        let patches = rows_of(patches, self.inputs());
        hidden.resize(patches.nrows() * width, 0.0);
        multiply(rows_of_mut(hidden, width), Accum::Replace, patches, self.filters);
        hidden.par_chunks_mut(self.tile_rows() * width).for_each(|tile| {
            dispatch!(|simd| for row in tile.chunks_exact_mut(width) {
                vector_loop!(simd, width, |lanes| (lanes.load(row) + lanes.load(bias))
                    .sigmoid()
                    .store_at(lanes, row));
            });
        });
    }

    /// The gradients from these rows, added to the `earlier` rows' if there are any.
    fn backward_rows(
        &self,
        patches: &[f32],
        hidden: &[f32],
        gradient: &[f32],
        of_patches: Option<&mut [f32]>,
        inner: &mut Vec<f32>,
        earlier: Option<Gradients>,
    ) -> Gradients {
        let (inputs, width, outputs) = (self.inputs(), self.width(), self.outputs());
        let accumulate = if earlier.is_some() { Accum::Add } else { Accum::Replace };
        let mut sum = earlier.unwrap_or_else(|| self.zero_gradients());
        let gradient = rows_of(gradient, outputs);
        multiply(
            rows_of_mut(&mut sum.mix, outputs),
            accumulate,
            rows_of(hidden, width).transpose(),
            gradient,
        );
        inner.resize(hidden.len(), 0.0);
        multiply(rows_of_mut(inner, width), Accum::Replace, gradient, self.mix.transpose());
        let bias = &mut sum.bias[..];
        dispatch!(|simd| for (inner, hidden) in
            inner.chunks_exact_mut(width).zip(hidden.chunks_exact(width))
        {
            vector_loop!(simd, width, |lanes| {
                let sigmoid = lanes.load(hidden);
                let before = lanes.load(inner) * (sigmoid - sigmoid * sigmoid);
                before.store_at(lanes, inner);
                (lanes.load(bias) + before).store_at(lanes, bias);
            });
        });
        let inner = rows_of(inner, width);
        multiply(
            rows_of_mut(&mut sum.filters, width),
            accumulate,
            rows_of(patches, inputs).transpose(),
            inner,
        );
        if let Some(of_patches) = of_patches {
            multiply(
                rows_of_mut(of_patches, inputs),
                Accum::Replace,
                inner,
                self.filters.transpose(),
            );
        }
        sum
    }
}

pub fn add(total: &mut [f32], part: &[f32]) {
    total.iter_mut().zip(part).for_each(|(total, part)| *total += part);
}
