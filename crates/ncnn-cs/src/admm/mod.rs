//! ADMM for `½‖x − A y‖² + Σ g(K y)`, on a batch of images that each have their own step size.
//!
//! Each term `g` gets a copy `z = K y`. The least-squares step is then the operator's regularised
//! solve, with the metric `H = Σ Kᵀ K` and the centre `H⁻¹ Σ Kᵀ anchor`.

mod batch;
mod gap;
mod problem;
mod settings;
mod term;
mod tuning;

pub(crate) use problem::Admm;
pub use settings::Lambda;
pub(crate) use settings::{Penalty, Settings};
pub(crate) use tuning::tune;
