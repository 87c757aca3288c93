//! Factorisations. They run on the host, in `f64`, and on one thread, which fixes their rounding.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Accum, Col, Mat, MatRef, Par};
use ncnn_kernels::linalg::{multiply, rows_of};
use rayon::prelude::*;

use crate::Error;

/// Columns that are widened to `f64` at a time.
const PANEL: usize = 1024;
/// Columns of a symmetric product that are computed together.
const STRIP: usize = 256;
/// A singular value below this share of the largest is rounding, as from a repeated row.
const NEGLIGIBLE: f64 = 1e-6;

pub(crate) fn widen(matrix: MatRef<f32>) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| matrix[(i, j)].into())
}

/// Row-major.
pub(crate) fn narrow(matrix: MatRef<f64>) -> Vec<f32> {
    let mut values = Vec::with_capacity(matrix.nrows() * matrix.ncols());
    for row in matrix.row_iter() {
        values.extend(row.iter().map(|&value| value as f32));
    }
    values
}

fn panels(matrix: MatRef<'_, f32>) -> impl Iterator<Item = Mat<f64>> {
    let panel = move |start| matrix.subcols(start, PANEL.min(matrix.ncols() - start));
    // Transposed, since the matrix is row-major and faer's are not.
    (0..matrix.ncols()).step_by(PANEL).map(move |start| widen(panel(start).transpose()))
}

/// `left * right`, row-major, with no rounding until the end.
pub(crate) fn exact_product(left: MatRef<f64>, right: MatRef<f32>) -> Vec<f32> {
    let mut values = vec![0.0; left.nrows() * right.ncols()];
    for (index, panel) in panels(right).enumerate() {
        let mut part = Mat::zeros(panel.nrows(), left.nrows());
        multiply(part.as_mut(), Accum::Replace, panel.as_ref(), left.transpose());
        for (row, found) in values.chunks_mut(right.ncols()).zip(part.col_iter()) {
            row[index * PANEL..]
                .iter_mut()
                .zip(found.iter())
                .for_each(|(to, &from)| *to = from as f32);
        }
    }
    values
}

/// The rising eigenvalues of a symmetric matrix, from its lower triangle, and its eigenvectors as columns.
pub(crate) fn eigen(matrix: MatRef<f64>) -> Option<(Col<f64>, Mat<f64>)> {
    let size = matrix.nrows();
    let (mut values, mut vectors) = (Col::zeros(size), Mat::zeros(size, size));
    let room = self_adjoint_evd_scratch::<f64>(
        size,
        ComputeEigenvectors::Yes,
        Par::Seq,
        Default::default(),
    );
    self_adjoint_evd(
        matrix,
        values.as_diagonal_mut(),
        Some(vectors.as_mut()),
        Par::Seq,
        MemStack::new(&mut MemBuffer::new(room)),
        Default::default(),
    )
    .ok()?;
    Some((values, vectors))
}

/// `L⁻¹` for `L Lᵀ = matrix`, with the least ridge that makes it positive definite.
pub(crate) fn inverse_root(matrix: MatRef<f64>) -> Result<Mat<f64>, Error> {
    let size = matrix.nrows();
    let typical = matrix.diagonal().column_vector().sum() / size as f64;
    let mut room =
        MemBuffer::new(cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default()));
    for power in -6..0 {
        let mut lower = matrix.to_owned();
        (0..size).for_each(|at| lower[(at, at)] += typical * 10f64.powi(power));
        let stack = MemStack::new(&mut room);
        if cholesky_in_place(
            lower.as_mut(),
            Default::default(),
            Par::Seq,
            stack,
            Default::default(),
        )
        .is_ok()
        {
            let mut inverse = Mat::zeros(size, size);
            invert_lower_triangular(inverse.as_mut(), lower.as_ref(), Par::Seq);
            return Ok(inverse);
        }
    }
    Err(Error::Unusable("the readings of the training images do not vary".into()))
}

/// `left * rightᵀ = U S² Uᵀ`, without the directions that no reading sees.
pub(crate) struct Spectrum {
    /// `U`, as `[measurements, rank]`.
    vectors: Mat<f64>,
    /// `S²`, rising.
    pub(crate) squares: Vec<f64>,
}

impl Spectrum {
    pub(crate) fn new(left: MatRef<f32>, right: MatRef<f32>) -> Result<Self, Error> {
        let size = left.nrows();
        let mut gram = Mat::zeros(size, size);
        for (left, right) in panels(left).zip(panels(right)) {
            // Only the lower triangle is read.
            gram.par_col_chunks_mut(STRIP).enumerate().for_each(|(index, strip)| {
                let (first, count) = (index * STRIP, strip.ncols());
                let (left, right) = (left.get(.., first..), right.subcols(first, count));
                multiply(strip.get_mut(first.., ..), Accum::Add, left.transpose(), right);
            });
        }
        let (values, vectors) = eigen(gram.as_ref())
            .ok_or_else(|| Error::Unusable("the matrix cannot be factorised".into()))?;
        let lost = values
            .iter()
            .take_while(|&&value| value < NEGLIGIBLE.powi(2) * values[size - 1])
            .count();
        let squares = values.iter().skip(lost).copied().collect();
        Ok(Self { vectors: vectors.subcols(lost, size - lost).to_owned(), squares })
    }

    /// The median of `S²`. Unlike the mean, it ignores the one huge value of a matrix of 0s and 1s.
    pub(crate) fn typical(&self) -> f64 {
        self.squares[self.squares.len() / 2]
    }

    /// `U`, row-major, with each column times `weight` of its square. Readings times this are those
    /// that [`rotate`] of the matrix would have given.
    pub(crate) fn rotation(&self, weight: impl Fn(f64) -> f64) -> Vec<f32> {
        let weights: Col<f64> = self.squares.iter().map(|&square| weight(square)).collect();
        narrow((&self.vectors * weights.as_diagonal()).as_ref())
    }
}

/// `rotationᵀ * matrix`, row-major.
pub(crate) fn rotate(rotation: &[f32], matrix: MatRef<f32>) -> Vec<f32> {
    let rotation = rows_of(rotation, rotation.len() / matrix.nrows());
    exact_product(widen(rotation.transpose()).as_ref(), matrix)
}
