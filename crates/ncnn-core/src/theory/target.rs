//! Functions on the cube `[-1, 1]^4`, each with the kind of network that should approximate it.

use ncnn_kernels::BlockOps;
use serde::{Deserialize, Serialize};

use super::evaluate::{evaluate, largest};
use crate::{Architecture, BlockShape, Error, Network, NetworkConfig};

pub(super) const INPUTS: usize = 4;
pub(super) type Point = [f32; INPUTS];

/// Points on each edge of the grid on which errors are measured.
const GRID: usize = 21;

/// A continuous function of `(x1, x2, x3, x4)`. Below, `f(a, b) = sin(2a) cos(b) / 2 + b² / 2 - 1/4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Target {
    /// `(u, v) = (f(x1, x2), f(x3, x4))`, which the proof of Theorem 1 covers.
    Patchwise,
    /// `u v + sin(2u - v)`, which the proof of Theorem 2 covers.
    Composition,
    /// `(u v + sin(2u - v), cos(2u + v), u² - v²)`, which the proof of Theorem 8 covers.
    VectorComposition,
    /// `u w + sin(2u - v)` with `w = f(x2, x3)`, for patches at a stride of 1 (Definition 9).
    Overlapping,
    /// `(x3, x1)`. Each output depends on the other's patch, which refutes Theorem 1.
    Swap,
    /// `x1 x3 + x2 x4`, which refutes Theorems 2 and 8.
    InnerProduct,
}

impl Target {
    /// The function's values.
    pub fn at(self, [x1, x2, x3, x4]: [f32; 4]) -> Vec<f32> {
        let f = |a: f32, b: f32| 0.5 * ((2.0 * a).sin() * b.cos() + b * b) - 0.25;
        let (u, v) = (f(x1, x2), f(x3, x4));
        let wave = (2.0 * u - v).sin();
        match self {
            Self::Patchwise => vec![u, v],
            Self::Composition => vec![u * v + wave],
            Self::VectorComposition => vec![u * v + wave, (2.0 * u + v).cos(), u * u - v * v],
            Self::Overlapping => vec![u * f(x2, x3) + wave],
            Self::Swap => vec![x3, x1],
            Self::InnerProduct => vec![x1 * x3 + x2 * x4],
        }
    }

    /// The network that its theorem speaks of: a first kernel of 2, `width` filters in each block,
    /// and `channels` between blocks, which in the paper is 1.
    pub fn architecture(self, width: usize, channels: usize) -> Result<Architecture, Error> {
        if matches!(self, Self::Patchwise | Self::Swap) {
            Error::require(channels == 1, "channels", "must be 1: this target has one block")?;
            return Architecture::new(
                INPUTS,
                [BlockShape { kernel: 2, stride: 2, width, channels }],
            );
        }
        NetworkConfig::new(INPUTS, self.outputs(), [2], [width; 2])
            .with_strides([if self == Self::Overlapping { 1 } else { 2 }])
            .with_channels([channels])
            .check()
    }

    /// The largest error of any output on an even grid of 21⁴ points, corners included.
    ///
    /// The supremum over the cube is at least this.
    pub fn uniform_error<B: BlockOps>(self, network: &Network<B>) -> Result<f64, Error> {
        self.require_fit(network)?;
        let coordinate = |at: usize| 2.0 * (at % GRID) as f32 / (GRID - 1) as f32 - 1.0;
        let points: Vec<Point> = (0..GRID.pow(4))
            .map(|at| [0, 1, 2, 3].map(|axis| coordinate(at / GRID.pow(axis))))
            .collect();
        // In pieces, so that a backend that stores the sigmoids needs little memory.
        let found =
            points.chunks(1 << 13).flat_map(|piece| evaluate(network, piece.as_flattened()));
        let expected = points.iter().flat_map(|&point| self.at(point));
        Ok(largest(found.zip(expected).map(|(found, expected)| (found - expected).abs().into())))
    }

    pub(super) fn outputs(self) -> usize {
        self.at([0.0; INPUTS]).len()
    }

    pub(super) fn require_fit<B: BlockOps>(self, network: &Network<B>) -> Result<(), Error> {
        let sizes = [network.architecture().inputs(), network.architecture().outputs()];
        Error::require_shape("the network's inputs and outputs", &[INPUTS, self.outputs()], &sizes)
    }
}

#[cfg(test)]
mod tests {
    use burn::Tensor;
    use burn_flex::Flex;

    use super::*;

    #[test]
    fn a_constant_networks_error_is_its_distance_to_the_farthest_corner() {
        let constant = |value: f32| {
            let architecture = Target::InnerProduct.architecture(1, 1).unwrap();
            let weights =
                [2, 1, 1, 2, 1, 1].into_iter().zip([0.0, 0.0, 0.0, 0.0, 0.0, 2.0 * value]);
            let weights =
                weights.map(|(rows, value)| Tensor::full([rows, 1], value, &Default::default()));
            architecture.with_weights::<Flex>(weights.collect()).unwrap()
        };
        assert!((Target::InnerProduct.uniform_error(&constant(0.5)).unwrap() - 2.5).abs() < 1e-6);
        assert!(Target::InnerProduct.uniform_error(&constant(f32::NAN)).unwrap().is_nan());
        assert!(Target::Swap.uniform_error(&constant(0.0)).is_err());
    }
}
