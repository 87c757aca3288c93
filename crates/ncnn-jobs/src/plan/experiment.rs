//! An experiment's jobs, in a form that can be sent to another machine.

use serde::{Deserialize, Serialize};

use crate::Inputs;
use crate::task::Origin;

/// All that a worker needs to run one job.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Job {
    pub(crate) id: String,
    pub(crate) title: String,
    pub(crate) repeat: u32,
    /// Its setup's place in [`Experiment::setups`].
    pub(crate) setup: usize,
}

/// One combination, with its inputs found.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Setup {
    pub(crate) given: toml::Table,
    pub(crate) inputs: Inputs,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Experiment {
    pub(crate) name: String,
    pub(crate) task: String,
    pub(crate) seed: u64,
    pub(crate) origin: Origin,
    pub(crate) backend: String,
    pub(crate) setups: Vec<Setup>,
    pub(crate) jobs: Vec<Job>,
}
