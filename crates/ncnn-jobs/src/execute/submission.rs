//! What an array's tasks are told, and how one of them runs.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::local::{Local, in_own_pool};
use crate::plan::Experiment;
use crate::store::Store;
use crate::task::Shared;
use crate::{DataSettings, Error, Host};

#[derive(Serialize, Deserialize)]
pub(super) struct Submission {
    pub(super) name: String,
    pub(super) user: Option<u32>,
    pub(super) binary: PathBuf,
    pub(super) out: PathBuf,
    pub(super) data: DataSettings,
    pub(super) side_by_side: Option<NonZeroUsize>,
    pub(super) experiment: Experiment,
    /// Each array task's jobs, by their places in the experiment.
    pub(super) packs: Vec<Vec<usize>>,
}

/// Runs one task of a Slurm array. Jobs that an earlier attempt settled are passed over.
///
/// A task starts a copy of the submitting program with the arguments `worker PLAN TASK`, and the
/// program must then call this.
pub fn work(host: &Host, plan: &Path, task: usize) -> Result<(), Error> {
    let read = || Ok(serde_json::from_slice(&std::fs::read(plan)?)?);
    let Submission { out, data, side_by_side, mut experiment, packs, .. } =
        read().map_err(Error::cannot("read", plan))?;
    let store = Store { root: out };
    let pack = packs.get(task).ok_or_else(|| Error::Slurm("the array has no such task".into()))?;
    let jobs = pack.iter().map(|&at| experiment.jobs[at].clone());
    experiment.jobs = jobs.filter(|job| !store.is_settled(&job.id)).collect();
    let gpu = host.probe(&experiment.backend)?;
    let local =
        Local { host, store: &store, shared: &Shared::new(data.folder()), side_by_side, gpu };
    // A node may have more CPUs than the task was given, with nothing to hold it to them.
    let cpus = std::env::var("SLURM_CPUS_ON_NODE").ok().and_then(|count| count.parse().ok());
    in_own_pool(cpus.unwrap_or(0), || local.run(&experiment))?;
    host.require_going_on()
}
