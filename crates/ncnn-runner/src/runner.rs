//! The set of tasks and standard experiments that a binary offers.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::Arc;

use crate::Task;
use crate::misfit::Misfit;
use crate::task::erased::AnyTask;

/// The `ncnn` command line, with the tasks that its experiment files can choose.
#[derive(Default)]
pub struct Runner {
    tasks: BTreeMap<String, Arc<dyn AnyTask>>,
    /// The text of each file that `reproduce` knows, by its stem.
    pub(crate) experiments: BTreeMap<String, String>,
}

impl Runner {
    /// A runner with the tasks `sensing`, `regression` and `theory`. The default one has none.
    pub fn standard() -> Self {
        crate::tasks::standard(Self::default())
    }

    /// Adds a task, in place of any that has the same name.
    #[must_use]
    pub fn with_task(mut self, task: impl Task) -> Self {
        self.tasks.insert(Task::name(&task).to_owned(), Arc::new(task));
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
        crate::cli::main(self)
    }

    pub(crate) fn task(&self, name: &str) -> Result<Arc<dyn AnyTask>, Misfit> {
        self.tasks.get(name).cloned().ok_or_else(|| {
            let names: Vec<_> = self.tasks.keys().map(String::as_str).collect();
            Misfit::not_among("task", "task", name, &names)
        })
    }
}
