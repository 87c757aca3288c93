//! `sigmoid(patches * filters + bias) * mix` and its gradients, for small patches and few outputs.
//!
//! A thread holds its sums in registers, and each kernel computes the sigmoids again. Nothing is
//! added atomically, so the order of every sum is fixed.

use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::launch::{Matrix, array, count, dims, empty, grid, matrix, transposed};
use super::sums;

/// The most values in a patch, and the most outputs. Larger blocks are left to matrix products.
pub(super) const MOST: usize = 8;
/// Rows that one thread sums a filter's gradients over. MNIST's batch then fills 200,000 threads.
const CHUNK: usize = 128;

/// The patches, filters, bias and mix. Their shapes must fit: checking each index would halve the speed.
pub(super) type Inputs<R> = [CubeTensor<R>; 4];

/// Runs `$kernel` on that many threads, with the block and its sizes around the other arguments.
macro_rules! launch {
    ($kernel:ident, $inputs:expr, $threads:expr, $($argument:expr),+) => {{
        let [patches, filters, bias, mix] = $inputs;
        let ((count, size), [_, values], [_, outputs]) =
            (grid(patches, $threads), dims(patches), dims(mix));
        let block = [patches, &transposed(filters), bias, mix].map(matrix);
        let [rows, taps, bias, mix] = block;
        let block = BlockLaunch::new(rows, taps, bias, mix);
        // SAFETY: the shapes fit, and each kernel stays within them.
        unsafe {
            $kernel::launch_unchecked(&patches.client, count, size, block, $($argument),+, values, outputs)
        }
    }};
}

pub(super) fn forward<R: CubeRuntime>(inputs: &Inputs<R>, result: &CubeTensor<R>) {
    let [rows, _] = dims(result);
    launch!(forward_kernel, inputs, rows, array(result));
}

pub(super) fn to_patches<R: CubeRuntime>(
    inputs: &Inputs<R>,
    gradient: &CubeTensor<R>,
    result: &CubeTensor<R>,
) {
    let [rows, _] = dims(result);
    launch!(patches_kernel, inputs, rows, matrix(gradient), array(result));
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
    launch!(weights_kernel, inputs, chunks * width, matrix(gradient), filters, bias, mix);
    parts.iter().zip(results).for_each(|(parts, result)| sums::of_columns(parts, result));
}

/// `taps` has a row for each filter.
#[derive(CubeLaunch, CubeType)]
struct Block {
    patches: Matrix,
    taps: Matrix,
    bias: Matrix,
    mix: Matrix,
}

/// One thread a row.
#[cube(launch_unchecked)]
fn forward_kernel(
    block: &Block,
    result: &mut Array<f32>,
    #[comptime] values: usize,
    #[comptime] outputs: usize,
) {
    let row = ABSOLUTE_POS;
    if row < block.patches.rows {
        let patch = line(&block.patches, row, values);
        let mut sums = zeros(outputs);
        for filter in 0..block.mix.rows {
            let taps = line(&block.taps, filter, values);
            let hidden = sigmoid(dot(&patch, &taps, values) + block.bias.at(0, filter));
            add(&mut sums, hidden, &line(&block.mix, filter, outputs), outputs);
        }
        store(result, row * outputs, 1, &sums, outputs);
    }
}

/// One thread a row.
#[cube(launch_unchecked)]
fn patches_kernel(
    block: &Block,
    gradient: &Matrix,
    result: &mut Array<f32>,
    #[comptime] values: usize,
    #[comptime] outputs: usize,
) {
    let row = ABSOLUTE_POS;
    if row < block.patches.rows {
        let patch = line(&block.patches, row, values);
        let pull = line(gradient, row, outputs);
        let mut sums = zeros(values);
        for filter in 0..block.mix.rows {
            let taps = line(&block.taps, filter, values);
            let hidden = sigmoid(dot(&patch, &taps, values) + block.bias.at(0, filter));
            let mix = line(&block.mix, filter, outputs);
            add(&mut sums, dot(&pull, &mix, outputs) * hidden * (1.0 - hidden), &taps, values);
        }
        store(result, row * values, 1, &sums, values);
    }
}

/// One thread for each filter and chunk of rows. Neighbouring threads read the same row.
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
    let width = block.mix.rows;
    let chunk = ABSOLUTE_POS / width;
    let filter = ABSOLUTE_POS % width;
    if chunk * CHUNK < block.patches.rows {
        let taps = line(&block.taps, filter, values);
        let bias = block.bias.at(0, filter);
        let mix = line(&block.mix, filter, outputs);
        let mut of_taps = zeros(values);
        let mut of_bias = 0.0f32;
        let mut of_mix = zeros(outputs);
        let end = usize::min((chunk + 1) * CHUNK, block.patches.rows);
        for row in chunk * CHUNK..end {
            let patch = line(&block.patches, row, values);
            let pull = line(gradient, row, outputs);
            let hidden = sigmoid(dot(&patch, &taps, values) + bias);
            let inner = dot(&pull, &mix, outputs) * hidden * (1.0 - hidden);
            add(&mut of_taps, inner, &patch, values);
            of_bias += inner;
            add(&mut of_mix, hidden, &pull, outputs);
        }
        store(filters, chunk * values * width + filter, width, &of_taps, values);
        biases[ABSOLUTE_POS] = of_bias;
        store(mixes, ABSOLUTE_POS * outputs, 1, &of_mix, outputs);
    }
}

#[cube]
fn line(matrix: &Matrix, row: usize, #[comptime] length: usize) -> Array<f32> {
    let mut values = Array::<f32>::new(length);
    #[unroll]
    for at in 0..length {
        values[at] = matrix.at(row, at);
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
fn dot(left: &Array<f32>, right: &Array<f32>, #[comptime] length: usize) -> f32 {
    let mut sum = 0.0f32;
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
