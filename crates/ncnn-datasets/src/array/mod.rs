//! Binary arrays, dense or sparse, in NumPy's, SciPy's and MATLAB's files.

mod choice;
pub(crate) mod mat;
pub(crate) mod npy;
mod npz;
mod number;
mod open;
mod reader;
mod sparse;
mod stored;

pub(crate) use number::{Number, Value};
pub(crate) use open::ArrayFile;
pub(crate) use reader::{ArrayReader, Order, shape_text};
pub use sparse::SparseRows;
