//! Sums down a matrix's columns, in a fixed order.
//!
//! burn's reductions are tuned anew for each shape, which compiles for seconds to save microseconds.

use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::launch::{CUBE, Matrix, array, dims, empty, launch, matrix};

/// A cube takes this many columns side by side, and this many rows.
const SIDE_BY_SIDE: usize = 8;
const CHUNK: usize = 2048;

/// Fills `result` with the sum of each column of `terms`.
pub(super) fn of_columns<R: CubeRuntime>(terms: &CubeTensor<R>, result: &CubeTensor<R>) {
    reduce(terms, None, result);
}

/// Fills `result` with the dot product of each column of `left` with that of `right`, which may
/// have one column for all.
pub(super) fn of_products<R: CubeRuntime>(
    [left, right]: [&CubeTensor<R>; 2],
    result: &CubeTensor<R>,
) {
    reduce(left, Some(right), result);
}

fn reduce<R: CubeRuntime>(
    terms: &CubeTensor<R>,
    factors: Option<&CubeTensor<R>>,
    result: &CubeTensor<R>,
) {
    let [rows, columns] = dims(terms);
    let chunks = rows.div_ceil(CHUNK).max(1);
    let parts = (chunks > 1).then(|| empty(terms, [chunks, columns]));
    launch!(
        sum_kernel,
        terms,
        chunks * columns.div_ceil(SIDE_BY_SIDE) * CUBE,
        matrix(terms),
        matrix(factors.unwrap_or(terms)),
        array(parts.as_ref().unwrap_or(result)),
        factors.is_some(),
    );
    parts.inspect(|parts| of_columns(parts, result));
}

#[cube(launch)]
fn sum_kernel(terms: &Matrix, factors: &Matrix, result: &mut Array<f32>, #[comptime] paired: bool) {
    let groups = terms.columns.div_ceil(SIDE_BY_SIDE);
    let chunk = CUBE_POS / groups;
    let column = CUBE_POS % groups * SIDE_BY_SIDE + UNIT_POS as usize % SIDE_BY_SIDE;
    let lane = UNIT_POS as usize / SIDE_BY_SIDE;
    let mut sum = 0.0f32;
    if column < terms.columns {
        let end = usize::min(chunk * CHUNK + CHUNK, terms.rows);
        for row in range_stepped(chunk * CHUNK + lane, end, CUBE / SIDE_BY_SIDE) {
            if paired {
                sum += terms.at(row, column) * factors.at(row, column);
            } else {
                sum += terms.at(row, column);
            }
        }
    }
    let total = over_cube(sum, SIDE_BY_SIDE);
    let at = chunk * terms.columns + column;
    if lane == 0 && column < terms.columns && at < result.len() {
        result[at] = total;
    }
}

/// The sum of `value` over every `step`-th thread of the cube, which only the first `step` threads
/// get. All threads must call it, and `step` is a power of two.
#[cube]
pub(super) fn over_cube(value: f32, #[comptime] step: usize) -> f32 {
    let mut shared = SharedMemory::<f32>::new(CUBE);
    let own = UNIT_POS as usize;
    shared[own] = value;
    #[unroll]
    for level in 1..comptime!((CUBE / step).ilog2() as usize + 1) {
        let half = comptime!(CUBE >> level);
        sync_cube();
        if own < half {
            let other = shared[own + half];
            shared[own] += other;
        }
    }
    let total = shared[own];
    // A later call may be given the same memory.
    sync_cube();
    total
}
