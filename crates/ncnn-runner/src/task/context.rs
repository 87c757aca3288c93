//! What a running job is given.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use rand::SeedableRng;
use rand_pcg::Pcg64;
use sha2::{Digest, Sha256};

use super::Environment;
use crate::Progress;
use crate::checkpoints::Checkpoints;

/// A running job's random streams, data, folder and progress display.
pub struct Context<'a> {
    pub(crate) env: &'a Environment,
    pub(crate) seed: u64,
    pub(crate) repeat: u32,
    pub(crate) dir: &'a Path,
    pub(crate) title: &'a str,
    pub(crate) on_cpu: AtomicBool,
    /// The length of each file that has been saved.
    pub(crate) saved: Mutex<BTreeMap<String, u64>>,
}

impl<'a> Context<'a> {
    /// A context outside any run, for testing a task. `dir` must exist.
    pub fn new(env: &'a Environment, seed: u64, repeat: u32, dir: &'a Path) -> Self {
        Self { env, seed, repeat, dir, title: "job", on_cpu: false.into(), saved: Mutex::default() }
    }

    /// Has the job's record say that it ran on the CPU, whatever the backend.
    pub(crate) fn stay_on_cpu(&self) {
        self.on_cpu.store(true, Ordering::Relaxed);
    }

    /// The start of the random stream called `name`.
    ///
    /// It depends on the seed, the repeat and the name alone, so methods meet the same draws.
    pub fn rng(&self, name: &str) -> Pcg64 {
        let digest = Sha256::new()
            .chain_update(self.seed.to_le_bytes())
            .chain_update(self.repeat.to_le_bytes())
            .chain_update(name)
            .finalize();
        Pcg64::from_seed(digest.into())
    }

    /// The data folder and the shared cache.
    pub fn env(&self) -> &Environment {
        self.env
    }

    /// The job's own folder, for files such as a trained model. What an interrupted attempt left
    /// there is still there.
    pub fn dir(&self) -> &Path {
        self.dir
    }

    /// Writes a file in the job's folder, whole or not at all. If it is later deleted, the job runs again.
    pub fn save(&self, name: &str, bytes: &[u8]) -> Result<(), super::TaskError> {
        let path = self.dir.join(name);
        self.saved
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(name.to_owned(), bytes.len() as u64);
        ncnn_report::write_atomic(&path, bytes).map_err(|cause| {
            super::TaskError::failed(format!("cannot write {}: {cause}", path.display()))
        })
    }

    /// Shows the progress of a stage, such as `"training"`, that has `total` steps.
    pub fn progress(&self, stage: &str, total: u64) -> Progress {
        Progress::standalone(format!("{}: {stage}", self.title), total)
    }

    /// Shows training's progress, and keeps its checkpoints in the job's folder.
    pub fn supervisor(&self) -> impl ncnn_cs::Supervisor + use<> {
        Checkpoints::new(
            Some(self.dir.join(crate::store::CHECKPOINT)),
            format!("{}: training", self.title),
        )
    }
}
