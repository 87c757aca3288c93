//! Why a request failed.

use std::io;
use std::path::{Path, PathBuf};

use ncnn_columns::setting;
use ncnn_jobs::Control;

/// A request failed, and none of its outputs is in place.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Another error, and where it arose.
    #[error("{place}: {cause}")]
    In {
        /// A file, or a part of the work.
        place: String,
        /// What went wrong there.
        cause: Box<Error>,
    },
    /// The request or its input cannot be used, for this reason.
    #[error("{0}")]
    Refused(String),
    /// The recovered images cannot be trusted.
    #[error(
        "{}: {objection}\n  help: check the readings against the matrix; {} goes on anyway",
        readings.display(),
        setting!("force")
    )]
    Untrusted {
        /// The file of readings.
        readings: PathBuf,
        /// Why not.
        objection: String,
    },
    /// The [`Cancellation`](crate::Cancellation) stopped the work. Training resumes from its checkpoint.
    #[error("interrupted")]
    Cancelled,
    /// The system could not read or write.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The work needs more memory than there is.
    #[error(transparent)]
    Memory(#[from] ncnn_jobs::memory::Shortage),
    /// Data could not be found, fetched or read.
    #[error(transparent)]
    Data(#[from] ncnn_datasets::Error),
    /// A table's columns cannot be used.
    #[error(transparent)]
    Columns(#[from] ncnn_columns::Error),
    /// Measuring, training or recovering failed.
    #[error(transparent)]
    Sensing(ncnn_cs::Error),
    /// Fitting or predicting failed.
    #[error(transparent)]
    Regression(#[from] convex_inc::Error),
    /// An output could not be made or written.
    #[error(transparent)]
    Output(#[from] ncnn_report::Error),
}

impl From<ncnn_cs::Error> for Error {
    fn from(error: ncnn_cs::Error) -> Self {
        match error {
            ncnn_cs::Error::Interrupted => Self::Cancelled,
            _ => Self::Sensing(error),
        }
    }
}

impl Error {
    /// For an error of a library that is no part of this crate's interface.
    pub(crate) fn foreign(cause: impl ToString) -> Self {
        Self::Refused(cause.to_string())
    }
}

/// Adds the place of an error.
pub(crate) trait At<T>: Sized {
    fn at(self, place: impl FnOnce() -> String) -> Result<T, Error>;

    fn in_file(self, path: &Path) -> Result<T, Error> {
        self.at(|| path.display().to_string())
    }

    fn reading(self, path: &Path) -> Result<T, Error> {
        self.at(|| format!("cannot read {}", path.display()))
    }
}

impl<T, E: Into<Error>> At<T> for Result<T, E> {
    fn at(self, place: impl FnOnce() -> String) -> Result<T, Error> {
        self.map_err(|cause| match cause.into() {
            Error::Cancelled => Error::Cancelled,
            cause => Error::In { place: place(), cause: Box::new(cause) },
        })
    }
}

pub(crate) fn require_going_on(control: &Control) -> Result<(), Error> {
    if control.cancellation.is_requested() { Err(Error::Cancelled) } else { Ok(()) }
}

/// Returns [`Error::Refused`] with this message.
macro_rules! refuse {
    ($($message:tt)+) => {
        return Err($crate::Error::Refused(format!($($message)+)))
    };
}

/// Returns [`Error::Refused`] with this message, unless the condition holds.
macro_rules! require {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            $crate::error::refuse!($($message)+);
        }
    };
}

pub(crate) use {refuse, require};
