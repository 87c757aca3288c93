//! A block with large patches or many outputs: matrix products around the sigmoids, which it keeps.

use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::launch::{Matrix, array, count, dims, empty, launch, matrix, transposed};
use super::narrow::{Inputs, sigmoid};
use super::precision::Precision;
use super::product::multiply;
use super::sums;

pub(super) fn forward<R: CubeRuntime>(
    [patches, filters, bias, mix]: &Inputs<R>,
    [output, hidden]: &[CubeTensor<R>; 2],
) {
    multiply([patches, filters], hidden, Precision::Rounded);
    launch!(activate, hidden, count(hidden), matrix(bias), array(hidden));
    multiply([hidden, mix], output, Precision::Rounded);
}

/// Fills the gradients of the filters, the bias and the mix, and of the patches if they are wanted.
pub(super) fn backward<R: CubeRuntime>(
    [patches, filters, _, mix]: &Inputs<R>,
    [gradient, hidden]: [&CubeTensor<R>; 2],
    [of_filters, of_bias, of_mix]: &[CubeTensor<R>; 3],
    of_patches: Option<&CubeTensor<R>>,
) {
    let inner = &empty(hidden, dims::<R, 2>(hidden));
    multiply([&transposed(hidden), gradient], of_mix, Precision::Rounded);
    multiply([gradient, &transposed(mix)], inner, Precision::Rounded);
    launch!(slope, inner, count(inner), matrix(hidden), array(inner));
    sums::of_columns(inner, of_bias);
    multiply([&transposed(patches), inner], of_filters, Precision::Rounded);
    if let Some(of_patches) = of_patches {
        multiply([inner, &transposed(filters)], of_patches, Precision::Rounded);
    }
}

#[cube(launch)]
fn activate(bias: &Matrix, sums: &mut Array<f32>) {
    if ABSOLUTE_POS < sums.len() {
        sums[ABSOLUTE_POS] = sigmoid(sums[ABSOLUTE_POS] + bias.at(0, ABSOLUTE_POS % bias.columns));
    }
}

#[cube(launch)]
fn slope(hidden: &Matrix, gradient: &mut Array<f32>) {
    if ABSOLUTE_POS < gradient.len() {
        let value = hidden.at(ABSOLUTE_POS / hidden.columns, ABSOLUTE_POS % hidden.columns);
        gradient[ABSOLUTE_POS] *= value - value * value;
    }
}
