//! The set of tasks and standard experiments that a binary offers.

use std::collections::BTreeMap;
use std::process::ExitCode;

use ncnn_jobs::Tasks;

use crate::task::{OnAnyBackend, Task};
use crate::tasks::sensing::{NoDecoders, SensingTask};
use crate::tasks::{Regression, Theory};

/// The `ncnn` command line, with the tasks that its experiment files can choose.
#[derive(Default)]
pub struct Runner {
    tasks: Tasks,
    /// The text of each file that `reproduce` knows, by its stem.
    experiments: BTreeMap<String, String>,
}

impl Runner {
    /// A runner with the tasks `sensing`, `regression` and `theory`. The default one has none.
    pub fn standard() -> Self {
        Self::default()
            .with_task(SensingTask::<NoDecoders>::default())
            .with_task(Regression)
            .with_task(Theory)
    }

    /// Adds a task, in place of any that has the same name.
    #[must_use]
    pub fn with_task(mut self, task: impl Task) -> Self {
        self.tasks.add(OnAnyBackend(task));
        self
    }

    /// Adds the text of an experiment file for `reproduce` to run under this name.
    #[must_use]
    pub fn with_experiment(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.experiments.insert(name.into(), text.into());
        self
    }

    /// Runs the command in the process's arguments, and gives the status to exit with.
    pub fn main(&self) -> ExitCode {
        crate::cli::main(&self.tasks, &self.experiments)
    }
}
