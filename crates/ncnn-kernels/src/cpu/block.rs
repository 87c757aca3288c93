//! A block evaluated directly: matrix products around one fused pass over the sigmoids.

use faer::Accum;
use rayon::prelude::*;

use super::narrow::Narrow;
use super::weights::{Block, Gradients};
use crate::linalg::{multiply, product, rows_of, rows_of_mut};
use crate::{dispatch, vector_loop};

/// Blocks with at most this many values in and out together are [`Narrow`].
const NARROW: usize = 32;
/// Sigmoids in one parallel task.
const TASK: usize = 1 << 14;

impl Block<'_> {
    /// The output, and the sigmoids if they are worth keeping.
    pub fn forward(&self, patches: &[f32]) -> (Vec<f32>, Option<Vec<f32>>) {
        if self.inputs() + self.outputs() <= NARROW {
            return (Narrow::new(self).forward(patches), None);
        }
        let width = self.width();
        let mut hidden = product(rows_of(patches, self.inputs()), self.filters);
        hidden.par_chunks_mut(TASK.next_multiple_of(width)).for_each(|rows| {
            dispatch!(|simd| for row in rows.chunks_exact_mut(width) {
                vector_loop!(simd, width, |lanes| (lanes.load(row) + lanes.load(self.bias))
                    .sigmoid()
                    .store_at(lanes, row));
            });
        });
        (product(rows_of(&hidden, width), self.mix), Some(hidden))
    }

    pub fn backward(
        &self,
        patches: &[f32],
        kept: Option<&[f32]>,
        gradient: &[f32],
        of_patches: Option<&mut [f32]>,
    ) -> Gradients {
        let Some(hidden) = kept else {
            return Narrow::new(self).backward(patches, gradient, of_patches);
        };
        let (inputs, width) = (self.inputs(), self.width());
        let gradient = rows_of(gradient, self.outputs());
        let (mix, mut inner) = rayon::join(
            || product(rows_of(hidden, width).transpose(), gradient),
            || product(gradient, self.mix.transpose()),
        );
        let mut bias = vec![0.0; width];
        dispatch!(|simd| for (inner, hidden) in
            inner.chunks_exact_mut(width).zip(hidden.chunks_exact(width))
        {
            vector_loop!(simd, width, |lanes| {
                let sigmoid = lanes.load(hidden);
                let before = lanes.load(inner) * (sigmoid - sigmoid * sigmoid);
                before.store_at(lanes, inner);
                (lanes.load(&bias) + before).store_at(lanes, &mut bias);
            });
        });
        let inner = rows_of(&inner, width);
        let to_patches = |values| {
            multiply(rows_of_mut(values, inputs), Accum::Replace, inner, self.filters.transpose());
        };
        let (filters, _) = rayon::join(
            || product(rows_of(patches, inputs).transpose(), inner),
            || of_patches.map(to_patches),
        );
        Gradients { filters, bias, mix }
    }
}
