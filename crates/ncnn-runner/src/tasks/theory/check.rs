//! What each theory check provides.

use ncnn_jobs::{Context, Outcome, TaskError};

pub(super) trait Check {
    /// Raise it when a change to the check changes its results.
    fn version(&self) -> u32 {
        1
    }

    fn check(&self) -> Result<(), TaskError>;

    fn metrics(&self) -> &'static [&'static str];

    /// Each is drawn along `neurons`.
    fn curves(&self) -> &'static [&'static str] {
        &[]
    }

    fn run(&self, context: &Context<'_>) -> Result<Outcome, TaskError>;
}

/// Refuses a method's `field` unless it is from 1 to `most`.
pub(super) fn require_size(field: &str, size: usize, most: usize) -> Result<(), TaskError> {
    if (1..=most).contains(&size) {
        return Ok(());
    }
    let message = format!("`{field}` must be from 1 to {most}, but it is {size}");
    Err(TaskError::invalid(format!("method.{field}"), message))
}
