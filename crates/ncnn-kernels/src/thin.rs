//! Products of a few vectors with a large row-major matrix.
//!
//! A general product first repacks the matrix, which costs more than a few vectors' arithmetic. These
//! read it once, as it lies.

use rayon::prelude::*;

use crate::simd::{Simd, Vector};
use crate::{dispatch, vector_loop};

/// A register tile has this many of the vectors, and of the matrix's rows or registers of its columns.
const GROUP: usize = 5;
const TILE: usize = 2;
/// Rows of the matrix that a thread takes at a time, and columns of a group that stay in the first cache.
const BAND: usize = 16 * TILE;
const SPAN: usize = 1024;
/// For the other product: columns that a thread takes at a time, and rows that are read side by side.
const STRIP: usize = 42 * 16 * TILE;
const DEPTH: usize = 14;
/// How far along those rows memory is fetched.
const AHEAD: usize = 64;

/// Calls `$function::<_, N>` for a group of `N` vectors.
macro_rules! for_group {
    ($count:expr, $function:ident($($argument:expr),*)) => {
        match $count {
            1 => $function::<_, 1>($($argument),*),
            2 => $function::<_, 2>($($argument),*),
            3 => $function::<_, 3>($($argument),*),
            4 => $function::<_, 4>($($argument),*),
            _ => $function::<_, GROUP>($($argument),*),
        }
    };
}

/// `vectors * matrixᵀ`, where both have this many `columns`.
pub fn times_transposed(vectors: &[f32], matrix: &[f32], columns: usize) -> Vec<f32> {
    let bands = matrix.par_chunks(BAND * columns).map(|band| {
        let mut sums = vec![0.0; vectors.len() / columns * BAND];
        dispatch!(|simd| for start in (0..columns).step_by(SPAN) {
            let length = SPAN.min(columns - start);
            let groups = vectors.chunks(GROUP * columns).zip(sums.chunks_mut(GROUP * BAND));
            for (turn, (group, sums)) in groups.enumerate() {
                let (count, group) = (group.len() / columns, &group[start..]);
                for (rows, first) in band.chunks(TILE * columns).zip((0..).step_by(TILE)) {
                    // A short last tile repeats its last row.
                    let last = rows.len() - columns;
                    let rows = [&rows[start..][..length], &rows[last + start..][..length]];
                    for_group!(
                        count,
                        add_dots(simd, group, columns, rows, turn, &mut sums[first..])
                    );
                }
            }
        });
        sums
    });
    joined(bands.collect(), BAND, matrix.len() / columns)
}

/// Asks for a line of memory that will soon be read. Its address need not be valid.
#[inline(always)]
fn prefetch(_address: *const f32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the instruction needs SSE, which every x86-64 has. It is a hint that never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

/// Each group, in its `turn`, fetches the next span of one of the rows.
#[inline(always)]
fn add_dots<S: Simd, const N: usize>(
    simd: S,
    group: &[f32],
    columns: usize,
    rows: [&[f32]; TILE],
    turn: usize,
    sums: &mut [f32],
) {
    let length = rows[0].len();
    let rows = [&rows[0][..length], &rows[1][..length]];
    let mut vectors = [group; N];
    for (at, vector) in vectors.iter_mut().enumerate() {
        *vector = &group[at * columns..][..length];
    }
    let mut dots = [[Vector::splat(simd, 0.0); TILE]; N];
    let mut ahead = rows[turn % TILE].as_ptr().wrapping_add(SPAN);
    vector_loop!(simd, length, |lanes| {
        prefetch(ahead);
        ahead = ahead.wrapping_add(Vector::<S>::LANES);
        let entries = [lanes.load(rows[0]), lanes.load(rows[1])];
        for (dots, vector) in dots.iter_mut().zip(&vectors) {
            let values = lanes.load(vector);
            for (dot, entries) in dots.iter_mut().zip(entries) {
                *dot = entries.mul_add(values, *dot);
            }
        }
    });
    for (at, dots) in dots.into_iter().enumerate() {
        for (sum, dot) in sums[at * BAND..].iter_mut().zip(dots) {
            *sum += dot.sum();
        }
    }
}

/// `weights * matrix`, for a matrix of this many `columns`.
pub fn times(weights: &[f32], matrix: &[f32], columns: usize) -> Vec<f32> {
    let rows = matrix.len() / columns;
    let strips = (0..columns).into_par_iter().step_by(STRIP).map(|start| {
        let width = STRIP.min(columns - start);
        let mut sums = vec![0.0; weights.len() / rows * STRIP];
        // A block's weights, with those of one row of the matrix side by side.
        let mut packed = vec![[[0.0; GROUP]; DEPTH]; (weights.len() / rows).div_ceil(GROUP)];
        dispatch!(|simd| for (block, entries) in matrix.chunks(DEPTH * columns).enumerate() {
            let depth = entries.len() / columns;
            for (vector, own) in weights.chunks(rows).enumerate() {
                let places = packed[vector / GROUP].iter_mut().zip(&own[block * DEPTH..]);
                places.for_each(|(place, &weight)| place[vector % GROUP] = weight);
            }
            let step = TILE * lanes(simd);
            for first in (0..width).step_by(step) {
                let entries = &entries[start + first..];
                for (packed, sums) in packed.iter().zip(sums.chunks_mut(GROUP * STRIP)) {
                    let (count, packed, sums) =
                        (sums.len() / STRIP, &packed[..depth], &mut sums[first..]);
                    if first + step <= width {
                        for_group!(count, add_rows(simd, packed, entries, columns, sums));
                        continue;
                    }
                    for (weights, row) in packed.iter().zip(entries.chunks(columns)) {
                        for (sums, weight) in sums.chunks_mut(STRIP).zip(weights) {
                            let pairs = sums.iter_mut().zip(&row[..width - first]);
                            pairs.for_each(|(sum, entry)| *sum += weight * entry);
                        }
                    }
                }
            }
        });
        sums
    });
    joined(strips.collect(), STRIP, columns)
}

#[inline(always)]
fn lanes<S: Simd>(_: S) -> usize {
    Vector::<S>::LANES
}

#[inline(always)]
fn load_tile<S: Simd>(simd: S, values: &[f32]) -> [Vector<S>; TILE] {
    let (values, lanes) = (&values[..TILE * lanes(simd)], lanes(simd));
    [Vector::load(simd, values), Vector::load(simd, &values[lanes..])]
}

#[inline(always)]
fn add_rows<S: Simd, const N: usize>(
    simd: S,
    weights: &[[f32; GROUP]],
    entries: &[f32],
    columns: usize,
    sums: &mut [f32],
) {
    let mut tiles = [[Vector::splat(simd, 0.0); TILE]; N];
    for (at, tile) in tiles.iter_mut().enumerate() {
        *tile = load_tile(simd, &sums[at * STRIP..]);
    }
    for (row, weights) in weights.iter().enumerate() {
        let entries = &entries[row * columns..];
        prefetch(entries.as_ptr().wrapping_add(AHEAD));
        let entries = load_tile(simd, entries);
        for (tile, &weight) in tiles.iter_mut().zip(weights) {
            let weight = Vector::splat(simd, weight);
            for (sum, entries) in tile.iter_mut().zip(entries) {
                *sum = entries.mul_add(weight, *sum);
            }
        }
    }
    for (at, tile) in tiles.into_iter().enumerate() {
        let sums = &mut sums[at * STRIP..][..TILE * lanes(simd)];
        for (place, sum) in tile.into_iter().enumerate() {
            sum.store(&mut sums[place * lanes(simd)..]);
        }
    }
}

/// Rows of this `length`, from `parts` that each hold so wide a piece of every row.
fn joined(parts: Vec<Vec<f32>>, width: usize, length: usize) -> Vec<f32> {
    let mut rows = vec![0.0; parts[0].len() / width * length];
    for (index, row) in rows.chunks_mut(length).enumerate() {
        for (piece, part) in row.chunks_mut(width).zip(&parts) {
            piece.copy_from_slice(&part[index * width..][..piece.len()]);
        }
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linalg::{product, rows_of};

    /// Small whole numbers make every sum exact.
    #[test]
    fn both_equal_the_general_product_at_ragged_sizes() {
        let numbers =
            |count: usize| Vec::from_iter((0..count).map(|at| (at * at % 13) as f32 - 6.0));
        for (count, rows, columns) in
            [(1, 1, 1), (2, 97, 50), (7, 26, STRIP + 101), (9, 200, SPAN + 7)]
        {
            let (matrix, vectors, weights) =
                (numbers(rows * columns), numbers(count * columns), numbers(count * rows));
            let general = rows_of(&matrix, columns);
            let expected = product(rows_of(&vectors, columns), general.transpose());
            assert_eq!(times_transposed(&vectors, &matrix, columns), expected);
            assert_eq!(
                times(&weights, &matrix, columns),
                product(rows_of(&weights, rows), general)
            );
        }
    }
}
