//! The libraries' errors, as a task's.

use ncnn_jobs::TaskError;
use ncnn_workflows::Error;

/// Data that cannot be had skips a job, and a cancellation leaves it pending.
pub(super) fn of_workflow(error: Error) -> TaskError {
    match error {
        Error::Cancelled => TaskError::interrupted(),
        Error::Data(error) => error.into(),
        _ => error.into(),
    }
}

/// Ties a refused setting to its key, which starts with `table`.
pub(super) fn of_sensing(table: &'static str) -> impl Fn(ncnn_cs::Error) -> TaskError {
    move |error| match error {
        ncnn_cs::Error::Setting { key, .. } => TaskError::invalid(format!("{table}{key}"), error),
        _ => of_workflow(error.into()),
    }
}
