//! A layer of neurons `unit(weights · features)` over many rows of a table.
//!
//! [`Layer`] works on slices and needs no burn, so that a fitted network can predict without it.
//! `NeuronOps` offers the same operations on any backend's tensors.

#[cfg(feature = "burn")]
mod backend;
mod batch;
#[cfg(any(feature = "flex", feature = "ndarray"))]
mod host;
mod layer;
pub(crate) mod tile;

#[cfg(feature = "burn")]
pub use backend::NeuronOps;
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
    /// The values and the derivatives. The compiler drops the derivatives where they are not used.
    #[inline(always)]
    fn at<S: Simd, const N: usize>(
        self,
        simd: S,
        sums: [Vector<S>; N],
    ) -> ([Vector<S>; N], [Vector<S>; N]) {
        let one = Vector::splat(simd, 1.0);
        let (mut values, mut slopes) = match self {
            Self::Identity => return (sums, [one; N]),
            Self::Exp => (Vector::exp_each(sums), sums),
            Self::Sigmoid | Self::Silu => (Vector::sigmoid_each(sums), sums),
        };
        for ((value, slope), sum) in values.iter_mut().zip(&mut slopes).zip(sums) {
            let gate = *value;
            (*value, *slope) = match self {
                Self::Sigmoid => (gate, gate * (one - gate)),
                Self::Silu => (sum * gate, (sum * gate).mul_add(one - gate, gate)),
                _ => (gate, gate),
            };
        }
        (values, slopes)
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
