//! The few operations where the ncnn workspace spends its time, as a burn backend trait.
//!
//! Each method of `Kernels` has a default in ordinary tensor operations, which defines it. The CPU
//! backends replace those with fused, threaded loops whose vector instructions are chosen at run
//! time. They use the current rayon pool, and their results do not depend on its size.
//!
//! | Backend | Feature | Runs |
//! |---|---|---|
//! | `burn_flex::Flex` | `flex` (default) | the tuned loops |
//! | `burn_ndarray::NdArray` | `ndarray` | the same loops |
//! | `gpu::Cuda`, `gpu::Wgpu` | `cuda`, `wgpu` | CubeCL kernels, and cuBLAS where it is installed |
//! | `Autodiff<B>`, for any burn backend `B` | `burn` | the defaults, which burn can differentiate |
//!
//! With no feature, only [`simd`], [`linalg`] and the slices of [`neurons`] are built, and burn is not.
//!
//! ```
//! # #[cfg(feature = "flex")] {
//! use burn::Tensor;
//! use burn_flex::Flex;
//! use ncnn_kernels::{BlockWeights, Kernels};
//!
//! let device = Default::default();
//! let weights = BlockWeights::<Flex> {
//!     filters: Tensor::from_floats([[1.0], [-1.0]], &device),
//!     bias: Tensor::from_floats([[0.0]], &device),
//!     mix: Tensor::from_floats([[4.0]], &device),
//! };
//! let (output, _) = Flex::block(Tensor::from_floats([[3.0, 3.0]], &device), &weights);
//! assert_eq!(output.into_scalar(), 2.0); // 4 sigmoid(3 - 3)
//! # }
//! ```

#[cfg(any(feature = "cuda", feature = "wgpu"))]
pub mod gpu;
pub mod linalg;
pub mod neurons;
pub mod simd;

#[cfg(feature = "burn")]
mod convolution;
#[cfg(any(feature = "flex", feature = "ndarray"))]
mod cpu;
#[cfg(feature = "burn")]
mod kernels;
#[cfg(feature = "burn")]
mod split;
#[cfg(feature = "burn")]
mod transfer;

#[cfg(feature = "burn")]
pub use convolution::Convolution;
#[cfg(feature = "burn")]
pub use kernels::{AdamWStep, BlockWeights, Kernels, LossWeights, Moments};
#[cfg(feature = "burn")]
pub use split::{Split, SplitStep};
#[cfg(feature = "burn")]
pub use transfer::{to_tensor, to_vec};
