//! A matrix product that stays off the tensor cores.

use burn::Tensor;
use burn::tensor::DType;
use burn_cubecl::tensor::CubeTensor;
use burn_cubecl::{BoolElement, CubeRuntime};
use cubek::matmul::definition::{MatmulElems, MatmulGlobalElems};
use cubek::matmul::launch::{Strategy, launch_ref};
use cubek::std::InputBinding;

use super::{Gpu, custom};

pub(super) fn exact<R: CubeRuntime, T: BoolElement>(
    left: Tensor<Gpu<R, T>, 2>,
    right: Tensor<Gpu<R, T>, 2>,
) -> Tensor<Gpu<R, T>, 2> {
    let ([rows, inner], [depth, columns]) = (left.dims(), right.dims());
    assert_eq!(inner, depth, "the factors' shapes do not fit");
    custom::queue("ncnn product", [&left, &right], [rows, columns], launch)
}

/// cubek lowers the precision only in the strategies that need tensor cores.
fn launch<R: CubeRuntime>(factors: [CubeTensor<R>; 2], result: CubeTensor<R>) {
    let (client, float) = (result.client.clone(), DType::F32.into());
    let [left, right] = factors.map(|factor| InputBinding::new(factor.binding(), float));
    let mut types =
        MatmulElems::from_globals(&MatmulGlobalElems { lhs: float, rhs: float, out: float });
    let strategy = Strategy::SimpleUnit(Default::default());
    launch_ref(&strategy, &client, left, right, result.binding(), &mut types)
        .expect("this strategy is cubek's own fallback, which needs no special hardware");
}
