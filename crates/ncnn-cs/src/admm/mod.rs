//! ADMM for `½‖x − A y‖² + Σ g(K y)` with a factorised matrix, on a batch of images that each have
//! their own step size.
//!
//! Each term `g` gets a copy `z = K y`. The least-squares step is then a regularised
//! solve, with the metric `H = Σ Kᵀ K` and the centre `H⁻¹ Σ Kᵀ anchor`.

mod batch;
mod gap;
mod least_squares;
mod problem;
mod term;

pub(crate) use problem::Admm;
