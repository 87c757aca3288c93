//! What a running job is given.

use std::ops::Deref;
use std::path::Path;

use ncnn_jobs::Environment;
use ncnn_workflows::sensing::Checkpoints;

/// A running job's random streams, data, folder and progress, and its checkpoints of training.
pub struct Context<'a>(pub(crate) ncnn_jobs::Context<'a>);

impl<'a> Context<'a> {
    /// A context outside any run, for testing a task. `dir` must exist.
    pub fn new(env: &'a Environment, seed: u64, repeat: u32, dir: &'a Path) -> Self {
        Self(ncnn_jobs::Context::new(env, seed, repeat, dir))
    }

    /// For `ncnn-cs`'s training: it shows progress, keeps a checkpoint in the job's folder, and stops
    /// on a signal.
    pub fn supervisor(&self) -> impl ncnn_cs::Supervisor + use<> {
        Checkpoints::new(Some(self.checkpoint_path()), self.control())
    }
}

impl<'a> Deref for Context<'a> {
    type Target = ncnn_jobs::Context<'a>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
