//! The linear map from an image to its readings, and its kinds.

mod blocks;
mod conjugate_gradients;
mod dense;
mod fourier;
mod hadamard;
mod interface;
mod kind;
mod measurement;
mod orders;
mod picks;
mod scale;
mod scrambled;
mod sparse;
mod sparse_matrix;

pub(crate) use blocks::Blocks;
pub use conjugate_gradients::{ConjugateGradients, Target};
pub(crate) use dense::{Matrix, is_derivable, matrix_of, require_matrix, rows_at};
pub(crate) use fourier::Fourier;
pub(crate) use hadamard::Hadamard;
pub use interface::{Operator, SmoothSolve, Structure};
pub(crate) use kind::{Kind, Stored};
pub(crate) use measurement::Measurement;
pub use orders::{HadamardOrder, variable_density};
pub(crate) use scale::{Brightness, Scale};
pub(crate) use scrambled::Scrambled;
pub(crate) use sparse::Sparse;
pub use sparse_matrix::SparseMatrix;
