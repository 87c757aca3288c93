//! Compressive sensing on files of images and readings.

mod arrays;
mod checkpoints;
mod decoding;
mod destination;
mod evaluate;
mod images;
mod matrix;
mod measure;
mod model_file;
mod offset;
mod pattern_source;
mod patterns;
mod picture_files;
mod pictures;
mod pool;
mod readings;
mod recover;
mod train;
mod truth;

pub use checkpoints::Checkpoints;
pub use evaluate::{Evaluation, Scoring};
pub use images::{ImageInput, Loaded, shape_of};
pub use matrix::{Instrument, MatrixOptions, NOISE_STD, PixelOrder};
pub use measure::{Measure, MeasureReport};
pub use pattern_source::PatternSource;
pub use patterns::{Patterns, PatternsReport};
pub use pool::{Pool, Windows};
pub use recover::{Decoding, Recover, RecoverReport};
pub use train::{Problem, Train, TrainReport};
pub use truth::Comparison;
