//! The tasks that `ncnn` comes with.

use crate::Runner;

/// Registers every standard task.
pub(crate) fn standard(runner: Runner) -> Runner {
    runner
}
