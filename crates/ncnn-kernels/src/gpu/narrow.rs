//! `sigmoid(patches * filters + bias) * mix` and its gradients, for small patches and few outputs.
//!
//! A thread holds its sums in registers and reads what its cube has put in shared memory. Each
//! kernel computes the sigmoids again. Nothing is added atomically, so the order of every sum is fixed.

use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::launch::{CUBE, Matrix, array, count, dims, empty, grid, matrix, transposed};
use super::sums;

/// The most values in a patch, and the most outputs. Larger blocks are left to matrix products.
pub(super) const MOST: usize = 8;
/// Rows that one thread sums a filter's gradients over. MNIST's batch then fills 200,000 threads.
const CHUNK: usize = 128;
/// Sigmoids that a thread has under way at once.
const UNROLLED: usize = 8;

/// The patches, filters, bias and mix. Their shapes must fit: checking each index would halve the speed.
pub(super) type Inputs<R> = [CubeTensor<R>; 4];

/// Runs `$kernel` on that many threads, with the block and its sizes around the other arguments.
macro_rules! launch {
    ($kernel:ident, $inputs:expr, $threads:expr, $($argument:expr),+) => {{
        let [patches, filters, bias, mix] = $inputs;
        let ((count, size), [_, values], [_, outputs]) =
            (grid(patches, $threads), dims(patches), dims(mix));
        let block = [patches, &transposed(filters), &transposed(bias), mix].map(matrix);
        let [rows, taps, bias, mix] = block;
        let block = BlockLaunch::new(rows, taps, bias, mix);
        // SAFETY: no index is checked, so each must lie within its tensor. `backend::block` and
        // `block_backward` assert that the inputs' shapes fit each other, and make the results to
        // fit them. The kernels read and write a row or a filter only after comparing it with
        // those shapes.
        unsafe {
            $kernel::launch_unchecked(&patches.client, count, size, block, $($argument),+, values, outputs)
        }
    }};
}

pub(super) fn forward<R: CubeRuntime>(inputs: &Inputs<R>, result: &CubeTensor<R>) {
    let [rows, _] = dims(result);
    launch!(rows_kernel, inputs, rows, matrix(&inputs[0]), array(result), false);
}

pub(super) fn to_patches<R: CubeRuntime>(
    inputs: &Inputs<R>,
    gradient: &CubeTensor<R>,
    result: &CubeTensor<R>,
) {
    let [rows, _] = dims(result);
    launch!(rows_kernel, inputs, rows, matrix(gradient), array(result), true);
}

/// Fills the gradients of the filters, the bias and the mix.
pub(super) fn to_weights<R: CubeRuntime>(
    inputs: &Inputs<R>,
    gradient: &CubeTensor<R>,
    results: &[CubeTensor<R>; 3],
) {
    let ([rows, _], width) = (dims(gradient), count(&results[1]));
    let chunks = rows.div_ceil(CHUNK);
    let parts = results.each_ref().map(|result| empty(result, [chunks, count(result)]));
    let [filters, bias, mix] = parts.each_ref().map(array);
    let threads = chunks * width.next_multiple_of(CUBE);
    launch!(weights_kernel, inputs, threads, matrix(gradient), filters, bias, mix);
    parts.iter().zip(results).for_each(|(parts, result)| sums::of_columns(parts, result));
}

/// The weights have a row for each filter.
#[derive(CubeLaunch, CubeType)]
struct Block {
    patches: Matrix,
    taps: Matrix,
    bias: Matrix,
    mix: Matrix,
}

/// One thread a row. It fills the block's output or, `backward`, the patches' gradient.
#[cube(launch_unchecked)]
fn rows_kernel(
    block: &Block,
    gradient: &Matrix,
    result: &mut Array<f32>,
    #[comptime] backward: bool,
    #[comptime] values: usize,
    #[comptime] outputs: usize,
) {
    let (length, results) =
        comptime!((values + 1 + outputs, if backward { values } else { outputs }));
    let mut filters = SharedMemory::<f32>::new(comptime!(CUBE * length));
    let patch = row_of(&block.patches, ABSOLUTE_POS, values);
    let of_output = row_of(gradient, ABSOLUTE_POS, comptime!(if backward { outputs } else { 1 }));
    let mut sums = zeros(results);
    for first in range_stepped(0, block.mix.rows, CUBE) {
        let own = UNIT_POS as usize;
        sync_cube();
        share(&mut filters, own * length, &block.taps, first + own, values);
        share(&mut filters, own * length + values, &block.bias, first + own, 1usize);
        share(&mut filters, own * length + values + 1, &block.mix, first + own, outputs);
        sync_cube();
        for group in 0..usize::min(block.mix.rows - first, CUBE).div_ceil(UNROLLED) {
            #[unroll]
            for member in 0..UNROLLED {
                let start = (group * UNROLLED + member) * length;
                let taps = shared(&filters, start, values);
                let hidden = sigmoid(dot(filters[start + values], &patch, &taps, values));
                let mix = shared(&filters, start + values + 1, outputs);
                if backward {
                    add(&mut sums, slope(hidden, &of_output, &mix, outputs), &taps, values);
                } else {
                    add(&mut sums, hidden, &mix, outputs);
                }
            }
        }
    }
    if ABSOLUTE_POS < block.patches.rows {
        store(result, ABSOLUTE_POS * results, 1, &sums, results);
    }
}

/// One cube for a chunk of rows and as many filters as it has threads.
#[cube(launch_unchecked)]
fn weights_kernel(
    block: &Block,
    gradient: &Matrix,
    filters: &mut Array<f32>,
    biases: &mut Array<f32>,
    mixes: &mut Array<f32>,
    #[comptime] values: usize,
    #[comptime] outputs: usize,
) {
    let (width, own, length) = (block.mix.rows, UNIT_POS as usize, comptime!(values + outputs));
    let chunk = CUBE_POS / width.div_ceil(CUBE);
    let filter = CUBE_POS % width.div_ceil(CUBE) * CUBE + own;
    let mut rows = SharedMemory::<f32>::new(comptime!(CHUNK * length));
    if own < CHUNK {
        share(&mut rows, own * length, &block.patches, chunk * CHUNK + own, values);
        share(&mut rows, own * length + values, gradient, chunk * CHUNK + own, outputs);
    }
    sync_cube();
    if filter < width && chunk * CHUNK < block.patches.rows {
        let taps = row_of(&block.taps, filter, values);
        let bias = block.bias.at(filter, 0);
        let mix = row_of(&block.mix, filter, outputs);
        let mut of_taps = zeros(values);
        let mut of_bias = 0.0f32;
        let mut of_mix = zeros(outputs);
        for group in 0..CHUNK / UNROLLED {
            #[unroll]
            for member in 0..UNROLLED {
                let start = (group * UNROLLED + member) * length;
                let patch = shared(&rows, start, values);
                let of_output = shared(&rows, start + values, outputs);
                let hidden = sigmoid(dot(bias, &patch, &taps, values));
                let inner = slope(hidden, &of_output, &mix, outputs);
                add(&mut of_taps, inner, &patch, values);
                of_bias += inner;
                add(&mut of_mix, hidden, &of_output, outputs);
            }
        }
        store(filters, chunk * values * width + filter, width, &of_taps, values);
        biases[chunk * width + filter] = of_bias;
        store(mixes, (chunk * width + filter) * outputs, 1, &of_mix, outputs);
    }
}

/// The gradient before a sigmoid whose value is `hidden`.
#[cube]
fn slope(hidden: f32, of_output: &Array<f32>, mix: &Array<f32>, #[comptime] outputs: usize) -> f32 {
    dot(0.0, of_output, mix, outputs) * (hidden - hidden * hidden)
}

/// A row beyond the last is zero, and so adds nothing to any sum.
#[cube]
fn row_of(matrix: &Matrix, row: usize, #[comptime] length: usize) -> Array<f32> {
    let mut values = zeros(length);
    if row < matrix.rows {
        #[unroll]
        for at in 0..length {
            values[at] = matrix.at(row, at);
        }
    }
    values
}

#[cube]
fn share(
    memory: &mut SharedMemory<f32>,
    start: usize,
    matrix: &Matrix,
    row: usize,
    #[comptime] length: usize,
) {
    let values = row_of(matrix, row, length);
    #[unroll]
    for at in 0..length {
        memory[start + at] = values[at];
    }
}

#[cube]
fn shared(memory: &SharedMemory<f32>, start: usize, #[comptime] length: usize) -> Array<f32> {
    let mut values = Array::<f32>::new(length);
    #[unroll]
    for at in 0..length {
        values[at] = memory[start + at];
    }
    values
}

#[cube]
fn store(
    result: &mut Array<f32>,
    start: usize,
    step: usize,
    values: &Array<f32>,
    #[comptime] length: usize,
) {
    #[unroll]
    for at in 0..length {
        result[start + at * step] = values[at];
    }
}

#[cube]
pub(super) fn zeros(#[comptime] length: usize) -> Array<f32> {
    let mut values = Array::<f32>::new(length);
    #[unroll]
    for at in 0..length {
        values[at] = 0.0;
    }
    values
}

#[cube]
fn dot(start: f32, left: &Array<f32>, right: &Array<f32>, #[comptime] length: usize) -> f32 {
    let mut sum = start;
    #[unroll]
    for at in 0..length {
        sum += left[at] * right[at];
    }
    sum
}

/// `sums += scale * values`.
#[cube]
fn add(sums: &mut Array<f32>, scale: f32, values: &Array<f32>, #[comptime] length: usize) {
    #[unroll]
    for at in 0..length {
        sums[at] += scale * values[at];
    }
}

/// WGSL leaves an overflowing `exp` undefined. `max` would hide a NaN, and with it divergence.
/// The flags choose CUDA's intrinsics, which are good to a few units in the last place.
#[cube(fast_math = FastMath::all())]
pub(super) fn sigmoid(sum: f32) -> f32 {
    1.0 / (1.0 + f32::exp(select(sum < -80.0, 80.0, -sum)))
}
