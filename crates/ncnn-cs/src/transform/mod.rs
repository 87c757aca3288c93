//! Fast linear maps of images, on the host and in place.

mod analysis;
mod line;
pub(crate) mod passes;
pub(crate) mod walsh;
mod wavelet;

pub(crate) use analysis::Analysis;
pub(crate) use line::{Direction, Line};
