//! What can go wrong in measuring, training or recovering.

use std::fmt::Display;

use ncnn_kernels::dispatch;
use rayon::prelude::*;

/// A refused setting or input, or training that did not finish.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range, or disagrees with another.
    #[error("`{key}` {problem}")]
    Setting {
        /// The setting's name.
        key: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// Values do not fill whole rows.
    #[error("{got} values do not fill rows of {expected} {what}")]
    Length {
        /// What a row holds.
        what: &'static str,
        /// The length of a row.
        expected: usize,
        /// The number of values.
        got: usize,
    },
    /// A value is NaN or infinite. Places count from 1.
    #[error("row {row}, column {column} of the {what} is not a finite number")]
    NotFinite {
        /// What the rows hold.
        what: &'static str,
        /// The value's row.
        row: usize,
        /// The value's column.
        column: usize,
    },
    /// The matrix or the images cannot be worked with.
    #[error("{0}")]
    Unusable(String),
    /// Bytes are not a whole model of a version that this build reads.
    #[error("{0}")]
    File(String),
    /// Training stopped giving finite numbers.
    #[error("training diverged in {0}; lower `learning_rate`")]
    Diverged(String),
    /// The [`Supervisor`](crate::Supervisor) stopped training, after saving a checkpoint.
    #[error("interrupted")]
    Interrupted,
    /// The checkpoint is not this training's, and the [`Supervisor`](crate::Supervisor) keeps it.
    #[error("training cannot resume from the checkpoint: {0}")]
    OtherCheckpoint(String),
    /// The [`Supervisor`](crate::Supervisor) could not save a checkpoint.
    #[error("cannot save a checkpoint: {0}")]
    Checkpoint(std::io::Error),
    /// The GPU failed.
    #[error(transparent)]
    Device(#[from] ncnn_kernels::DeviceError),
}

impl From<ncnn_core::Error> for Error {
    fn from(error: ncnn_core::Error) -> Self {
        match error {
            ncnn_core::Error::Setting { key, problem } => Self::Setting { key, problem },
            ncnn_core::Error::Diverged { epoch, .. } => Self::Diverged(format!("epoch {epoch}")),
            ncnn_core::Error::Device(failure) => failure.into(),
            _ => Self::File(error.to_string()),
        }
    }
}

pub(crate) fn require(holds: bool, key: &'static str, problem: impl Display) -> Result<(), Error> {
    Ok(ncnn_core::Error::require(holds, key, problem)?)
}

pub(crate) fn require_count(key: &'static str, count: usize, most: usize) -> Result<(), Error> {
    require((1..=most).contains(&count), key, format_args!("must be from 1 to {most}"))
}

pub(crate) fn require_tolerance(tolerance: f32) -> Result<(), Error> {
    require((0.0..1.0).contains(&tolerance), "tolerance", "must be at least 0 and below 1")
}

/// For iterations, sweeps or atoms.
pub(crate) fn require_iterations(key: &'static str, count: usize) -> Result<(), Error> {
    require_count(key, count, 100_000_000)
}

/// Refuses a matrix of so many `columns` that is not finite, or whose products would leave the range of `f32`.
pub(crate) fn require_scale(entries: &[f32], columns: usize) -> Result<(), Error> {
    // The bits of positive floats sort as they do, with NaN last, and a maximum of integers vectorises.
    let most = |piece: &[f32]| {
        dispatch!(|_simd| piece.iter().fold(0, |most, it| it.abs().to_bits().max(most)))
    };
    let largest = entries.par_chunks(1 << 16).map(most).max().map_or(0.0, f32::from_bits);
    if !largest.is_finite() || !entries.len().is_multiple_of(columns) {
        rows("matrix", entries, columns)?;
    }
    if (1e-12..=1e12).contains(&largest) {
        return Ok(());
    }
    Err(Error::Unusable(format!(
        "the matrix's largest entry is {largest:e}, but it must be from 1e-12 to 1e12"
    )))
}

/// Checks that `values` are finite and fill rows of `length`, and counts the rows.
pub(crate) fn rows(what: &'static str, values: &[f32], length: usize) -> Result<usize, Error> {
    if !values.len().is_multiple_of(length) {
        return Err(Error::Length { what, expected: length, got: values.len() });
    }
    // A pass with no early exit vectorises.
    if values.iter().fold(true, |all, value| all & value.is_finite()) {
        return Ok(values.len() / length);
    }
    let at = values.iter().take_while(|value| value.is_finite()).count();
    Err(Error::NotFinite { what, row: at / length + 1, column: at % length + 1 })
}
