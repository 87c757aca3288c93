//! What a task implements.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Context, Description, Environment, Outcome, TaskError};

/// A kind of job, which an experiment file chooses with `task = "..."`.
///
/// [`resolve`](Task::resolve) is called on every combination of every file before any work
/// starts, then [`inputs`](Task::inputs), and [`run`](Task::run) for each job that has no record.
pub trait Task: Send + Sync + 'static {
    /// One combination of the file's `[params]` and `[matrix]`.
    ///
    /// Every struct in it must have `#[serde(deny_unknown_fields)]` and no `flatten`: that is how
    /// misspelt keys are caught, and how a dotted axis learns which methods have its field. A
    /// `method` is a table with a `name`; its `label` does not reach the task.
    ///
    /// A job's id hashes this value as it serialises after `resolve`. Fields that are `None` are left
    /// out, so a new optional field keeps old results valid.
    type Params: Serialize + DeserializeOwned + Send + Sync + 'static;

    /// The value of `task` that chooses this task.
    fn name(&self) -> &str;

    /// Checks the parameters, and fills in the defaults that depend on other parameters.
    ///
    /// It must be quick and open no file. Errors come from [`TaskError::invalid`].
    fn resolve(&self, _params: &mut Self::Params) -> Result<(), TaskError> {
        Ok(())
    }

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
    fn run(&self, params: &Self::Params, context: &Context<'_>) -> Result<Outcome, TaskError>;
}

/// Checksums of a job's input files, by a name that does not depend on where they lie.
pub type Inputs = BTreeMap<String, String>;
