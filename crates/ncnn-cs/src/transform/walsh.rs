//! The fast Walsh-Hadamard transform.
//!
//! The transform of an image's rows and columns is that of its pixels as one long row.

use ncnn_kernels::{dispatch, vector_loop};
use rayon::prelude::*;

use super::passes::PIECE;

/// Values that stay in the first cache.
const CACHED: usize = 1 << 12;

/// The row of Sylvester's matrix of this `size` that changes sign `sequency` times.
pub(crate) fn natural_index(sequency: usize, size: usize) -> usize {
    (sequency ^ (sequency >> 1)).reverse_bits().unbounded_shr(usize::BITS - size.ilog2())
}

/// Multiplies by Sylvester's matrix of ±1. The length is a power of two.
pub(crate) fn transform(values: &mut [f32]) {
    let length = values.len();
    if length <= CACHED {
        return in_cache(values);
    }
    if length <= PIECE {
        values.chunks_exact_mut(length / 4).for_each(transform);
        return combine(quarters(values));
    }
    values.par_chunks_exact_mut(length / 4).for_each(transform);
    let [a, b, c, d] = quarters(values).map(|quarter| quarter.par_chunks_mut(PIECE / 4));
    (a, b, c, d).into_par_iter().for_each(|pieces| combine(pieces.into()));
}

#[inline(always)]
fn quarters(values: &mut [f32]) -> [&mut [f32]; 4] {
    let quarter = values.len() / 4;
    let (first, second) = values.split_at_mut(2 * quarter);
    let ((a, b), (c, d)) = (first.split_at_mut(quarter), second.split_at_mut(quarter));
    [a, b, c, d]
}

/// Two levels of the transform, on four values or four vectors.
#[inline(always)]
fn butterfly<T>([a, b, c, d]: [T; 4]) -> [T; 4]
where
    T: Copy + std::ops::Add<Output = T> + std::ops::Sub<Output = T>,
{
    let [a, b, c, d] = [a + b, a - b, c + d, c - d];
    [a + c, b + d, a - c, b - d]
}

fn combine(quarters: [&mut [f32]; 4]) {
    dispatch!(|simd| combine_with(simd, quarters));
}

#[inline(always)]
fn combine_with<S: ncnn_kernels::simd::Simd>(simd: S, [a, b, c, d]: [&mut [f32]; 4]) {
    vector_loop!(simd, a.len(), |lanes| {
        let sums = butterfly([lanes.load(a), lanes.load(b), lanes.load(c), lanes.load(d)]);
        sums[0].store_at(lanes, a);
        sums[1].store_at(lanes, b);
        sums[2].store_at(lanes, c);
        sums[3].store_at(lanes, d);
    });
}

fn in_cache(values: &mut [f32]) {
    dispatch!(|simd| {
        let mut span = 1;
        if values.len() >= 16 {
            // The levels within a vector are on fours, which the compiler can shuffle.
            for sixteen in values.as_chunks_mut::<4>().0.as_chunks_mut::<4>().0 {
                let mut rows = *sixteen;
                for _ in 0..2 {
                    let across =
                        |at: usize| butterfly([rows[0][at], rows[1][at], rows[2][at], rows[3][at]]);
                    rows = [across(0), across(1), across(2), across(3)];
                }
                *sixteen = rows;
            }
            span = 16;
        }
        while 4 * span <= values.len() {
            for group in values.chunks_exact_mut(4 * span) {
                combine_with(simd, quarters(group));
            }
            span *= 4;
        }
        if span < values.len() {
            let (first, second) = values.split_at_mut(span);
            for (a, b) in first.iter_mut().zip(second) {
                (*a, *b) = (*a + *b, *a - *b);
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Entry `(i, j)` of Sylvester's matrix is -1 to the number of bits that `i` and `j` share.
    #[test]
    fn an_impulse_gives_a_row_that_changes_sign_as_often_as_its_sequency() {
        for size in (0..18).map(|power| 1_usize << power) {
            let sequency = size * 5 / 7;
            let index = natural_index(sequency, size);
            let mut row = vec![0.0; size];
            row[index] = 1.0;
            transform(&mut row);
            let entry =
                |at: usize| if (at & index).count_ones().is_multiple_of(2) { 1.0 } else { -1.0 };
            assert!(row.iter().copied().eq((0..size).map(entry)), "{size}");
            assert_eq!(row.windows(2).filter(|pair| pair[0] != pair[1]).count(), sequency);
        }
    }
}
