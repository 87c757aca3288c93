//! A trained decoder: its file, and how it judges readings.

mod file;
mod gain;
mod migrate;
mod screening;
mod trained;

pub use screening::Screening;
pub use trained::{Model, Origin};
