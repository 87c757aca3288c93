//! What can go wrong while a report is written.

use std::io;
use std::path::PathBuf;

/// A report, or a part of one, could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be written.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file must not be written.
    #[error("cannot write {}: {reason}", path.display())]
    Refused {
        /// The file.
        path: PathBuf,
        /// Why not, and what to do.
        reason: String,
    },
    /// A file could not be removed.
    #[error("cannot remove {}: {cause}", path.display())]
    Remove {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A job's curves or samples could not be loaded.
    #[error("cannot load the outputs of job {job}: {cause}")]
    Artifact {
        /// The job's id.
        job: String,
        /// What the loader said.
        cause: io::Error,
    },
    /// A picture was to be saved in a format that it does not have.
    #[error("cannot write {}: the name must end in {expected}", path.display())]
    Extension {
        /// The file.
        path: PathBuf,
        /// The extensions that would do.
        expected: &'static str,
    },
    /// A picture, table or page could not be put together.
    #[error("cannot make {what}: {cause}")]
    Render {
        /// Which kind of thing.
        what: &'static str,
        /// Why not.
        cause: String,
    },
}

impl Error {
    pub(crate) fn rendering<E: ToString>(what: &'static str) -> impl Fn(E) -> Self {
        move |cause| Self::Render { what, cause: cause.to_string() }
    }
}
