//! Handing tensors to a kernel.
//!
//! CubeCL copies the shape and strides of a `Tensor` argument to the device before each launch,
//! which takes longer than most of these kernels. An `Array` and a few numbers need no copy.

use burn::tensor::{DType, Shape};
use burn_cubecl::CubeRuntime;
use burn_cubecl::ops::numeric::empty_device_contiguous_dtype;
use burn_cubecl::tensor::CubeTensor;
use cubecl::calculate_cube_count_elemwise;
use cubecl::prelude::*;

use super::sentinel::Sentinel;

/// Threads in a cube. WebGPU promises no more.
pub(super) const CUBE: usize = 256;

/// `launch!(kernel, tensor, threads, arguments...)` runs at least that many threads on the tensor's
/// device, with checked indices.
macro_rules! launch {
    ($kernel:ident, $tensor:expr, $threads:expr, $($argument:expr),+ $(,)?) => {{
        let (count, size) = $crate::gpu::launch::grid($tensor, $threads);
        $kernel::launch(&$tensor.client, count, size, $($argument),+)
    }};
}

pub(super) use launch;

pub(super) fn grid<R: CubeRuntime>(on: &CubeTensor<R>, threads: usize) -> (CubeCount, CubeDim) {
    let size = CubeDim::new_1d(CUBE as u32);
    (calculate_cube_count_elemwise(&on.client, threads, size), size)
}

/// Row-major room on the device of `beside`.
pub(super) fn empty<R: CubeRuntime>(
    beside: &CubeTensor<R>,
    shape: impl Into<Shape>,
) -> CubeTensor<R> {
    let (client, device) = (beside.client.clone(), beside.device.clone());
    empty_device_contiguous_dtype(client, device, shape.into(), DType::F32)
}

pub(super) fn dims<R: CubeRuntime, const D: usize>(tensor: &CubeTensor<R>) -> [usize; D] {
    tensor.meta.shape().dims()
}

pub(super) fn count<R: CubeRuntime>(tensor: &CubeTensor<R>) -> usize {
    tensor.meta.shape().num_elements()
}

pub(super) fn transposed<R: CubeRuntime>(matrix: &CubeTensor<R>) -> CubeTensor<R> {
    burn_cubecl::ops::permute(matrix.clone(), &[1, 0])
}

/// All of a tensor's memory. For a row-major tensor, that is its values.
pub(super) fn array<R: CubeRuntime>(tensor: &CubeTensor<R>) -> ArrayArg<R> {
    let length = tensor.handle.size_in_used() as usize / size_of::<f32>();
    assert!(u32::try_from(length).is_ok(), "a tensor on a GPU holds at most 2³² values");
    // SAFETY: the array must not reach beyond the handle's memory. `length` is that memory's size
    // in whole `f32`s, and `queue_many` admits no other type.
    unsafe { ArrayArg::from_raw_parts(tensor.handle.clone(), length) }
}

/// A dimension of 1 repeats as far as it is read.
fn strides<R: CubeRuntime, const D: usize>(tensor: &CubeTensor<R>) -> [usize; D] {
    let dims = dims::<R, D>(tensor);
    std::array::from_fn(|axis| if dims[axis] == 1 { 0 } else { tensor.meta.strides()[axis] })
}

/// A tensor of two dimensions, to read.
#[derive(CubeLaunch, CubeType)]
pub(super) struct Matrix {
    values: Array<f32>,
    down: usize,
    across: usize,
    pub(super) rows: usize,
    pub(super) columns: usize,
    #[cube(comptime)]
    _sentinel: Sentinel,
}

pub(super) fn matrix<R: CubeRuntime>(tensor: &CubeTensor<R>) -> MatrixLaunch<R> {
    let ([down, across], [rows, columns]) = (strides(tensor), dims(tensor));
    MatrixLaunch::new(array(tensor), down, across, rows, columns, Sentinel)
}

#[cube]
impl Matrix {
    pub(super) fn at(&self, row: usize, column: usize) -> f32 {
        self.values[row * self.down + column * self.across]
    }
}

/// `[images, channels, pixels]`, to read.
#[derive(CubeLaunch, CubeType)]
pub(super) struct Planes {
    values: Array<f32>,
    image_stride: usize,
    channel_stride: usize,
    pixel_stride: usize,
    pub(super) images: usize,
    pub(super) channels: usize,
    pub(super) pixels: usize,
    #[cube(comptime)]
    _sentinel: Sentinel,
}

pub(super) fn planes<R: CubeRuntime>(tensor: &CubeTensor<R>) -> PlanesLaunch<R> {
    let ([image, channel, pixel], [images, channels, pixels]) = (strides(tensor), dims(tensor));
    PlanesLaunch::new(array(tensor), image, channel, pixel, images, channels, pixels, Sentinel)
}

#[cube]
impl Planes {
    pub(super) fn at(&self, image: usize, channel: usize, pixel: usize) -> f32 {
        let start = image * self.image_stride + channel * self.channel_stride;
        self.values[start + pixel * self.pixel_stride]
    }
}
