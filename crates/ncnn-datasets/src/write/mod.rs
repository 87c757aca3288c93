//! Writing arrays, a few rows at a time.

mod array;
mod rows;
mod tiff;

pub use array::{ArrayFormat, ArrayLayout, ArrayWriter};
pub use rows::MatrixFormat;
