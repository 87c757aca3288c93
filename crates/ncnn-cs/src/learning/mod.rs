//! What a learned method is given, and the parts that it may build on.

mod data;
mod driver;
mod estimator;
pub(crate) mod guard;
mod linear_fit;
mod moments;
mod power;
mod stationary;
mod statistics;

pub(crate) use data::{TrainingData, Yardstick};
pub use driver::CurveOf;
pub(crate) use driver::{Curve, Driver, State, Training};
pub(crate) use estimator::Estimator;
pub(crate) use linear_fit::LinearFit;
pub(crate) use stationary::{Normalised, Stationary};
