//! Ways through an image that threads share. The pieces are fixed, and so is the rounding.

use ncnn_kernels::linalg::{dot, rows_of_mut};
use ncnn_kernels::vector_loop;
use rayon::prelude::*;

/// Values that a thread takes at a time.
pub(crate) const PIECE: usize = 1 << 14;
/// Columns that are gathered together.
const STRIP: usize = 16;
/// Lines whose length is a power of two would otherwise share a set of the cache.
const PADDING: usize = 16;

/// How many rows of this `width` a thread takes at a time.
pub(crate) fn rows_in_piece(width: usize) -> usize {
    PIECE.div_ceil(width)
}

/// Adds up the pieces' sums, in their order.
pub(crate) fn total<const N: usize>(
    sums: impl IndexedParallelIterator<Item = [f32; N]>,
) -> [f64; N] {
    let sums: Vec<_> = sums.collect();
    std::array::from_fn(|at| sums.iter().map(|piece| f64::from(piece[at])).sum())
}

/// The sum of the squares.
pub(crate) fn energy(values: &[f32]) -> f64 {
    total(values.par_chunks(PIECE).map(|piece| [dot(piece, piece)]))[0]
}

/// As [`energy`], for values whose squares may be beyond `f32`.
pub(crate) fn wide_energy(values: &[f32]) -> f64 {
    values.iter().map(|&value| f64::from(value).powi(2)).sum()
}

/// `sum += factor * values`.
pub(crate) fn add_multiple(sum: &mut [f32], factor: f32, values: &[f32]) {
    sum.par_chunks_mut(PIECE).zip(values.par_chunks(PIECE)).for_each(|(sum, values)| {
        vector_loop!(sum.len(), |lanes| (lanes.load(sum) + lanes.load(values) * factor)
            .store_at(lanes, sum));
    });
}

/// Has `map` change each row. It also gets what `room` makes, to work in.
pub(crate) fn along_rows<R>(
    values: &mut [f32],
    width: usize,
    room: impl Fn() -> R + Sync + Send,
    map: impl Fn(&mut R, &mut [f32]) + Sync + Send,
) {
    values.par_chunks_mut(rows_in_piece(width) * width).for_each_init(room, |room, rows| {
        rows.chunks_exact_mut(width).for_each(|row| map(room, row));
    });
}

/// As [`along_rows`], for each column of one image, with its index.
pub(crate) fn along_columns<T: Copy + Default + Send + Sync, R>(
    values: &mut [T],
    width: usize,
    room: impl Fn() -> R + Sync + Send,
    map: impl Fn(&mut R, usize, &mut [T]) + Sync + Send,
) {
    let height = values.len() / width;
    let pitch = height + PADDING;
    let strips = rows_of_mut(values, width).par_col_chunks_mut(STRIP).enumerate();
    let start = || (room(), vec![T::default(); STRIP.min(width) * pitch]);
    strips.with_min_len(PIECE.div_ceil(STRIP * height)).for_each_init(
        start,
        |(room, lines), (index, strip)| {
            let count = strip.ncols();
            let mut rows = Vec::from_iter(strip.row_iter_mut().map(|row| {
                row.try_as_row_major_mut().expect("the image is row-major").as_slice_mut()
            }));
            // Four rows at a time make the stores to a line adjacent.
            let (fours, rest) = rows.as_chunks_mut::<4>();
            let first_of_rest = height - rest.len();
            for (at, four) in fours.iter().enumerate() {
                let four = four.each_ref().map(|row| &row[..count]);
                for (column, line) in (0..count).zip(lines.chunks_exact_mut(pitch)) {
                    line[4 * at..][..4].copy_from_slice(&four.map(|row| row[column]));
                }
            }
            for (column, line) in (0..count).zip(lines.chunks_exact_mut(pitch)) {
                let ends = line[first_of_rest..].iter_mut().zip(&*rest);
                ends.for_each(|(value, row)| *value = row[column]);
                map(room, index * STRIP + column, &mut line[..height]);
                let ends = line[first_of_rest..].iter().zip(&mut *rest);
                ends.for_each(|(value, row)| row[column] = *value);
            }
            for (at, four) in fours.iter_mut().enumerate() {
                let mut four = four.each_mut().map(|row| &mut row[..count]);
                for (column, line) in (0..count).zip(lines.chunks_exact(pitch)) {
                    let values = four.iter_mut().zip(&line[4 * at..][..4]);
                    values.for_each(|(row, value)| row[column] = *value);
                }
            }
        },
    );
}
