//! The patterns that a request names: built in, or in files.

mod coefficients;
mod file;
mod instrument;
mod options;

pub use instrument::Instrument;
pub use options::{MatrixOptions, NOISE_STD, PixelOrder};
