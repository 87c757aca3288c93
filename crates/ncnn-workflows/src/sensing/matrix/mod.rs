//! The patterns that a request names: built in, or in files.

mod file;
mod instrument;
mod list;
mod mask;
mod options;

pub use instrument::Instrument;
pub use options::{MatrixOptions, NOISE_STD, PixelOrder};
