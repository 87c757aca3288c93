//! Models of tables with named columns.

#[cfg(feature = "train")]
mod choose;
#[cfg(feature = "train")]
mod encode;
mod file;
#[cfg(feature = "train")]
mod fit;
mod input;
mod model;
mod predict;
mod schema;

#[cfg(feature = "train")]
pub use fit::{Lesson, TrainingData};
pub use model::Model;
pub use predict::{Evidence, Notices};
