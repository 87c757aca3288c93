//! Factorisations. They run on the host, and on one thread, which fixes their rounding.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::traits::RealField;
use faer::{Col, Mat, MatRef, Par};

use crate::Error;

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

/// The rising eigenvalues of a symmetric matrix, from its lower triangle, and its eigenvectors as columns.
pub(crate) fn eigen<T: RealField>(matrix: MatRef<T>) -> Option<(Col<T>, Mat<T>)> {
    let size = matrix.nrows();
    let (mut values, mut vectors) = (Col::zeros(size), Mat::zeros(size, size));
    let room =
        self_adjoint_evd_scratch::<T>(size, ComputeEigenvectors::Yes, Par::Seq, Default::default());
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

/// `L` for `L Lᵀ = matrix + ridge I`, if that is positive definite. Only lower triangles count.
pub(crate) fn cholesky<T: RealField>(matrix: MatRef<T>, ridge: T) -> Option<Mat<T>> {
    let mut lower = matrix.to_owned();
    lower.diagonal_mut().column_vector_mut().iter_mut().for_each(|entry| *entry += &ridge);
    let room = cholesky_in_place_scratch::<T>(matrix.nrows(), Par::Seq, Default::default());
    let room = &mut MemBuffer::new(room);
    let (none, usual) = Default::default();
    cholesky_in_place(lower.as_mut(), none, Par::Seq, MemStack::new(room), usual).ok()?;
    Some(lower)
}

/// `L⁻¹` for `L Lᵀ = matrix`, with the least ridge that makes it positive definite.
pub(crate) fn inverse_root(matrix: MatRef<f64>) -> Result<Mat<f64>, Error> {
    let size = matrix.nrows();
    let typical = matrix.diagonal().column_vector().sum() / size as f64;
    let lower = (-6..0).find_map(|power| cholesky(matrix, typical * 10f64.powi(power)));
    let lower = lower
        .ok_or_else(|| Error::Unusable("the readings of the training images do not vary".into()))?;
    let mut inverse = Mat::zeros(size, size);
    invert_lower_triangular(inverse.as_mut(), lower.as_ref(), Par::Seq);
    Ok(inverse)
}
