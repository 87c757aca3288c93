//! A sparse matrix and its products.

use rayon::prelude::*;

use crate::transform::passes::PIECE;

/// A matrix in compressed sparse rows, as SciPy's `csr_array` holds it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SparseMatrix {
    /// Where each row's entries start, and where the last one's end.
    pub offsets: Vec<usize>,
    /// Each entry's column. They rise within a row.
    pub indices: Vec<u32>,
    /// Each entry's value.
    pub values: Vec<f32>,
}

impl SparseMatrix {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.offsets.len().saturating_sub(1)
    }

    /// One row's columns and values.
    pub fn row(&self, index: usize) -> (&[u32], &[f32]) {
        let range = self.offsets[index]..self.offsets[index + 1];
        (&self.indices[range.clone()], &self.values[range])
    }

    /// One row's dot product with `vector`.
    pub(crate) fn dot(&self, index: usize, vector: &[f32]) -> f32 {
        let (indices, values) = self.row(index);
        let ((fours, last_indices), (weights, last_values)) =
            (indices.as_chunks::<4>(), values.as_chunks::<4>());
        let mut sums = [0.0; 4];
        for (four, weights) in fours.iter().zip(weights) {
            (0..4).for_each(|at| sums[at] += weights[at] * vector[four[at] as usize]);
        }
        let last =
            last_indices.iter().zip(last_values).map(|(&at, value)| value * vector[at as usize]);
        last.chain(sums).sum()
    }

    /// The product with each of `vectors`, which have that many `columns`.
    pub(super) fn times(&self, vectors: &[f32], columns: usize) -> Vec<f32> {
        let rows = self.rows();
        let piece = (2 * PIECE * rows).div_ceil(self.values.len());
        let mut products = vec![0.0; vectors.len() / columns * rows];
        products.par_chunks_mut(rows).zip(vectors.par_chunks(columns)).for_each(|(out, vector)| {
            out.par_chunks_mut(piece).enumerate().for_each(|(index, out)| {
                (index * piece..).zip(out).for_each(|(row, out)| *out = self.dot(row, vector));
            });
        });
        products
    }

    pub(super) fn transposed(&self, columns: usize) -> Self {
        let mut offsets = vec![0; columns + 1];
        self.indices.iter().for_each(|&column| offsets[column as usize + 1] += 1);
        (0..columns).for_each(|column| offsets[column + 1] += offsets[column]);
        let mut next = offsets.clone();
        let (mut indices, mut values) = (vec![0; self.values.len()], vec![0.0; self.values.len()]);
        for row in 0..self.rows() {
            let (own_columns, own_values) = self.row(row);
            for (&column, &value) in own_columns.iter().zip(own_values) {
                let at = &mut next[column as usize];
                (indices[*at], values[*at]) = (row as u32, value);
                *at += 1;
            }
        }
        Self { offsets, indices, values }
    }

    pub(super) fn is_well_formed(&self, columns: usize) -> bool {
        let Self { offsets, indices, values } = self;
        let has_rising_columns = |row| {
            let (indices, _) = self.row(row);
            indices.is_sorted_by(|a, b| a < b)
                && indices.last().is_none_or(|&it| (it as usize) < columns)
        };
        (1..=u32::MAX as usize).contains(&self.rows())
            && offsets.is_sorted()
            && [offsets[0], offsets[self.rows()], indices.len()] == [0, values.len(), values.len()]
            && (0..self.rows()).all(has_rising_columns)
    }
}
