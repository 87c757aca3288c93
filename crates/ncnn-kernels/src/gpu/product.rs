//! Matrix products: small ones in one plain kernel, and the others by cuBLAS or cubek.

use burn::tensor::DType;
use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;
use cubek::matmul::definition::{MatmulElems, MatmulGlobalElems};
use cubek::matmul::launch::{Strategy, launch_ref};
use cubek::std::InputBinding;

use super::launch::{Matrix, array, count, dims, launch, matrix};
use super::precision::Precision;

/// A product is small if its sums are this short, and it has this few multiply-adds in all.
const SHORT: usize = 160;
const FEW: usize = 1 << 24;

pub(super) fn multiply<R: CubeRuntime>(
    [left, right]: [&CubeTensor<R>; 2],
    result: &CubeTensor<R>,
    #[cfg_attr(not(feature = "cuda"), expect(unused_variables))] precision: Precision,
) {
    let [_, inner] = dims(left);
    if inner <= SHORT && inner * count(result) <= FEW || count(result) == 0 {
        return launch!(small, result, count(result), matrix(left), matrix(right), array(result));
    }
    #[cfg(feature = "cuda")]
    if super::cublas::multiply([left, right], result, precision) {
        return;
    }
    // One strategy for all shapes, since tuning takes minutes. It has no use for tensor cores, and
    // so is exact.
    let float = DType::F32.into();
    let [left, right] =
        [left, right].map(|factor| InputBinding::new(factor.clone().binding(), float));
    let types =
        &mut MatmulElems::from_globals(&MatmulGlobalElems { lhs: float, rhs: float, out: float });
    let strategy = Strategy::SimpleUnit(Default::default());
    launch_ref(&strategy, &result.client, left, right, result.clone().binding(), types)
        .expect("this strategy is cubek's own fallback, which needs no special hardware");
}

#[cube(launch)]
fn small(left: &Matrix, right: &Matrix, result: &mut Array<f32>) {
    let row = ABSOLUTE_POS / right.columns;
    let column = ABSOLUTE_POS % right.columns;
    if row < left.rows {
        let mut sum = 0.0f32;
        for at in 0..left.columns {
            sum += left.at(row, at) * right.at(at, column);
        }
        result[ABSOLUTE_POS] = sum;
    }
}
