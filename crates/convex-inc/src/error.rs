/// Why a network could not be fitted, loaded or applied.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is outside its range.
    #[error("`{name}` must be {expected}, but it is {got}")]
    Parameter {
        /// The setting's name.
        name: &'static str,
        /// The values that it may take.
        expected: &'static str,
        /// The value that it was given.
        got: f64,
    },
    /// Two sizes that must agree do not.
    #[error("expected {expected} {what}, but got {got}")]
    Shape {
        /// What was counted.
        what: &'static str,
        /// The count that fits.
        expected: usize,
        /// The count that was given.
        got: usize,
    },
    /// An input is NaN or infinite. Places count from 1.
    #[error("row {row}, column {column} is not a finite number")]
    Input {
        /// The row that holds it.
        row: usize,
        /// The column that holds it.
        column: usize,
    },
    /// A target is NaN or infinite. Rows count from 1.
    #[error("the target of row {row} is not a finite number")]
    Target {
        /// The row that holds it.
        row: usize,
    },
    /// A table lacks a column, or has a cell that cannot be read.
    #[error(transparent)]
    Table(#[from] ncnn_columns::Error),
    /// A named value cannot be read.
    #[error("column {}: {fault}", ncnn_columns::quoted(column))]
    Value {
        /// Its name.
        column: String,
        /// What is wrong with it.
        fault: ncnn_columns::Fault,
    },
    /// Bytes are not a whole model of a version that this build reads.
    #[error("{0}")]
    File(String),
    /// The error stopped being finite during training.
    #[error("training diverged at neuron {neuron}; scale the data or lower the learning rate")]
    Diverged {
        /// The network's size when it happened.
        neuron: usize,
    },
    /// The GPU failed.
    #[cfg(feature = "train")]
    #[error(transparent)]
    Device(#[from] ncnn_kernels::DeviceError),
}

/// Turns a failed range check into [`Error::Parameter`].
pub(crate) fn require(
    holds: bool,
    name: &'static str,
    expected: &'static str,
    got: f64,
) -> Result<(), Error> {
    holds.then_some(()).ok_or(Error::Parameter { name, expected, got })
}

pub(crate) fn require_some(name: &'static str, count: usize) -> Result<(), Error> {
    require(count > 0, name, "at least 1", count as f64)
}

pub(crate) fn require_count(what: &'static str, expected: usize, got: usize) -> Result<(), Error> {
    (expected == got).then_some(()).ok_or(Error::Shape { what, expected, got })
}
