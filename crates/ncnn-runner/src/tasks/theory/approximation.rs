//! The checks of the first paper, on what its networks can approximate.

use ncnn_core::Error;
use ncnn_core::theory::{self, FitConfig, Target, Witness};
use ncnn_jobs::{Context, Outcome, TaskError};
use ncnn_workflows::Cpu;
use serde::{Deserialize, Serialize};

use super::check::{Check, require_size};

const MOST_SIZE: usize = 4096;
/// Pairs of inputs that the Lipschitz bound is held against.
const PAIRS: usize = 20_000;

/// Trains a network on a target, and measures its error and its slopes.
#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Fit {
    target: Target,
    width: usize,
    channels: usize,
    steps: usize,
}

impl Default for Fit {
    fn default() -> Self {
        Self { target: Target::Composition, width: 16, channels: 1, steps: 40_000 }
    }
}

impl Fit {
    fn config(&self) -> FitConfig {
        let Self { target, width, channels, steps } = *self;
        FitConfig { target, width, channels, steps }
    }

    fn has_witness(&self) -> bool {
        matches!(self.target, Target::Swap | Target::InnerProduct) && self.channels == 1
    }
}

impl Check for Fit {
    fn check(&self) -> Result<(), TaskError> {
        require_size("width", self.width, MOST_SIZE)?;
        require_size("channels", self.channels, MOST_SIZE)?;
        require_size("steps", self.steps, 100_000_000)?;
        self.config().check().map(drop).map_err(|error| match error {
            Error::Setting { key, .. } => TaskError::invalid(format!("method.{key}"), error),
            _ => error.into(),
        })
    }

    fn metrics(&self) -> &'static [&'static str] {
        let all =
            &["uniform_error", "lipschitz_bound", "steepest_slope", "slope_ratio", "proved_error"];
        &all[..all.len() - usize::from(!self.has_witness())]
    }

    fn run(&self, context: &Context<'_>) -> Result<Outcome, TaskError> {
        let network = self.config().fit::<Cpu>(&mut context.rng("fit"), &Default::default())?;
        let bound = theory::lipschitz_bound(&network);
        let slope = theory::steepest_slope(&network, PAIRS, &mut context.rng("pairs"));
        let outcome = Outcome::default()
            .with_metric("uniform_error", self.target.uniform_error(&network)?)
            .with_metric("lipschitz_bound", bound)
            .with_metric("steepest_slope", slope)
            .with_metric("slope_ratio", slope / bound);
        if !self.has_witness() {
            return Ok(outcome);
        }
        let witness = match self.target {
            Target::Swap => Witness::across_patches(&network)?,
            _ => Witness::antipodal(&network)?,
        };
        let Witness { inputs, outputs, targets } = witness;
        let evidence = format!(
            "at {:.4?} and {:.4?} the network gives {outputs:.4?} and the target {targets:.4?}",
            inputs[0], inputs[1]
        );
        Ok(outcome
            .with_metric("proved_error", witness.proved_error())
            .with_note("witness", evidence))
    }
}

/// Compares a block whose kernel covers its input with a network of one hidden layer.
#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Dense {
    inputs: usize,
    width: usize,
}

impl Default for Dense {
    fn default() -> Self {
        Self { inputs: 4, width: 16 }
    }
}

impl Check for Dense {
    fn check(&self) -> Result<(), TaskError> {
        require_size("inputs", self.inputs, MOST_SIZE)?;
        require_size("width", self.width, MOST_SIZE)
    }

    fn metrics(&self) -> &'static [&'static str] {
        &["difference"]
    }

    fn run(&self, context: &Context<'_>) -> Result<Outcome, TaskError> {
        let (rng, device) = (&mut context.rng("dense"), &Default::default());
        let difference = theory::dense_difference::<Cpu>(self.inputs, self.width, rng, device)?;
        Ok(Outcome::default().with_metric("difference", difference))
    }
}
