//! The 3x3 [`Convolution`], computed directly. It has too few channels to gain from a matrix product.

use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::launch::{CUBE, Matrix, Planes, array, count, dims, empty, launch, matrix, planes};
use super::narrow::zeros;
use super::steps::within;
use super::sums::{self, over_cube};
use crate::Convolution;
use crate::ops::convolution::finite;

const TAPS: usize = 9;
/// The most outputs that one thread computes, which share what it reads.
const OUTPUTS: usize = 4;
/// Pixels that one cube sums a channel's gradients over.
const CHUNK: usize = 8 * CUBE;

#[derive(CubeLaunch, CubeType)]
struct Layer {
    width: usize,
    height: usize,
    dilation: usize,
    low: f32,
    high: f32,
}

impl Convolution {
    fn argument<R: CubeRuntime>(self, pixels: usize) -> LayerLaunch<R> {
        let [low, high] = finite(self.bounds);
        LayerLaunch::new(self.width, pixels / self.width, self.dilation, low, high)
    }
}

fn sequence<R: CubeRuntime>(inputs: &[CubeTensor<R>]) -> SequenceArg<R, Planes> {
    let mut sequence = SequenceArg::new();
    inputs.iter().for_each(|input| sequence.push(planes(input)));
    sequence
}

pub(super) fn forward<R: CubeRuntime>(
    layer: Convolution,
    inputs: &[CubeTensor<R>],
    weights: &CubeTensor<R>,
    result: &CubeTensor<R>,
) {
    let [images, outputs, pixels] = dims(result);
    let each = outputs.min(OUTPUTS);
    let (threads, layer) = (images * outputs.div_ceil(each) * pixels, layer.argument(pixels));
    launch!(
        forward_kernel,
        result,
        threads,
        layer,
        sequence(inputs),
        matrix(weights),
        array(result),
        each
    );
}

pub(super) fn backward<R: CubeRuntime>(
    layer: Convolution,
    inputs: &[CubeTensor<R>],
    [weights, output, gradient]: &[CubeTensor<R>; 3],
    of_weights: &CubeTensor<R>,
    of_inputs: &[CubeTensor<R>],
) {
    let shape @ [images, outputs, pixels] = dims(output);
    let (layer, of_sums) = (|| layer.argument(pixels), &empty(output, shape));
    launch!(
        unclamp_kernel,
        of_sums,
        count(of_sums),
        layer(),
        planes(output),
        planes(gradient),
        array(of_sums)
    );

    let mut channels = 0;
    for result in of_inputs {
        let (weights, [_, own, _]) = (matrix(weights), dims(result));
        launch!(
            inputs_kernel,
            of_sums,
            count(result),
            layer(),
            planes(of_sums),
            weights,
            array(result),
            channels,
            own
        );
        channels += own;
    }

    let chunks = (images * pixels).div_ceil(CHUNK);
    let parts = &empty(of_sums, [chunks, count(of_weights)]);
    let threads = chunks * outputs * channels * CUBE;
    launch!(
        weights_kernel,
        of_sums,
        threads,
        layer(),
        sequence(inputs),
        planes(of_sums),
        array(parts),
        channels
    );
    sums::of_columns(parts, of_weights);
}

/// What a `tap` sees from the pixel in row `y` and column `x`.
#[cube]
fn seen(
    layer: &Layer,
    planes: &Planes,
    image: usize,
    channel: usize,
    y: usize,
    x: usize,
    #[comptime] tap: usize,
) -> f32 {
    // Before the first row or column, these wrap round to beyond the last.
    let row = y + comptime!(tap / 3) * layer.dilation - layer.dilation;
    let column = x + comptime!(tap % 3) * layer.dilation - layer.dilation;
    let mut value = 0.0f32;
    if row < layer.height && column < layer.width {
        value = planes.at(image, channel, row * layer.width + column);
    }
    value
}

/// One thread for a pixel of `each` outputs.
#[cube(launch)]
fn forward_kernel(
    layer: &Layer,
    inputs: &Sequence<Planes>,
    weights: &Matrix,
    result: &mut Array<f32>,
    #[comptime] each: usize,
) {
    let pixels = layer.width * layer.height;
    let groups = weights.rows.div_ceil(each);
    let pixel = ABSOLUTE_POS % pixels;
    let first = ABSOLUTE_POS / pixels % groups * each;
    let image = ABSOLUTE_POS / pixels / groups;
    if image * weights.rows * pixels < result.len() {
        let y = pixel / layer.width;
        let x = pixel % layer.width;
        let mut sums = zeros(each);
        let mut column = 0usize;
        #[unroll]
        for part in 0..inputs.len() {
            let planes = inputs.index(part);
            for channel in 0..planes.channels {
                #[unroll]
                for tap in 0..TAPS {
                    let value = seen(layer, planes, image, channel, y, x, tap);
                    #[unroll]
                    for at in 0..each {
                        let output = usize::min(first + at, weights.rows - 1);
                        sums[at] += value * weights.at(output, column + tap);
                    }
                }
                column += TAPS;
            }
        }
        #[unroll]
        for at in 0..each {
            let output = first + at;
            if output < weights.rows {
                let sum = sums[at] + weights.at(output, column);
                result[(image * weights.rows + output) * pixels + pixel] =
                    within(sum, layer.low, layer.high);
            }
        }
    }
}

/// The gradient before the clamp.
#[cube(launch)]
fn unclamp_kernel(layer: &Layer, output: &Planes, gradient: &Planes, result: &mut Array<f32>) {
    let pixel = ABSOLUTE_POS % output.pixels;
    let channel = ABSOLUTE_POS / output.pixels % output.channels;
    let image = ABSOLUTE_POS / output.pixels / output.channels;
    if image < output.images {
        let value = output.at(image, channel, pixel);
        let inside = value > layer.low && value < layer.high;
        result[ABSOLUTE_POS] = select(inside, gradient.at(image, channel, pixel), 0.0);
    }
}

/// One thread for each pixel of `channels` inputs, from the `first` on.
#[cube(launch)]
fn inputs_kernel(
    layer: &Layer,
    of_sums: &Planes,
    weights: &Matrix,
    result: &mut Array<f32>,
    first: usize,
    channels: usize,
) {
    let pixel = ABSOLUTE_POS % of_sums.pixels;
    let column = (first + ABSOLUTE_POS / of_sums.pixels % channels) * TAPS;
    let image = ABSOLUTE_POS / of_sums.pixels / channels;
    if image < of_sums.images {
        let y = pixel / layer.width;
        let x = pixel % layer.width;
        let mut sum = 0.0f32;
        for output in 0..of_sums.channels {
            #[unroll]
            for tap in 0..TAPS {
                let value = seen(layer, of_sums, image, output, y, x, comptime!(TAPS - 1 - tap));
                sum += value * weights.at(output, column + tap);
            }
        }
        result[ABSOLUTE_POS] = sum;
    }
}

/// One cube for each chunk of pixels, output and input channel. The last channel's also has the bias.
#[cube(launch)]
fn weights_kernel(
    layer: &Layer,
    inputs: &Sequence<Planes>,
    of_sums: &Planes,
    parts: &mut Array<f32>,
    channels: usize,
) {
    let channel = CUBE_POS % channels;
    let line = CUBE_POS / channels;
    let start = line / of_sums.channels * CHUNK;
    let end = usize::min(start + CHUNK, of_sums.images * of_sums.pixels);
    let mut sums = zeros(comptime!(TAPS + 1));
    let mut first = 0usize;
    #[unroll]
    for part in 0..inputs.len() {
        let planes = inputs.index(part);
        if channel >= first && channel < first + planes.channels {
            for at in range_stepped(start + UNIT_POS as usize, end, CUBE) {
                let image = at / of_sums.pixels;
                let pixel = at % of_sums.pixels;
                let y = pixel / layer.width;
                let x = pixel % layer.width;
                let slope = of_sums.at(image, line % of_sums.channels, pixel);
                #[unroll]
                for tap in 0..TAPS {
                    sums[tap] += slope * seen(layer, planes, image, channel - first, y, x, tap);
                }
                sums[TAPS] += slope;
            }
        }
        first += planes.channels;
    }
    #[unroll]
    for tap in 0..comptime!(TAPS + 1) {
        let total = over_cube(sums[tap], 1usize);
        if UNIT_POS == 0 && start < end && (comptime!(tap < TAPS) || channel + 1 == channels) {
            parts[line * (channels * TAPS + 1) + channel * TAPS + tap] = total;
        }
    }
}
