//! The GPU backends.
//!
//! The crate's operations run in CubeCL kernels that need no tuning to their shapes, and
//! large products on CUDA run in cuBLAS. Whatever else is done with the tensors has burn's fusion
//! and autotuning. In cuBLAS a block's products may round their factors to TF32's 11 bits, which suits
//! training; [`product`](crate::Linalg::product) keeps all of `f32`'s precision, which a solver's stopping test needs.
//!
//! Without a driver, burn panics in a background thread. Call the backend's probe first. It does so
//! too when memory runs out, and then carries on, so do work inside [`checked`](crate::checked).

mod backend;
mod convolution;
#[cfg(feature = "cuda")]
mod cublas;
mod launch;
mod narrow;
mod precision;
mod probe;
mod product;
mod queue;
mod sentinel;
mod steps;
mod sums;
mod wide;

use burn_cubecl::CubeBackend;
use burn_fusion::Fusion;

pub use probe::*;

/// NVIDIA GPUs.
#[cfg(feature = "cuda")]
pub type Cuda = burn_cuda::Cuda;

/// Any GPU with Vulkan, and Apple's through Metal.
#[cfg(feature = "wgpu")]
pub type Wgpu = burn_wgpu::Wgpu;

type Device<R, T> = CubeBackend<R, f32, i32, T>;
type Gpu<R, T> = Fusion<Device<R, T>>;
