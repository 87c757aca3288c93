//! A layer of neurons `unit(weights · features)` over many rows of a table.
//!
//! [`Layer`] works on slices and needs no burn, so that a fitted network can predict without it.
//! `NeuronKernels` offers the same operations on any backend's tensors.

#[cfg(feature = "burn")]
mod backend;
#[cfg(any(feature = "flex", feature = "ndarray"))]
mod host;
mod batch;
mod layer;
mod tile;

#[cfg(feature = "burn")]
pub use backend::NeuronKernels;
pub use batch::Batch;
pub use layer::Layer;

use crate::simd::{Simd, Vector};

/// What a neuron does to its weighted sum `z`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// `z`.
    Identity,
    /// `1 / (1 + e^-z)`.
    Sigmoid,
    /// `e^z`. With `|x|²` among the features, this is a radial Gaussian.
    Exp,
    /// `z / (1 + e^-z)`.
    Silu,
}

impl Unit {
    /// The value and the derivative. The compiler drops the derivative where it is not used.
    #[inline(always)]
    fn at<S: Simd>(self, simd: S, z: Vector<S>) -> (Vector<S>, Vector<S>) {
        let one = Vector::splat(simd, 1.0);
        match self {
            Self::Identity => (z, one),
            Self::Sigmoid => {
                let value = z.sigmoid();
                (value, value * (one - value))
            }
            Self::Exp => {
                let value = z.exp();
                (value, value)
            }
            Self::Silu => {
                let gate = z.sigmoid();
                let value = z * gate;
                (value, value.mul_add(one - gate, gate))
            }
        }
    }
}

/// How a row's error `e` counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// `|e|`.
    Absolute,
    /// `e² / 2`.
    Squared,
}
