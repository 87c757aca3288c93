//! Queueing a kernel of our own among the operations that burn fuses.

use burn::Tensor;
use burn::tensor::{DType, Shape, TensorPrimitive};
use burn_cubecl::fusion::FusionCubeRuntime;
use burn_cubecl::ops::numeric::empty_device_contiguous_dtype;
use burn_cubecl::tensor::CubeTensor;
use burn_cubecl::{BoolElement, CubeRuntime};
use burn_fusion::FusionHandle;
use burn_fusion::stream::{Operation, OperationStreams};
use burn_ir::{CustomOpIr, HandleContainer, OperationIr, TensorIr};

use super::{Device, Gpu};

/// Fills a row-major result from its inputs, which may have any strides.
type Launch<R, const INPUTS: usize> = fn([CubeTensor<R>; INPUTS], CubeTensor<R>);

/// A result of this `shape`, which `launch` fills when fusion reaches it. Nothing waits for it.
pub(super) fn queue<R: CubeRuntime, T: BoolElement, const INPUTS: usize>(
    name: &'static str,
    inputs: [&Tensor<Gpu<R, T>, 2>; INPUTS],
    shape: [usize; 2],
    launch: Launch<R, INPUTS>,
) -> Tensor<Gpu<R, T>, 2> {
    let inputs = inputs.map(|tensor| tensor.clone().into_primitive().tensor());
    let (client, streams) = (inputs[0].client.clone(), OperationStreams::with_inputs(&inputs));
    let inputs = inputs.map(|tensor| tensor.into_ir());
    let result = TensorIr::uninit(client.create_empty_handle(), Shape::new(shape), DType::F32);
    let description = CustomOpIr::new(name, &inputs, std::slice::from_ref(&result));
    let queued = Queued { inputs, result, launch };
    let mut results = client.register(streams, OperationIr::Custom(description), queued);
    Tensor::from_primitive(TensorPrimitive::Float(results.remove(0)))
}

#[derive(Debug)]
struct Queued<R: CubeRuntime, const INPUTS: usize> {
    inputs: [TensorIr; INPUTS],
    result: TensorIr,
    launch: Launch<R, INPUTS>,
}

impl<R: CubeRuntime, const INPUTS: usize> Operation<FusionCubeRuntime<R>> for Queued<R, INPUTS> {
    fn execute(&self, handles: &mut HandleContainer<FusionHandle<FusionCubeRuntime<R>>>) {
        // The backend's type for booleans plays no part in a float tensor's handle.
        let inputs =
            self.inputs.each_ref().map(|input| handles.get_float_tensor::<Device<R, u32>>(input));
        let (client, device) = (inputs[0].client.clone(), inputs[0].device.clone());
        let result =
            empty_device_contiguous_dtype(client, device, self.result.shape.clone(), DType::F32);
        (self.launch)(inputs, result.clone());
        handles.register_float_tensor::<Device<R, u32>>(&self.result.id, result);
    }
}
