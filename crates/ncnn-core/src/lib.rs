//! The convolutional networks of Chang, *Continuous approximation by convolutional neural networks
//! with a sigmoidal function*, on burn.
//!
//! A block is a one-dimensional convolution with a bias, a sigmoid, and a convolution of length one
//! without a bias. In the paper the stride equals the kernel, so that patches do not overlap, and
//! inner blocks emit one channel. Both can be changed here.
//!
//! A [`Block`] and a [`Network`] of them are burn modules. They keep their fused speed in a model of
//! your own, under any of burn's optimisers.
//!
//! ```
//! use burn_flex::Flex;
//! use burn::Tensor;
//! use ncnn_core::{NetworkConfig, Trainer, TrainingConfig};
//! use rand::SeedableRng;
//!
//! let (mut rng, device) = (rand_pcg::Pcg64::seed_from_u64(0), Default::default());
//! let inputs = Tensor::<Flex, 1>::from_floats([0., 0., 1., 0., 0., 1., 1., 1.], &device).reshape([2, 4]);
//! let targets = Tensor::from_floats([[0.25], [0.75]], &device);
//!
//! // Four inputs, one output; a kernel of 2, and a last one that covers the rest.
//! let network = NetworkConfig::new(4, 1, [2], [8, 8]).check()?.init(&mut rng, &device);
//! let config = TrainingConfig { epochs: 300, learning_rate: 0.02, ..Default::default() };
//! let network = Trainer::new(network, config, &mut rng)?.fit(&(inputs.clone(), targets.clone()))?;
//! assert!((network.forward(inputs) - targets).abs().max().into_scalar() < 0.02);
//! # Ok::<(), ncnn_core::Error>(())
//! ```

mod architecture;
mod backward;
mod batches;
mod block;
mod error;
mod examples;
mod network;
mod optimiser;
pub mod theory;
mod trainer;
mod training_config;

pub use architecture::{Architecture, NetworkConfig};
pub use backward::{BackwardPool, tracked};
pub use batches::Batches;
pub use block::{Block, BlockShape};
pub use error::Error;
pub use examples::Examples;
pub use ncnn_kernels::{BlockWeights, Kernels};
pub use network::Network;
pub use optimiser::AdamW;
pub use trainer::Trainer;
pub use training_config::{Loss, TrainingConfig};
