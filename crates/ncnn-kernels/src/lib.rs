//! The few operations where the ncnn workspace spends its time, as small traits of burn backends.
//!
//! | Trait | Operations |
//! |---|---|
//! | `Linalg` | matrix products |
//! | `BlockOps` | the first paper's block and loss |
//! | `ConvOps` | 3x3 convolutions of a few channels |
//! | `SplitOps` | ADMM's proximal step |
//! | `NeuronOps` | the search for a neuron in regression |
//! | `AdamOps` | the optimiser's update |
//! | `Kernels` | all of these |
//!
//! Each method has a default in ordinary tensor operations, which defines it. The CPU backends
//! replace those with fused, threaded loops whose vector instructions are chosen at run time. They
//! use the current rayon pool, and their results do not depend on its size.
//!
//! | Backend | Feature | Runs |
//! |---|---|---|
//! | `burn_flex::Flex` | `flex` (default) | the tuned loops |
//! | `burn_ndarray::NdArray` | `ndarray` | the same loops |
//! | `gpu::Cuda`, `gpu::Wgpu` | `cuda`, `wgpu` | CubeCL kernels, and cuBLAS where it is installed |
//! | `Autodiff<B>`, for one of those | | `B`'s products, blocks, loss and convolutions, forward and backward |
//! | `Autodiff<B>`, for any other burn backend | `burn` | the defaults, which burn differentiates |
//!
//! With no feature, only [`simd`], [`linalg`], [`thin`], [`adam`] and the slices of [`neurons`] are
//! built, and burn is not.
//!
//! ```
//! # #[cfg(feature = "flex")] {
//! use burn::Tensor;
//! use burn::backend::Autodiff;
//! use burn_flex::Flex;
//! use ncnn_kernels::{BlockOps, BlockWeights};
//!
//! let device = Default::default();
//! let weights = BlockWeights::<Autodiff<Flex>> {
//!     filters: Tensor::from_floats([[1.0], [-1.0]], &device),
//!     bias: Tensor::from_floats([[0.0]], &device).require_grad(),
//!     mix: Tensor::from_floats([[4.0]], &device),
//! };
//! let output = BlockOps::apply_block(Tensor::from_floats([[3.0, 3.0]], &device), &weights);
//! let gradient = weights.bias.grad(&output.backward()).unwrap();
//! assert_eq!(output.into_scalar(), 2.0); // 4 sigmoid(3 - 3)
//! assert_eq!(gradient.into_scalar(), 1.0); // 4 sigmoid'(3 - 3)
//! # }
//! ```

pub mod adam;
#[cfg(any(feature = "cuda", feature = "wgpu"))]
pub mod gpu;
pub mod linalg;
pub mod neurons;
pub mod simd;
pub mod thin;

#[cfg(feature = "burn")]
mod autodiff;
#[cfg(any(feature = "flex", feature = "ndarray"))]
mod cpu;
#[cfg(feature = "burn")]
mod failure;
#[cfg(feature = "burn")]
mod ops;
#[cfg(feature = "burn")]
mod transfer;

#[cfg(feature = "burn")]
pub use failure::{DeviceError, checked};
#[cfg(feature = "burn")]
pub use neurons::NeuronOps;
#[cfg(feature = "burn")]
pub use ops::{
    AdamOps, BlockOps, BlockWeights, ConvOps, Convolution, Kernels, Linalg, LossWeights, Moments,
    Split, SplitOps, SplitStep,
};
#[cfg(feature = "burn")]
pub use transfer::{to_tensor, to_vec};
