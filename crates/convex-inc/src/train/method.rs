//! The list of methods.

use ncnn_kernels::NeuronOps;
use rand::Rng;
use serde::{Deserialize, Serialize};

use super::linear::Linear;
use super::trainer::{Trainer, fit};
use crate::{AutoConfig, ConvexConfig, Error, Extras, Fit, Rows, Value};

/// A way to fit. In a file it is a table with a `name` and the method's own fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "lowercase", deny_unknown_fields)]
pub enum Method {
    /// The recipe that needs no tuning.
    Auto(AutoConfig),
    /// The growth loop, with the paper's settings by default.
    Convex(ConvexConfig),
    /// Least squares, as a yardstick.
    Linear {},
}

/// Evaluates `$body` with the method's [`Trainer`]. The trait is generic, so it cannot be `dyn`.
macro_rules! with_trainer {
    ($method:expr, |$trainer:ident| $body:expr) => {
        match $method {
            Method::Auto($trainer) => $body,
            Method::Convex($trainer) => $body,
            Method::Linear {} => {
                let $trainer = &Linear;
                $body
            }
        }
    };
}

impl Method {
    /// Its `name` in a file.
    pub fn name(&self) -> &'static str {
        with_trainer!(self, |trainer| trainer.name())
    }

    /// Rises whenever this method comes to give another result for the same settings, rows and seed.
    pub fn version(&self) -> u32 {
        with_trainer!(self, |trainer| trainer.version())
    }

    /// Whether most of its work is done on the backend's device.
    pub fn uses_device(&self) -> bool {
        with_trainer!(self, |trainer| trainer.uses_device())
    }

    /// Whether one fit keeps several threads busy.
    pub fn is_parallel(&self) -> bool {
        with_trainer!(self, |trainer| trainer.is_parallel())
    }

    /// Whether its [curve](Fit::curve) has a point for each neuron.
    pub fn has_curve_by_neuron(&self) -> bool {
        with_trainer!(self, |trainer| trainer.has_curve_by_neuron())
    }

    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<(), Error> {
        with_trainer!(self, |trainer| trainer.check())
    }

    /// Fits, and searches for neurons on the backend `B`. Results do not depend on the number of threads.
    pub fn fit<B: NeuronOps, T: Value>(
        &self,
        rows: Rows<T>,
        targets: &[f64],
        extras: Extras<T>,
        rng: &mut impl Rng,
        device: &B::Device,
    ) -> Result<Fit, Error> {
        with_trainer!(self, |trainer| fit::<B, T>(trainer, rows, targets, extras, rng, device))
    }
}
