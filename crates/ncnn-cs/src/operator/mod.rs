//! The linear map from an image to its readings, as decoders see it.

mod conjugate_gradients;
mod dense;
mod interface;
mod least_squares;
pub(crate) mod spectrum;

pub(crate) use dense::{Dense, Matrix};
pub use interface::Operator;
pub(crate) use interface::require_rows;
pub(crate) use least_squares::Diagonalised;
pub use least_squares::{LeastSquares, Metric, Solution, Solve};
