//! The loss, the weights' update and ADMM's update, each in one pass.

use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::launch::{CUBE, Matrix, Planes, array, count, dims, empty, launch, matrix, planes};
use super::sums::{self, over_cube};
use crate::adam::{AdamStep, EPSILON};
use crate::ops::convolution::finite;
use crate::{LossWeights, SplitStep};

/// The most cubes that share the loss's terms.
const CUBES: usize = 1024;

pub(super) fn mixed_loss<R: CubeRuntime>(
    [output, target]: &[CubeTensor<R>; 2],
    [loss, gradient]: &[CubeTensor<R>; 2],
    weights: LossWeights,
) {
    let cubes = count(output).div_ceil(CUBE).min(CUBES);
    let parts = &empty(output, [cubes, 1]);
    let [squared, absolute] =
        [weights.squared, weights.absolute].map(|weight| weight / count(output) as f32);
    let ([output, target], results) = ([output, target].map(matrix), [parts, gradient].map(array));
    let [sums, slopes] = results;
    launch!(loss_kernel, loss, cubes * CUBE, output, target, sums, slopes, squared, absolute);
    sums::of_columns(parts, loss);
}

#[cube(launch)]
fn loss_kernel(
    output: &Matrix,
    target: &Matrix,
    sums: &mut Array<f32>,
    gradient: &mut Array<f32>,
    squared: f32,
    absolute: f32,
) {
    let mut sum = 0.0f32;
    for at in range_stepped(ABSOLUTE_POS, gradient.len(), sums.len() * CUBE) {
        let row = at / output.columns;
        let column = at % output.columns;
        let error = output.at(row, column) - target.at(row, column);
        sum += error * error * squared + f32::abs(error) * absolute;
        let sign = f32::cast_from(error > 0.0) - f32::cast_from(error < 0.0);
        gradient[at] = 2.0 * squared * error + absolute * sign;
    }
    let total = over_cube(sum, 1usize);
    if UNIT_POS == 0 {
        sums[CUBE_POS] = total;
    }
}

/// From the weights, their gradient and their two moments, to the weights and their moments.
pub(super) fn adam<R: CubeRuntime>(
    inputs: &[CubeTensor<R>; 4],
    results: &[CubeTensor<R>; 3],
    AdamStep { betas: [beta1, beta2], rate, correction, keep, gradient_floor }: AdamStep,
) {
    let [weights, gradient, first, second] = inputs.each_ref().map(matrix);
    let before = AdamStateLaunch::new(weights, gradient, first, second);
    let ([weights, first, second], threads) = (results.each_ref().map(array), count(&results[0]));
    let step = StepLaunch::new(beta1, beta2, rate, correction, keep, gradient_floor);
    launch!(adam_kernel, &results[0], threads, before, step, weights, first, second);
}

#[derive(CubeLaunch, CubeType)]
struct AdamState {
    weights: Matrix,
    gradient: Matrix,
    first: Matrix,
    second: Matrix,
}

/// An [`AdamStep`], for a kernel.
#[derive(CubeLaunch, CubeType)]
struct Step {
    beta1: f32,
    beta2: f32,
    rate: f32,
    correction: f32,
    keep: f32,
    gradient_floor: f32,
}

#[cube(launch)]
fn adam_kernel(
    before: &AdamState,
    step: &Step,
    weights: &mut Array<f32>,
    first: &mut Array<f32>,
    second: &mut Array<f32>,
) {
    let row = ABSOLUTE_POS / before.weights.columns;
    let column = ABSOLUTE_POS % before.weights.columns;
    if row < before.weights.rows {
        let gradient = before.gradient.at(row, column) + step.gradient_floor;
        let mean = before.first.at(row, column) * step.beta1 + gradient * (1.0 - step.beta1);
        let square =
            before.second.at(row, column) * step.beta2 + gradient * gradient * (1.0 - step.beta2);
        let scale = f32::sqrt(square * step.correction) + EPSILON;
        weights[ABSOLUTE_POS] =
            before.weights.at(row, column) * step.keep - mean * step.rate / scale;
        first[ABSOLUTE_POS] = mean;
        second[ABSOLUTE_POS] = square;
    }
}

/// From the copy, the anchor, the least-squares step and the thresholds, to the copy and the anchor.
pub(super) fn split<R: CubeRuntime>(
    [copy, anchor, mapped, thresholds]: &[CubeTensor<R>; 4],
    results: &[CubeTensor<R>; 2],
    SplitStep { relaxation, bounds }: SplitStep,
) {
    let ([images, _, pixels], [low, high]) = (dims(mapped), finite(bounds));
    let before = SplitStateLaunch::new(planes(copy), planes(anchor), planes(mapped), relaxation);
    let ([copy, anchor], thresholds) = (results.each_ref().map(array), matrix(thresholds));
    launch!(split_kernel, mapped, images * pixels, before, thresholds, copy, anchor, low, high);
}

#[derive(CubeLaunch, CubeType)]
struct SplitState {
    copy: Planes,
    anchor: Planes,
    mapped: Planes,
    relaxation: f32,
}

#[cube]
fn relaxed(state: &SplitState, image: usize, part: usize, pixel: usize) -> f32 {
    state.mapped.at(image, part, pixel) * state.relaxation
        + state.copy.at(image, part, pixel) * (2.0 - state.relaxation)
        - state.anchor.at(image, part, pixel)
}

/// One thread a pixel.
#[cube(launch)]
fn split_kernel(
    before: &SplitState,
    thresholds: &Matrix,
    copy: &mut Array<f32>,
    anchor: &mut Array<f32>,
    low: f32,
    high: f32,
) {
    let parts = before.mapped.channels;
    let pixels = before.mapped.pixels;
    let image = ABSOLUTE_POS / pixels;
    let pixel = ABSOLUTE_POS % pixels;
    if image < before.mapped.images {
        let mut square = 0.0f32;
        for part in 0..parts {
            let sum = relaxed(before, image, part, pixel);
            square += sum * sum;
        }
        let length = f32::sqrt(square);
        let excess = length - thresholds.at(image, 0);
        let kept = select(excess > 0.0, excess / length, 0.0);
        for part in 0..parts {
            let sum = relaxed(before, image, part, pixel);
            let shrunk = within(sum * kept, low, high);
            let at = (image * parts + part) * pixels + pixel;
            copy[at] = shrunk;
            anchor[at] = 2.0 * shrunk - sum;
        }
    }
}

/// Unlike `clamp`, it keeps a NaN.
#[cube]
pub(super) fn within(value: f32, low: f32, high: f32) -> f32 {
    select(value < low, low, select(value > high, high, value))
}
