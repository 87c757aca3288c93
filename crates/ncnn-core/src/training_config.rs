//! The settings of training.

use ncnn_kernels::LossWeights;
use serde::{Deserialize, Serialize};

use crate::Error;

/// The losses of the paper's Table 1. Each is a mean over outputs and examples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Loss {
    /// The absolute error.
    L1,
    /// The squared error.
    Mse,
    /// Their sum.
    #[serde(rename = "mse+l1")]
    MseAndL1,
    /// `(1 - alpha) MSE + alpha L1`, the paper's equation 9.
    #[default]
    Mixed,
}

/// AdamW with a learning rate that drops in steps. The defaults are the paper's MNIST recipe.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrainingConfig {
    /// Passes over the examples, each in a new order.
    pub epochs: usize,
    /// Examples in a step. An epoch's last batch may be smaller.
    pub batch_size: usize,
    /// The first learning rate.
    pub learning_rate: f64,
    /// What multiplies the learning rate after every `decay_every` epochs.
    pub decay: f64,
    /// Epochs between drops.
    pub decay_every: usize,
    /// AdamW's decoupled weight decay.
    pub weight_decay: f64,
    /// What to minimise.
    pub loss: Loss,
    /// The absolute error's share of [`Loss::Mixed`].
    pub alpha: f64,
}

impl Default for TrainingConfig {
    fn default() -> Self {
        Self {
            epochs: 350,
            batch_size: 500,
            learning_rate: 1e-3,
            decay: 0.7,
            decay_every: 70,
            weight_decay: 0.003,
            loss: Loss::Mixed,
            alpha: 0.05,
        }
    }
}

impl TrainingConfig {
    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<(), Error> {
        for (key, count) in [
            ("epochs", self.epochs),
            ("batch_size", self.batch_size),
            ("decay_every", self.decay_every),
        ] {
            Error::require(
                (1..=1_000_000_000).contains(&count),
                key,
                "must be from 1 to 1,000,000,000",
            )?;
        }
        Error::require(
            self.learning_rate > 0.0 && self.learning_rate.is_finite(),
            "learning_rate",
            "must be above 0",
        )?;
        Error::require(
            self.decay > 0.0 && self.decay <= 1.0,
            "decay",
            "must be above 0 and at most 1",
        )?;
        Error::require(
            self.weight_decay >= 0.0 && self.weight_decay.is_finite(),
            "weight_decay",
            "must be at least 0",
        )?;
        Error::require((0.0..=1.0).contains(&self.alpha), "alpha", "must be from 0 to 1")
    }

    /// The learning rate in `epoch`, counting from 0.
    pub fn learning_rate_in(&self, epoch: usize) -> f64 {
        self.learning_rate * self.decay.powf((epoch / self.decay_every) as f64)
    }

    pub(crate) fn loss_weights(&self) -> LossWeights {
        let (squared, absolute) = match self.loss {
            Loss::L1 => (0.0, 1.0),
            Loss::Mse => (1.0, 0.0),
            Loss::MseAndL1 => (1.0, 1.0),
            Loss::Mixed => (1.0 - self.alpha as f32, self.alpha as f32),
        };
        LossWeights { squared, absolute }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_drops_after_every_seventy_epochs() {
        for (epoch, rate) in [(0, 1e-3), (69, 1e-3), (70, 7e-4), (349, 2.401e-4)] {
            assert!((TrainingConfig::default().learning_rate_in(epoch) - rate).abs() < 1e-15);
        }
    }
}
