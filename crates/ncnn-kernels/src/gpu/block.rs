//! `sigmoid(patches * filters + bias) * mix` and its gradients, for small patches and few outputs.
//!
//! A thread holds its sums in registers, and each kernel computes the sigmoids again. Nothing is
//! added atomically, so the order of every sum is fixed.

use burn_cubecl::tensor::CubeTensor;
use burn_cubecl::{BoolElement, CubeRuntime};
use cubecl::calculate_cube_count_elemwise;
use cubecl::prelude::*;

use super::{Gpu, custom};
use crate::BlockWeights;

/// The most values in a patch, and the most outputs. Larger blocks are left to matrix products.
const MOST: usize = 8;
/// Rows that one thread sums a filter's gradients over. MNIST's batch then fills 200,000 threads.
const CHUNK: usize = 128;

type Matrix<R, T> = burn::Tensor<Gpu<R, T>, 2>;

pub(super) fn fits<R: CubeRuntime, T: BoolElement>(weights: &BlockWeights<Gpu<R, T>>) -> bool {
    weights.filters.dims()[0] <= MOST && weights.mix.dims()[1] <= MOST
}

pub(super) fn forward<R: CubeRuntime, T: BoolElement>(
    patches: Matrix<R, T>,
    BlockWeights { filters, bias, mix }: &BlockWeights<Gpu<R, T>>,
) -> Matrix<R, T> {
    let shape = [patches.dims()[0], mix.dims()[1]];
    custom::queue("ncnn block", [&patches, filters, bias, mix], shape, |inputs, result| {
        let Grid { client, count, size, values, outputs } = Grid::new(&inputs, |rows, _| rows);
        let result = result.into_tensor_arg();
        forward_kernel::launch(&client, count, size, arguments(inputs), result, values, outputs);
    })
}

pub(super) fn to_patches<R: CubeRuntime, T: BoolElement>(
    patches: &Matrix<R, T>,
    BlockWeights { filters, bias, mix }: &BlockWeights<Gpu<R, T>>,
    gradient: &Matrix<R, T>,
) -> Matrix<R, T> {
    let inputs = [gradient, patches, filters, bias, mix];
    custom::queue("ncnn block to patches", inputs, patches.dims(), |inputs, result| {
        let [gradient, inputs @ ..] = inputs;
        let Grid { client, count, size, values, outputs } = Grid::new(&inputs, |rows, _| rows);
        let (block, [gradient, result]) =
            (arguments(inputs), [gradient, result].map(CubeTensor::into_tensor_arg));
        patches_kernel::launch(&client, count, size, block, gradient, result, values, outputs);
    })
}

pub(super) fn to_weights<R: CubeRuntime, T: BoolElement>(
    patches: &Matrix<R, T>,
    BlockWeights { filters, bias, mix }: &BlockWeights<Gpu<R, T>>,
    gradient: &Matrix<R, T>,
) -> BlockWeights<Gpu<R, T>> {
    let ([rows, values], [width, outputs]) = (patches.dims(), mix.dims());
    let lines = values + 1 + outputs;
    let inputs = [gradient, patches, filters, bias, mix];
    let shape = [rows.div_ceil(CHUNK), lines * width];
    let chunks = custom::queue("ncnn block to weights", inputs, shape, |inputs, result| {
        let [gradient, inputs @ ..] = inputs;
        let Grid { client, count, size, values, outputs } =
            Grid::new(&inputs, |rows, width| rows.div_ceil(CHUNK) * width);
        let (block, [gradient, result]) =
            (arguments(inputs), [gradient, result].map(CubeTensor::into_tensor_arg));
        weights_kernel::launch(&client, count, size, block, gradient, result, values, outputs);
    });
    let sums = chunks.sum_dim(0).reshape([lines, width]);
    BlockWeights {
        filters: sums.clone().narrow(0, 0, values),
        bias: sums.clone().narrow(0, values, 1),
        mix: sums.narrow(0, values + 1, outputs).transpose(),
    }
}

/// Where a kernel runs, on how many threads, and the sizes that it is compiled for.
struct Grid<R: CubeRuntime> {
    client: ComputeClient<R>,
    count: CubeCount,
    size: CubeDim,
    values: usize,
    outputs: usize,
}

impl<R: CubeRuntime> Grid<R> {
    /// `threads` is given the rows and the width.
    fn new([patches, _, _, mix]: &[CubeTensor<R>; 4], threads: fn(usize, usize) -> usize) -> Self {
        let ([rows, values], [width, outputs]) =
            (patches.meta.shape().dims(), mix.meta.shape().dims());
        let (client, threads) = (patches.client.clone(), threads(rows, width));
        let size = CubeDim::new(&client, threads);
        let count = calculate_cube_count_elemwise(&client, threads, size);
        Self { client, count, size, values, outputs }
    }
}

#[derive(CubeLaunch, CubeType)]
struct Block {
    patches: Tensor<f32>,
    filters: Tensor<f32>,
    bias: Tensor<f32>,
    mix: Tensor<f32>,
}

fn arguments<R: CubeRuntime>(inputs: [CubeTensor<R>; 4]) -> BlockLaunch<R> {
    let [patches, filters, bias, mix] = inputs.map(CubeTensor::into_tensor_arg);
    BlockLaunch::new(patches, filters, bias, mix)
}

/// One thread a row.
#[cube(launch)]
fn forward_kernel(
    block: &Block,
    result: &mut Tensor<f32>,
    #[comptime] values: usize,
    #[comptime] outputs: usize,
) {
    let row = ABSOLUTE_POS;
    if row < block.patches.shape(0) {
        let patch = line(&block.patches, row, 0usize, values);
        let mut sums = zeros(outputs);
        for filter in 0..block.mix.shape(0) {
            let taps = line(&block.filters, filter, 1usize, values);
            let hidden = sigmoid(dot(&patch, &taps, values) + bias_of(block, filter));
            add(&mut sums, hidden, &line(&block.mix, filter, 0usize, outputs), outputs);
        }
        store(result, row * outputs, 1, &sums, outputs);
    }
}

/// One thread a row.
#[cube(launch)]
fn patches_kernel(
    block: &Block,
    gradient: &Tensor<f32>,
    result: &mut Tensor<f32>,
    #[comptime] values: usize,
    #[comptime] outputs: usize,
) {
    let row = ABSOLUTE_POS;
    if row < block.patches.shape(0) {
        let patch = line(&block.patches, row, 0usize, values);
        let pull = line(gradient, row, 0usize, outputs);
        let mut sums = zeros(values);
        for filter in 0..block.mix.shape(0) {
            let taps = line(&block.filters, filter, 1usize, values);
            let hidden = sigmoid(dot(&patch, &taps, values) + bias_of(block, filter));
            let mix = line(&block.mix, filter, 0usize, outputs);
            add(&mut sums, dot(&pull, &mix, outputs) * hidden * (1.0 - hidden), &taps, values);
        }
        store(result, row * values, 1, &sums, values);
    }
}

/// One thread for each filter and chunk of rows. Neighbouring threads read the same row and write
/// side by side: a chunk's result has a line for each tap, the bias and each output.
#[cube(launch)]
fn weights_kernel(
    block: &Block,
    gradient: &Tensor<f32>,
    result: &mut Tensor<f32>,
    #[comptime] values: usize,
    #[comptime] outputs: usize,
) {
    let width = block.mix.shape(0);
    let chunk = ABSOLUTE_POS / width;
    let filter = ABSOLUTE_POS % width;
    if chunk < result.shape(0) {
        let taps = line(&block.filters, filter, 1usize, values);
        let bias = bias_of(block, filter);
        let mix = line(&block.mix, filter, 0usize, outputs);
        let mut of_taps = zeros(values);
        let mut of_bias = 0.0f32;
        let mut of_mix = zeros(outputs);
        let end = usize::min((chunk + 1) * CHUNK, block.patches.shape(0));
        for row in chunk * CHUNK..end {
            let patch = line(&block.patches, row, 0usize, values);
            let pull = line(gradient, row, 0usize, outputs);
            let hidden = sigmoid(dot(&patch, &taps, values) + bias);
            let inner = dot(&pull, &mix, outputs) * hidden * (1.0 - hidden);
            add(&mut of_taps, inner, &patch, values);
            of_bias += inner;
            add(&mut of_mix, hidden, &pull, outputs);
        }
        let start = chunk * result.shape(1) + filter;
        store(result, start, width, &of_taps, values);
        result[start + values * width] = of_bias;
        store(result, start + values * width + width, width, &of_mix, outputs);
    }
}

/// The row (`axis` 0) or column (`axis` 1) at `index`.
#[cube]
fn line(
    matrix: &Tensor<f32>,
    index: usize,
    #[comptime] axis: usize,
    #[comptime] length: usize,
) -> Array<f32> {
    let start = index * matrix.stride(axis);
    let step = matrix.stride(comptime!(1 - axis));
    let mut values = Array::<f32>::new(length);
    #[unroll]
    for at in 0..length {
        values[at] = matrix[start + at * step];
    }
    values
}

#[cube]
fn bias_of(block: &Block, filter: usize) -> f32 {
    block.bias[filter * block.bias.stride(1)]
}

#[cube]
fn store(
    result: &mut Tensor<f32>,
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
fn zeros(#[comptime] length: usize) -> Array<f32> {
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
#[cube]
fn sigmoid(sum: f32) -> f32 {
    1.0 / (1.0 + f32::exp(select(sum < -80.0, 80.0, -sum)))
}
