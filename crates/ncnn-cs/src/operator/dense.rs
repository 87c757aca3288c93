//! An operator that is a matrix in memory.

use std::borrow::Cow;

use ncnn_kernels::linalg::{product, rows_of};
use ncnn_kernels::thin;

use super::interface::{Operator, Structure};
use crate::error::{require, require_count, require_scale};
use crate::{Error, Shape};

const MOST_MEASUREMENTS: usize = 65_536;
/// 17 GB of matrix.
const MOST_ENTRIES: usize = 1 << 32;
/// The largest matrix that is made of an operator which has none: 134 MB.
const MOST_DERIVED_ENTRIES: usize = 1 << 25;
/// Rows that are derived at a time.
const DERIVED_ROWS: usize = 64;

pub(crate) struct Matrix {
    /// Row-major `[measurements, pixels]`.
    pub(crate) entries: Vec<f32>,
    shape: Shape,
}

impl Matrix {
    pub(crate) fn new(entries: Vec<f32>, shape: Shape) -> Result<Self, Error> {
        Self::check_size(1, shape)?;
        Self::check_size(entries.len().div_ceil(shape.pixels()), shape)?;
        require_scale(&entries, shape.pixels())?;
        Ok(Self { entries, shape })
    }

    /// Whether a product with so many images takes less time than repacking the matrix for it would.
    fn is_thin(&self, images: usize) -> bool {
        images <= 64 && self.entries.len() >= 1 << 22
    }

    pub(crate) fn check_size(measurements: usize, shape: Shape) -> Result<(), Error> {
        require_count("measurements", measurements, MOST_MEASUREMENTS)?;
        shape.check()?;
        let entries = measurements * shape.pixels();
        let problem = format_args!(
            "and the image size give a matrix of {:.0} GB; the limit is 17 GB",
            entries as f64 * 4e-9
        );
        require(entries <= MOST_ENTRIES, "measurements", problem)
    }
}

impl Operator for Matrix {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn measurements(&self) -> usize {
        self.entries.len() / self.shape.pixels()
    }

    fn apply(&self, images: &[f32]) -> Vec<f32> {
        let pixels = self.shape.pixels();
        if self.is_thin(images.len() / pixels) {
            return thin::times_transposed(images, &self.entries, pixels);
        }
        product(rows_of(images, pixels), rows_of(&self.entries, pixels).transpose())
    }

    fn adjoint(&self, readings: &[f32]) -> Vec<f32> {
        if self.is_thin(readings.len() / self.measurements()) {
            return thin::times(readings, &self.entries, self.shape.pixels());
        }
        product(rows_of(readings, self.measurements()), rows_of(&self.entries, self.shape.pixels()))
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Dense(&self.entries)
    }
}

/// Whether an operator of these sizes is small enough to be made into a matrix.
pub(crate) fn is_derivable(measurements: usize, shape: Shape) -> bool {
    measurements.saturating_mul(shape.pixels().max(measurements)) <= MOST_DERIVED_ENTRIES
}

/// These rows of the operator's matrix.
pub(crate) fn rows_at(operator: &dyn Operator, range: std::ops::Range<usize>) -> Vec<f32> {
    let measurements = operator.measurements();
    let mut impulses = vec![0.0; range.len() * measurements];
    impulses.chunks_mut(measurements).zip(range).for_each(|(row, at)| row[at] = 1.0);
    operator.adjoint(&impulses)
}

/// The operator's row-major matrix, whatever its size.
pub(crate) fn matrix_of(operator: &dyn Operator) -> Cow<'_, [f32]> {
    if let Structure::Dense(entries) = operator.structure() {
        return entries.into();
    }
    let measurements = operator.measurements();
    let mut entries = Vec::with_capacity(measurements * operator.shape().pixels());
    for first in (0..measurements).step_by(DERIVED_ROWS) {
        entries.extend(rows_at(operator, first..measurements.min(first + DERIVED_ROWS)));
    }
    entries.into()
}

/// The operator's matrix, or the refusal of the `method` that needs it.
pub(crate) fn require_matrix<'a>(
    operator: &'a dyn Operator,
    method: &str,
) -> Result<Cow<'a, [f32]>, Error> {
    let (measurements, shape) = (operator.measurements(), operator.shape());
    if matches!(operator.structure(), Structure::Dense(_)) || is_derivable(measurements, shape) {
        return Ok(matrix_of(operator));
    }
    Err(Error::Unusable(format!(
        "{method} needs the rows of a dense matrix, and {measurements} readings of {shape} pixels are too many to make one\n  \
         help: `tv`, `lasso`, `art`, `linear` and `unrolled` need none"
    )))
}
