//! Compressive sensing on files of images and readings.

mod checkpoints;
mod evaluate;
mod images;
mod matrix;
mod measure;
mod model_file;
mod pictures;
mod readings;
mod recover;
mod train;

pub use checkpoints::Checkpoints;
pub use evaluate::{Evaluation, Scoring};
pub use images::{ImageInput, Loaded, shape_of};
pub use matrix::{MatrixSource, NOISE_STD};
pub use measure::{Measure, MeasureReport};
pub use recover::{Decoding, Recover, RecoverReport};
pub use train::{Problem, Train, TrainReport};
