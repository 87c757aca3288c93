//! Least squares with a penalty: which iteration solves it, and with which weight and basis.

mod basis_choice;
mod settings;
mod solver;
mod tuning;
mod weight;

pub(crate) use basis_choice::in_best_basis;
pub use settings::Lambda;
pub(crate) use settings::{Penalty, Settings};
pub(crate) use solver::{memory, prepare};
pub(crate) use tuning::tune;
