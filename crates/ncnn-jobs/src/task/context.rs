//! What a running job is given.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rand::SeedableRng;
use rand_pcg::Pcg64;
use sha2::{Digest, Sha256};

use super::{Environment, TaskError};
use crate::{Control, Progress};

/// Long training keeps its state in this file of the job's folder.
pub(crate) const CHECKPOINT: &str = "checkpoint.safetensors";

/// A running job's random streams, data, folder and progress. Its clones are the same job's.
#[derive(Clone)]
pub struct Context<'a> {
    pub(crate) env: &'a Environment,
    pub(crate) seed: u64,
    pub(crate) repeat: u32,
    pub(crate) dir: &'a Path,
    pub(crate) title: &'a str,
    pub(crate) backend: &'a str,
    pub(crate) control: Control,
    pub(crate) trace: Arc<Mutex<Trace>>,
}

/// What a job has told its context, for its record.
#[derive(Default)]
pub(crate) struct Trace {
    pub(crate) stayed_on_cpu: bool,
    /// The length of each file that it has saved.
    pub(crate) saved: BTreeMap<String, u64>,
}

impl<'a> Context<'a> {
    /// A context outside any run, for testing a task. `dir` must exist.
    pub fn new(env: &'a Environment, seed: u64, repeat: u32, dir: &'a Path) -> Self {
        let (control, trace) = Default::default();
        Self { env, seed, repeat, dir, title: "job", backend: "cpu", control, trace }
    }

    pub(crate) fn trace(&self) -> MutexGuard<'_, Trace> {
        self.trace.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The name of the [backend](crate::Backend) that the job is to compute on.
    pub fn backend(&self) -> &str {
        self.backend
    }

    /// Has the job's record say that it ran on the CPU, whatever the backend.
    pub fn stay_on_cpu(&self) {
        self.trace().stayed_on_cpu = true;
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

    /// Where the job may keep a checkpoint. The file goes when the job's result is stored, and a
    /// cluster's job that has written it counts as having got further.
    pub fn checkpoint_path(&self) -> PathBuf {
        self.dir.join(CHECKPOINT)
    }

    /// Writes a file in the job's folder, whole or not at all. If it is later deleted, the job runs again.
    pub fn save(&self, name: &str, bytes: &[u8]) -> Result<(), TaskError> {
        let path = self.dir.join(name);
        self.trace().saved.insert(name.to_owned(), bytes.len() as u64);
        ncnn_report::write_atomic(&path, bytes)
            .map_err(|cause| ncnn_report::Error::Write { path, cause }.into())
    }

    /// The run's control, with the job's title before that of each stage of progress.
    pub fn control(&self) -> Control {
        let on_progress = Arc::clone(&self.control.on_progress);
        let title = self.title.to_owned();
        Control {
            on_progress: Arc::new(move |stage, total| {
                on_progress(&format!("{title}: {stage}"), total)
            }),
            ..self.control.clone()
        }
    }

    /// Shows the progress of a stage, such as `"training"`, that has `total` steps.
    pub fn progress(&self, stage: &str, total: u64) -> Progress {
        self.control().progress(stage, total)
    }
}
