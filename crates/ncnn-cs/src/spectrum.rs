//! The singular values and vectors of a sensing matrix, from its Gram matrix.
//!
//! That squares the condition number, so it takes `f64` in general. Most matrices that are drawn or
//! designed are so well conditioned that `f32` does, in half the time.

use faer::traits::RealField;
use faer::{Accum, Col, Mat, MatRef};
use ncnn_kernels::linalg::{dot, multiply, product, rows_of};
use rayon::prelude::*;

use crate::Error;
use crate::factor::{cholesky, eigen, narrow, widen};

/// Columns that are widened to `f64` at a time.
const PANEL: usize = 1024;
/// Columns of a symmetric product that are computed together.
const STRIP: usize = 256;
/// A singular value below this share of the largest is rounding, as from a repeated row.
const NEGLIGIBLE: f64 = 1e-6;
/// In `f32`, the least `S²` is at least this share of the largest, and so keeps four digits.
const WELL_CONDITIONED: f32 = 2e-3;

/// `left * rightᵀ = U S² Uᵀ`, without the directions that no reading sees.
pub(crate) struct Spectrum {
    /// `U`, as `[measurements, rank]`.
    vectors: Mat<f64>,
    /// `S²`, rising.
    pub(crate) squares: Vec<f64>,
}

impl Spectrum {
    pub(crate) fn new(left: MatRef<f32>, right: MatRef<f32>) -> Result<Self, Error> {
        Self::in_f32(left, right)
            .or_else(|| Self::in_f64(left, right))
            .ok_or_else(|| Error::Unusable("the matrix cannot be factorised".into()))
    }

    fn in_f32(left: MatRef<f32>, right: MatRef<f32>) -> Option<Self> {
        let mut gram = Mat::zeros(left.nrows(), left.nrows());
        add_lower(&mut gram, left.transpose(), right.transpose());
        let unit = gram.diagonal().column_vector().norm_max();
        let gram =
            Mat::from_fn(left.nrows(), left.nrows(), |i, j| gram[(i.max(j), i.min(j))] / unit);
        // The power method and one Cholesky factor tell the condition, for far less than the vectors.
        let (mut vector, mut largest) = (vec![1.0; left.nrows()], 0.0);
        for _ in 0..8 {
            vector = product(rows_of(&vector, vector.len()), gram.as_ref());
            largest = dot(&vector, &vector).sqrt();
            vector.iter_mut().for_each(|entry| *entry /= largest);
        }
        cholesky(gram.as_ref(), -WELL_CONDITIONED * largest)?;
        let (values, vectors) = eigen(gram.as_ref())?;
        let squares = values.iter().map(|&value| f64::from(value) * f64::from(unit)).collect();
        Some(Self { vectors: widen(vectors.as_ref()), squares }).filter(Self::is_well_conditioned)
    }

    fn in_f64(left: MatRef<f32>, right: MatRef<f32>) -> Option<Self> {
        let size = left.nrows();
        let mut gram = Mat::zeros(size, size);
        for (left, right) in panels(left).zip(panels(right)) {
            add_lower(&mut gram, left.as_ref(), right.as_ref());
        }
        let (values, vectors) = eigen(gram.as_ref())?;
        let least = NEGLIGIBLE.powi(2) * values[size - 1];
        let lost = values.iter().take_while(|&&value| value < least).count();
        let squares = values.iter().skip(lost).copied().collect();
        Some(Self { vectors: vectors.subcols(lost, size - lost).to_owned(), squares })
    }

    fn is_well_conditioned(&self) -> bool {
        self.squares[0] >= 0.5 * f64::from(WELL_CONDITIONED) * self.squares[self.squares.len() - 1]
    }

    /// The median of `S²`. Unlike the mean, it ignores the one huge value of a matrix of 0s and 1s.
    pub(crate) fn typical(&self) -> f64 {
        self.squares[self.squares.len() / 2]
    }

    /// `U`, row-major, with each column times `weight` of its square. Readings times this are those
    /// that [`rotate`](Self::rotate) of the matrix would have given.
    pub(crate) fn rotation(&self, weight: impl Fn(f64) -> f64) -> Vec<f32> {
        let weights: Col<f64> = self.squares.iter().map(|&square| weight(square)).collect();
        narrow((&self.vectors * weights.as_diagonal()).as_ref())
    }

    /// `rotationᵀ * matrix`, row-major, in the precision that this matrix needs.
    pub(crate) fn rotate(&self, rotation: &[f32], matrix: MatRef<f32>) -> Vec<f32> {
        match self.is_well_conditioned() {
            true => product(rows_of(rotation, self.squares.len()).transpose(), matrix),
            false => rotate_exactly(rotation, matrix),
        }
    }
}

/// Adds `leftᵀ right` to the lower triangle of `sum`, and to a little of the upper one.
fn add_lower<T: RealField>(sum: &mut Mat<T>, left: MatRef<T>, right: MatRef<T>) {
    sum.par_col_chunks_mut(STRIP).enumerate().for_each(|(index, strip)| {
        let first = index * STRIP;
        let (left, right) = (left.get(.., first..), right.subcols(first, strip.ncols()));
        multiply(strip.get_mut(first.., ..), Accum::Add, left.transpose(), right);
    });
}

fn panels(matrix: MatRef<'_, f32>) -> impl Iterator<Item = Mat<f64>> {
    let panel = move |start| matrix.subcols(start, PANEL.min(matrix.ncols() - start));
    // Transposed, since the matrix is row-major and faer's are not.
    (0..matrix.ncols()).step_by(PANEL).map(move |start| widen(panel(start).transpose()))
}

/// `rotationᵀ * matrix`, row-major, with no rounding until the end.
pub(crate) fn rotate_exactly(rotation: &[f32], matrix: MatRef<f32>) -> Vec<f32> {
    let rotation = widen(rows_of(rotation, rotation.len() / matrix.nrows()));
    let mut values = vec![0.0; rotation.ncols() * matrix.ncols()];
    for (index, panel) in panels(matrix).enumerate() {
        let mut part = Mat::zeros(panel.nrows(), rotation.ncols());
        multiply(part.as_mut(), Accum::Replace, panel.as_ref(), rotation.as_ref());
        for (row, found) in values.chunks_mut(matrix.ncols()).zip(part.col_iter()) {
            row[index * PANEL..]
                .iter_mut()
                .zip(found.iter())
                .for_each(|(to, &from)| *to = from as f32);
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The identity plus `c` everywhere has one singular value of `1 + 300 c`, and the rest are 1.
    #[test]
    fn either_precision_gives_the_closed_form() {
        for (c, in_f32) in [(0.01, true), (4.0, false)] {
            let values = Vec::from_iter((0..300 * 300).map(|at| f32::from(at % 301 == 0) + c));
            let matrix = rows_of(&values, 300);
            assert_eq!(Spectrum::in_f32(matrix, matrix).is_some(), in_f32);
            let spectrum = Spectrum::new(matrix, matrix).unwrap();
            let expected = [1.0; 299].into_iter().chain([(1.0 + 300.0 * f64::from(c)).powi(2)]);
            assert!(spectrum.squares.iter().zip(expected).all(|(a, b)| (a / b - 1.0).abs() < 1e-4));
            let rows = spectrum.rotate(&spectrum.rotation(|square| square.sqrt().recip()), matrix);
            let gram = product(rows_of(&rows, 300), rows_of(&rows, 300).transpose());
            let is_identity =
                |(at, entry): (usize, &f32)| (entry - f32::from(at % 301 == 0)).abs() < 1e-3;
            assert!(gram.iter().enumerate().all(is_identity));
        }
    }
}
