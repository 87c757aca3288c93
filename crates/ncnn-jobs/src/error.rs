//! Why experiments could not be planned, run or reported.

use std::io;
use std::path::{Path, PathBuf};

use crate::TaskError;
use crate::config::ConfigError;

/// A request failed as a whole. One job's failure is not an error: it is stored, and reported.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system refused something.
    #[error("cannot {action} {}: {cause}", path.display())]
    File {
        /// Such as `read` or `write to`.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// An experiment has a fault.
    #[error("{place}: {fault}")]
    Experiment {
        /// The file, and the line or the override at fault.
        place: String,
        /// What is wrong there.
        fault: Box<ConfigError>,
    },
    /// A combination's inputs cannot be used.
    #[error("{title}: {error}")]
    Inputs {
        /// The combination.
        title: String,
        /// What its task said.
        error: TaskError,
    },
    /// A later release wrote this file, and this one must not replace it.
    #[error("{} has format version {found}, and this build reads up to {newest}; upgrade ncnn", path.display())]
    Version {
        /// The file.
        path: PathBuf,
        /// Its version.
        found: u32,
        /// The newest that this build reads.
        newest: u32,
    },
    /// The request cannot be met, for this reason.
    #[error("{0}")]
    Refused(String),
    /// Slurm refused a call, or lost jobs.
    #[error("{0}")]
    Slurm(String),
    /// The [`Cancellation`](crate::Cancellation) stopped the run. The same request resumes.
    #[error("interrupted")]
    Cancelled,
    /// A file of the report could not be made or written.
    #[error(transparent)]
    Report(#[from] ncnn_report::Error),
}

impl Error {
    pub(crate) fn cannot(action: &'static str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::File { action, path: path.to_owned(), cause }
    }
}

/// Returns [`Error::Refused`] with this message, unless the condition holds.
macro_rules! require {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            return Err($crate::Error::Refused(format!($($message)+)));
        }
    };
}

pub(crate) use require;
