//! Incremental neural networks for regression, grown one neuron at a time.

mod error;
mod rows;
mod schedule;
pub mod theory;

pub use error::Error;
pub use rows::{MAX_COLUMNS, Rows, Value};
