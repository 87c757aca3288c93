//! An operator that is a sparse matrix, as a CT scanner's is.

use std::sync::OnceLock;

use super::interface::{Operator, Structure};
use super::sparse_matrix::SparseMatrix;
use crate::error::require_scale;
use crate::{Error, Shape};

pub(crate) struct Sparse {
    pub(super) matrix: SparseMatrix,
    shape: Shape,
    /// With it, threads share the adjoint as they share the product.
    transpose: OnceLock<SparseMatrix>,
}

impl Sparse {
    pub(crate) fn new(matrix: SparseMatrix, shape: Shape) -> Result<Self, Error> {
        shape.check()?;
        if !matrix.is_well_formed(shape.pixels()) {
            return Err(Error::Unusable(format!(
                "the sparse matrix must have rows, whose offsets cover its entries and whose columns rise and are below {}",
                shape.pixels()
            )));
        }
        require_scale(&matrix.values, 1)?;
        Ok(Self { matrix, shape, transpose: OnceLock::new() })
    }
}

impl Operator for Sparse {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn measurements(&self) -> usize {
        self.matrix.rows()
    }

    fn apply(&self, images: &[f32]) -> Vec<f32> {
        self.matrix.times(images, self.shape.pixels())
    }

    fn adjoint(&self, readings: &[f32]) -> Vec<f32> {
        let transpose = self.transpose.get_or_init(|| self.matrix.transposed(self.shape.pixels()));
        transpose.times(readings, self.measurements())
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Sparse(&self.matrix)
    }
}
