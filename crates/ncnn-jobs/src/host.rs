//! What a program brings to its experiments.

use crate::{Control, Error, TaskError, Tasks};

/// Checks that this machine can run the backend of this name, and gives the GPU's name if it uses one.
pub type Probe = fn(&str) -> Result<Option<String>, TaskError>;

/// A program's tasks, and how it follows them.
#[derive(Clone)]
pub struct Host {
    /// What experiment files can choose.
    pub tasks: Tasks,
    /// Hears of progress, and can cancel.
    pub control: Control,
    /// Called on each machine before it runs jobs. By default any backend passes.
    pub probe: Probe,
}

impl Default for Host {
    fn default() -> Self {
        Self { tasks: Tasks::default(), control: Control::default(), probe: |_| Ok(None) }
    }
}

impl Host {
    pub(crate) fn probe(&self, backend: &str) -> Result<Option<String>, Error> {
        (self.probe)(backend).map_err(|error| Error::Refused(error.to_string()))
    }

    pub(crate) fn require_going_on(&self) -> Result<(), Error> {
        if self.control.cancellation.is_requested() { Err(Error::Cancelled) } else { Ok(()) }
    }
}

/// Where jobs compute. Only tasks know what its name means.
#[derive(Clone, Debug)]
pub struct Backend {
    /// It is part of each job's id, and [`Context::backend`](crate::Context::backend) gives it.
    pub name: String,
    /// Whether results go by the experiment's name alone, and not by the backend's too.
    pub is_usual: bool,
    /// Whether a job on a cluster asks for a GPU by default.
    pub is_gpu: bool,
}

impl Default for Backend {
    fn default() -> Self {
        Self { name: "cpu".to_owned(), is_usual: true, is_gpu: false }
    }
}
