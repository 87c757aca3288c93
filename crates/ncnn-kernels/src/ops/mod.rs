//! The backend traits, one for each subject. A method's default, in tensor operations, defines it.

mod adam;
pub(crate) mod block;
pub(crate) mod convolution;
pub(crate) mod linalg;
mod split;

use burn::Tensor;

pub use adam::{AdamOps, Moments};
pub use block::{BlockOps, BlockWeights, LossWeights};
pub use convolution::{ConvOps, Convolution};
pub use linalg::Linalg;
pub use split::{Split, SplitOps, SplitStep};

use crate::NeuronOps;

/// A backend that has every trait of this crate, for code that may run any model.
pub trait Kernels: AdamOps + BlockOps + ConvOps + NeuronOps + SplitOps {
    /// [`BlockOps::block_forward`].
    fn block(
        patches: Tensor<Self, 2>,
        weights: &BlockWeights<Self>,
    ) -> (Tensor<Self, 2>, Option<Tensor<Self, 2>>) {
        Self::block_forward(patches, weights)
    }
}

impl<B: AdamOps + BlockOps + ConvOps + NeuronOps + SplitOps> Kernels for B {}
