//! The tasks that `ncnn` comes with.

pub(crate) mod regression;
pub(crate) mod sensing;
mod theory;

use crate::Runner;

/// Registers every standard task.
pub(crate) fn standard(runner: Runner) -> Runner {
    runner
        .with_task(sensing::SensingTask::<sensing::NoDecoders>::default())
        .with_task(regression::Regression)
        .with_task(theory::Theory)
}
