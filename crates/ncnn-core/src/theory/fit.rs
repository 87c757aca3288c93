//! Training a network on a target.

use std::f32::consts::PI;

use ncnn_kernels::{AdamOps, BlockOps, to_tensor};
use rand::{Rng, RngExt};

use super::Target;
use super::target::{INPUTS, Point};
use crate::{Architecture, Error, Loss, Network, Trainer, TrainingConfig};

const BATCH: usize = 128;
const BATCHES: usize = 100;
const FIRST_RATE: f64 = 0.03;
const LAST_RATE: f64 = 1e-4;
const MOST_WIDTH: usize = 1 << 12;

/// A network to fit to a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FitConfig {
    /// The function to approximate.
    pub target: Target,
    /// Filters in each block, at most 4,096.
    pub width: usize,
    /// Channels between blocks.
    pub channels: usize,
    /// Steps of Adam, rounded up to a multiple of 100.
    pub steps: usize,
}

impl FitConfig {
    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<Architecture, Error> {
        for (key, count, most) in [
            ("width", self.width, MOST_WIDTH),
            ("channels", self.channels, MOST_WIDTH),
            ("steps", self.steps, 1_000_000_000),
        ] {
            Error::require(
                (1..=most).contains(&count),
                key,
                format_args!("must be from 1 to {most}"),
            )?;
        }
        self.target.architecture(self.width, self.channels)
    }

    /// Minimises the squared error on 12,800 random points, with a rate that falls geometrically.
    ///
    /// Their coordinates are cosines of uniform angles. That favours the cube's faces and corners,
    /// where a least-squares fit to uniform points is worst.
    pub fn fit<B: BlockOps + AdamOps>(
        &self,
        rng: &mut impl Rng,
        device: &B::Device,
    ) -> Result<Network<B>, Error> {
        let architecture = self.check()?;
        let count = BATCH * BATCHES;
        let points: Vec<Point> =
            (0..count).map(|_| std::array::from_fn(|_| rng.random_range(0.0..PI).cos())).collect();
        let values = points.iter().flat_map(|&point| self.target.at(point)).collect();
        let examples = (
            to_tensor(points.into_flattened(), [count, INPUTS], device),
            to_tensor(values, [count, self.target.outputs()], device),
        );
        let epochs = self.steps.div_ceil(BATCHES);
        let config = TrainingConfig {
            epochs,
            batch_size: BATCH,
            learning_rate: FIRST_RATE,
            decay: (LAST_RATE / FIRST_RATE).powf((epochs as f64).recip()),
            decay_every: 1,
            weight_decay: 0.0,
            loss: Loss::Mse,
            ..Default::default()
        };
        Trainer::new(architecture.init(rng, device), config, rng)?.fit(&examples)
    }
}

#[cfg(test)]
mod tests {
    use burn_flex::Flex;
    use rand::SeedableRng;
    use rand_pcg::Pcg64;

    use super::*;

    fn error(target: Target, width: usize, channels: usize) -> f64 {
        let config = FitConfig { target, width, channels, steps: 40_000 };
        let network = config.fit::<Flex>(&mut Pcg64::seed_from_u64(0), &Default::default());
        target.uniform_error(&network.unwrap()).unwrap()
    }

    #[test]
    fn width_helps_on_a_covered_target() {
        assert!(error(Target::Patchwise, 16, 1) < error(Target::Patchwise, 1, 1) / 5.0);
    }

    #[test]
    fn a_second_channel_repairs_the_counterexample() {
        assert!(error(Target::InnerProduct, 16, 1) > 0.99);
        assert!(error(Target::InnerProduct, 32, 2) < 0.1);
    }
}
