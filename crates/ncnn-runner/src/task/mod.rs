//! The interface between the runner and the work that it runs.

mod context;
mod environment;
pub(crate) mod erased;
mod error;
mod outcome;

use std::collections::BTreeMap;

use ncnn_kernels::Kernels;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use context::Context;
pub use environment::Environment;
pub(crate) use environment::{Origin, Shared};
pub(crate) use error::Kind;
pub use error::TaskError;
pub use outcome::Outcome;

/// A kind of job, which an experiment file chooses with `task = "..."`.
///
/// The runner calls [`resolve`](Task::resolve) on every combination of every file before any work
/// starts, then [`inputs`](Task::inputs), and [`run`](Task::run) for each job that it has no record of.
pub trait Task: Send + Sync + 'static {
    /// One combination of the file's `[params]` and `[matrix]`.
    ///
    /// Every struct in it must have `#[serde(deny_unknown_fields)]` and no `flatten`: that is how
    /// misspelt keys are caught, and how a dotted axis learns which methods have its field. A
    /// `method` is a table with a `name`; the runner keeps its `label` to itself.
    ///
    /// A job's id hashes this value as it serialises after `resolve`. Fields that are `None` are left
    /// out, so a new optional field keeps old results valid.
    type Params: Serialize + DeserializeOwned + Send + Sync + 'static;

    /// The value of `task` that chooses this task.
    fn name(&self) -> &str;

    /// Checks the parameters, and fills in the defaults that depend on other parameters.
    ///
    /// It must be quick and open no file. Errors come from [`TaskError::invalid`].
    fn resolve(&self, params: &mut Self::Params) -> Result<(), TaskError>;

    /// What a job with these resolved parameters produces and needs.
    fn describe(&self, params: &Self::Params) -> Description;

    /// Finds or fetches the files that a job reads, and gives their checksums.
    ///
    /// [`TaskError::unavailable`] skips the job; any other error stops the run before it starts.
    /// This is called for each combination, so keep slow steps in [`Environment::cached`].
    fn inputs(&self, _params: &Self::Params, _env: &Environment) -> Result<Inputs, TaskError> {
        Ok(Inputs::new())
    }

    /// Runs one job, on its own thread and inside its own rayon pool.
    ///
    /// An error or a panic is recorded as this job's failure.
    fn run<B: Kernels>(
        &self,
        params: &Self::Params,
        context: &Context<'_>,
        device: &B::Device,
    ) -> Result<Outcome, TaskError>;
}

/// Checksums of a job's input files, by a name that does not depend on where they lie.
pub type Inputs = BTreeMap<String, String>;

/// What a job produces and needs, known before it runs.
#[derive(Debug, Clone, Default)]
pub struct Description {
    /// The name of the data in tables; empty if the task has none.
    pub dataset: String,
    /// The method's version. Raise it when a change to the code changes the results.
    pub version: u32,
    /// The metrics that the job reports, in the order of their columns.
    pub metrics: Vec<String>,
    /// The curves that the job reports, each with the name of its horizontal axis.
    pub curves: Vec<(String, String)>,
    /// Its share of the processor.
    pub cores: Cores,
    /// Roughly how many bytes it needs, beside data that jobs share.
    pub memory: u64,
    /// Whether it computes on the chosen backend. If not, its record says that it ran on the CPU.
    pub uses_backend: bool,
    /// Whether a signal may end the process without waiting for this job. Training that has a
    /// [supervisor](Context::supervisor) still saves its checkpoint first.
    pub can_be_cut_off: bool,
}

/// A job's share of the processor.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Cores {
    /// One thread, side by side with other such jobs.
    #[default]
    One,
    /// One thread with nothing beside it, because the job is timed.
    OneAlone,
    /// Every core, and so nothing beside it.
    All,
}
