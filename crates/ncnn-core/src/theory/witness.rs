//! Pairs of inputs that prove a network's uniform error.

use std::f32::consts::PI;

use ncnn_kernels::{BlockOps, to_tensor, to_vec};

use super::Target;
use super::evaluate::evaluate;
use crate::{Error, Network};

/// Two inputs that a network cannot tell apart, though its target can.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Witness {
    /// The inputs.
    pub inputs: [[f32; 4]; 2],
    /// The network's first output at each.
    pub outputs: [f32; 2],
    /// The target's first output at each.
    pub targets: [f32; 2],
}

impl Witness {
    /// For [`Target::Swap`]: two inputs that differ only outside the first output's patch.
    pub fn across_patches<B: BlockOps>(network: &Network<B>) -> Result<Self, Error> {
        Target::Swap.require_fit(network)?;
        Ok(Self::at([[0.0, 0.0, 1.0, 0.0], [0.0, 0.0, -1.0, 0.0]], network, Target::Swap))
    }

    /// For [`Target::InnerProduct`]: `(u, u)` and `(-u, u)`, where the target is 1 and -1.
    ///
    /// The first block `g` maps the plane to the line. On the unit circle `g(u) - g(-u)` changes
    /// its sign in half a turn, so bisection finds a `u` at which it is zero. With more channels
    /// only the first is made equal, and the pair proves nothing.
    pub fn antipodal<B: BlockOps>(network: &Network<B>) -> Result<Self, Error> {
        Target::InnerProduct.require_fit(network)?;
        let block = &network.blocks()[0];
        let [values, channels] = [block.filters.dims()[0], block.mix.dims()[1]];
        Error::require_shape("a patch of the first block", &[2], &[values])?;
        let is_higher = |angle: f32| {
            let (y, x) = angle.sin_cos();
            let pair = to_tensor(vec![x, y, -x, -y], [2, 2], &block.mix.device());
            let found = to_vec(B::apply_block(pair, block));
            found[0] > found[channels]
        };
        let (start, mut low, mut high) = (is_higher(0.0), 0.0, PI);
        for _ in 0..f32::MANTISSA_DIGITS {
            let middle = 0.5 * (low + high);
            *(if is_higher(middle) == start { &mut low } else { &mut high }) = middle;
        }
        let (y, x) = low.sin_cos();
        Ok(Self::at([[x, y, x, y], [-x, -y, x, y]], network, Target::InnerProduct))
    }

    /// The error at one of the two inputs is at least this, by the triangle inequality.
    pub fn proved_error(&self) -> f64 {
        let gap = |[first, second]: [f32; 2]| f64::from(first - second);
        0.5 * (gap(self.targets) - gap(self.outputs)).abs()
    }

    fn at<B: BlockOps>(inputs: [[f32; 4]; 2], network: &Network<B>, target: Target) -> Self {
        let found = evaluate(network, inputs.as_flattened());
        let outputs = [found[0], found[target.outputs()]];
        Self { inputs, outputs, targets: inputs.map(|point| target.at(point)[0]) }
    }
}

#[cfg(test)]
mod tests {
    use burn_flex::Flex;
    use rand::SeedableRng;
    use rand_pcg::Pcg64;

    use super::*;

    /// Random weights, made steep so that different inputs give clearly different outputs.
    fn steep(target: Target, channels: usize, seed: u64) -> Network<Flex> {
        let architecture = target.architecture(5, channels).unwrap();
        let network =
            architecture.init::<Flex>(&mut Pcg64::seed_from_u64(seed), &Default::default());
        architecture.with_weights(network.weights().into_iter().map(|w| w * 4.0).collect()).unwrap()
    }

    #[test]
    fn every_one_channel_network_has_a_witness() {
        for seed in 0..50 {
            let across = Witness::across_patches(&steep(Target::Swap, 1, seed)).unwrap();
            let antipodal = Witness::antipodal(&steep(Target::InnerProduct, 1, seed)).unwrap();
            for witness in [across, antipodal] {
                assert!((witness.proved_error() - 1.0).abs() < 1e-4, "{witness:?}");
            }
        }
    }

    #[test]
    fn two_channels_tell_the_pair_apart() {
        let apart = (0..50).filter(|&seed| {
            let [first, second] =
                Witness::antipodal(&steep(Target::InnerProduct, 2, seed)).unwrap().outputs;
            (first - second).abs() > 1e-3
        });
        assert!(apart.count() > 40);
    }
}
