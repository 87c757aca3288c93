//! The GPU backends, with burn's fusion and autotuning.
//!
//! Two operations differ from their defaults:
//!
//! - A block with small patches and few outputs, such as a network's first, runs in CubeCL kernels
//!   that never store its sigmoids.
//! - [`Kernels::product`] keeps all of `f32`'s precision. burn's own product may round its factors
//!   to TF32's 11 bits, which suits training but not a solver's stopping test.
//!
//! Without a driver, burn panics in a background thread. Call the backend's probe first.

mod block;
mod custom;
mod probe;
mod product;

use burn::Tensor;
use burn_cubecl::{BoolElement, CubeBackend, CubeRuntime};
use burn_fusion::Fusion;

use crate::neurons::NeuronKernels;
use crate::{BlockWeights, Kernels, kernels};
pub use probe::*;

/// NVIDIA GPUs.
#[cfg(feature = "cuda")]
pub type Cuda = burn_cuda::Cuda;

/// Any GPU with Vulkan, and Apple's through Metal.
#[cfg(feature = "wgpu")]
pub type Wgpu = burn_wgpu::Wgpu;

type Device<R, T> = CubeBackend<R, f32, i32, T>;
type Gpu<R, T> = Fusion<Device<R, T>>;

impl<R: CubeRuntime, T: BoolElement> NeuronKernels for Gpu<R, T> {}

impl<R: CubeRuntime, T: BoolElement> Kernels for Gpu<R, T> {
    fn product(left: Tensor<Self, 2>, right: Tensor<Self, 2>) -> Tensor<Self, 2> {
        product::exact(left, right)
    }

    fn block(
        patches: Tensor<Self, 2>,
        weights: &BlockWeights<Self>,
    ) -> (Tensor<Self, 2>, Option<Tensor<Self, 2>>) {
        if block::fits(weights) {
            (block::forward(patches, weights), None)
        } else {
            kernels::block(patches, weights)
        }
    }

    fn block_backward(
        patches: Tensor<Self, 2>,
        weights: &BlockWeights<Self>,
        kept: Option<Tensor<Self, 2>>,
        gradient: Tensor<Self, 2>,
        to_patches: bool,
    ) -> (BlockWeights<Self>, Option<Tensor<Self, 2>>) {
        if block::fits(weights) {
            let of_patches = to_patches.then(|| block::to_patches(&patches, weights, &gradient));
            (block::to_weights(&patches, weights, &gradient), of_patches)
        } else {
            kernels::block_backward(patches, weights, kept, gradient, to_patches)
        }
    }
}
