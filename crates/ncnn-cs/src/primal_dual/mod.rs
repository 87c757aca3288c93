//! Chambolle and Pock's primal-dual iteration for `½‖x − A y‖² + lambda Σ‖K y‖`, with no matrix.
//!
//! One iteration is the operator's regularised solve, and a step of the penalty's dual variable,
//! whose groups lie in the unit ball. Both are over-relaxed. In an orthonormal basis it is ADMM.

mod ascent;
mod batch;
mod gradient;
mod iterate;
mod prior;
mod schedule;
mod signal;

pub(crate) use batch::PrimalDual;
