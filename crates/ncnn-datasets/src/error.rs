use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// Why data could not be found, fetched or read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A known set is not in the data folder and could not be fetched.
    #[error("{name} is not available: {reason}\n  help: {help}")]
    Unavailable {
        /// The set's name.
        name: String,
        /// What was tried.
        reason: String,
        /// How to get the set.
        help: String,
    },
    /// The system could not read or write a file.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file does not hold what it should.
    #[error("{}: {cause}", path.display())]
    Invalid {
        /// The file. An entry of a zip has the zip's path and then its own.
        path: PathBuf,
        /// The place in the file, what is wrong there and what to do.
        cause: String,
    },
    /// A size or another setting is outside its range.
    #[error("{0}")]
    Setting(String),
}

impl Error {
    /// Whether the data is merely absent, so that work which needs it can be skipped.
    pub fn is_unavailable(&self) -> bool {
        matches!(self, Self::Unavailable { .. })
    }

    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| Self::Io { path: path.to_owned(), cause }
    }

    pub(crate) fn invalid(path: &Path, cause: impl Display) -> Self {
        Self::Invalid { path: path.to_owned(), cause: cause.to_string() }
    }
}
