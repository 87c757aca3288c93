//! Matrix products on borrowed memory, whose rounding does not depend on the number of threads.

use faer::linalg::matmul::matmul;
use faer::traits::RealField;
use faer::{Accum, MatMut, MatRef, Par};

use crate::simd::Vector;
use crate::{dispatch, vector_loop};

/// A product is halved until each piece of its result has no more values than this. Smaller pieces
/// lose speed, so one that starts below it is halved once at most, if it has this many multiply-adds.
const PIECE: usize = 1 << 17;
const WORTH_SHARING: usize = 1 << 24;

/// `values` as a row-major matrix with that many `columns`.
pub fn rows_of<T>(values: &[T], columns: usize) -> MatRef<'_, T> {
    MatRef::from_row_major_slice(values, values.len() / columns, columns)
}

/// [`rows_of`], for writing.
pub fn rows_of_mut<T>(values: &mut [T], columns: usize) -> MatMut<'_, T> {
    MatMut::from_row_major_slice_mut(values, values.len() / columns, columns)
}

/// Writes `left * right` to `result`, or adds it, on the current rayon pool.
pub fn multiply<T: RealField>(
    result: MatMut<T>,
    accumulate: Accum,
    left: MatRef<T>,
    right: MatRef<T>,
) {
    let count = result.nrows() * result.ncols();
    let is_long = count * left.ncols() >= WORTH_SHARING && count >= 64 * 64;
    let piece = if is_long { PIECE.min(count * 3 / 4) } else { PIECE };
    in_pieces(result, accumulate, [left, right], piece);
}

fn in_pieces<T: RealField>(
    result: MatMut<T>,
    accumulate: Accum,
    [left, right]: [MatRef<T>; 2],
    piece: usize,
) {
    let (rows, columns) = result.shape();
    if rows * columns <= piece {
        // faer's kernels run down columns, so a row-major result is computed as its transpose.
        if result.col_stride() == 1 && columns > 1 {
            let (left, right) = (right.transpose(), left.transpose());
            matmul(result.transpose_mut(), accumulate, left, right, T::one_impl(), Par::Seq);
        } else {
            matmul(result, accumulate, left, right, T::one_impl(), Par::Seq);
        }
    } else if rows > columns {
        let middle = (rows / 2).next_multiple_of(16);
        let (results, lefts) = (result.split_at_row_mut(middle), left.split_at_row(middle));
        rayon::join(
            || in_pieces(results.0, accumulate, [lefts.0, right], piece),
            || in_pieces(results.1, accumulate, [lefts.1, right], piece),
        );
    } else {
        let middle = (columns / 2).next_multiple_of(16);
        let (results, rights) = (result.split_at_col_mut(middle), right.split_at_col(middle));
        rayon::join(
            || in_pieces(results.0, accumulate, [left, rights.0], piece),
            || in_pieces(results.1, accumulate, [left, rights.1], piece),
        );
    }
}

/// `left * right`, row-major.
pub fn product<T: RealField>(left: MatRef<T>, right: MatRef<T>) -> Vec<T> {
    let mut result = vec![T::zero_impl(); left.nrows() * right.ncols()];
    multiply(rows_of_mut(&mut result, right.ncols()), Accum::Replace, left, right);
    result
}

/// The dot product, over the length of `left`.
pub fn dot(left: &[f32], right: &[f32]) -> f32 {
    dispatch!(|simd| {
        let mut sum = Vector::splat(simd, 0.0);
        vector_loop!(simd, left.len(), |lanes| sum =
            lanes.load(left).mul_add(lanes.load(right), sum));
        sum.sum()
    })
}
