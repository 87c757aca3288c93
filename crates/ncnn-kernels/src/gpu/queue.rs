//! Queueing kernels of our own among the operations that burn fuses.

use std::fmt;

use burn::Tensor;
use burn::tensor::{DType, Shape, TensorPrimitive};
use burn_cubecl::fusion::FusionCubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use burn_cubecl::{BoolElement, CubeRuntime};
use burn_fusion::stream::{Operation, OperationStreams};
use burn_fusion::{FusionHandle, FusionTensor};
use burn_ir::{CustomOpIr, HandleContainer, OperationIr, TensorIr};

use super::launch::empty;
use super::{Device, Gpu};

/// A tensor of any rank, whose values may not have been computed yet.
pub(super) type Lazy<R> = FusionTensor<FusionCubeRuntime<R>>;

pub(super) fn lazy<R: CubeRuntime, T: BoolElement, const D: usize>(
    tensor: Tensor<Gpu<R, T>, D>,
) -> Lazy<R> {
    tensor.into_primitive().tensor()
}

pub(super) fn ranked<R: CubeRuntime, T: BoolElement, const D: usize>(
    tensor: Lazy<R>,
) -> Tensor<Gpu<R, T>, D> {
    Tensor::from_primitive(TensorPrimitive::Float(tensor))
}

/// Row-major results of these `shapes`, which `launch` fills from the inputs when fusion reaches
/// it. Nothing waits for that. The inputs may have any strides.
pub(super) fn queue_many<R: CubeRuntime>(
    name: &'static str,
    inputs: Vec<Lazy<R>>,
    shapes: Vec<Shape>,
    launch: impl Fn(&[CubeTensor<R>], &[CubeTensor<R>]) + Send + Sync + 'static,
) -> Vec<Lazy<R>> {
    assert!(inputs.iter().all(|input| input.dtype == DType::F32), "{name} takes only f32");
    let (client, streams) = (inputs[0].client.clone(), OperationStreams::with_inputs(&inputs));
    let inputs: Vec<_> = inputs.into_iter().map(Lazy::into_ir).collect();
    let blank = |shape| TensorIr::uninit(client.create_empty_handle(), shape, DType::F32);
    let results: Vec<_> = shapes.into_iter().map(blank).collect();
    let description = OperationIr::Custom(CustomOpIr::new(name, &inputs, &results));
    client.register(streams, description, Queued { inputs, results, launch: Box::new(launch) })
}

/// [`queue_many`], for a fixed number of tensors.
pub(super) fn queue<R: CubeRuntime, const IN: usize, const OUT: usize>(
    name: &'static str,
    inputs: [Lazy<R>; IN],
    shapes: [impl Into<Shape>; OUT],
    launch: impl Fn(&[CubeTensor<R>; IN], &[CubeTensor<R>; OUT]) + Send + Sync + 'static,
) -> [Lazy<R>; OUT] {
    let shapes = shapes.map(Into::into).into();
    let results = queue_many(name, inputs.into(), shapes, move |inputs, results| {
        launch(&inputs.as_chunks().0[0], &results.as_chunks().0[0]);
    });
    results.try_into().expect("each shape has a result")
}

type Launch<R> = dyn Fn(&[CubeTensor<R>], &[CubeTensor<R>]) + Send + Sync;

struct Queued<R: CubeRuntime> {
    inputs: Vec<TensorIr>,
    results: Vec<TensorIr>,
    launch: Box<Launch<R>>,
}

impl<R: CubeRuntime> fmt::Debug for Queued<R> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Queued").field(&self.inputs).field(&self.results).finish()
    }
}

impl<R: CubeRuntime> Operation<FusionCubeRuntime<R>> for Queued<R> {
    fn execute(&self, handles: &mut HandleContainer<FusionHandle<FusionCubeRuntime<R>>>) {
        // The backend's type for booleans plays no part in a float tensor's handle.
        let fetch = |input| handles.get_float_tensor::<Device<R, u32>>(input);
        let inputs: Vec<_> = self.inputs.iter().map(fetch).collect();
        let results: Vec<_> =
            self.results.iter().map(|result| empty(&inputs[0], result.shape.clone())).collect();
        (self.launch)(&inputs, &results);
        for (result, values) in self.results.iter().zip(results) {
            handles.register_float_tensor::<Device<R, u32>>(&result.id, values);
        }
    }
}
