//! MATLAB's level-5 `.mat` files, which `save -v6`, `save -v7` and `scipy.io.savemat` write.
//!
//! The reader is our own, because `matfile` passes over sparse arrays and `matrw` panics on
//! input that it does not expect. Neither gives an array's shape before it has read the whole file.

mod element;
mod read;
mod write;

pub(super) use read::open;
pub(crate) use write::MatWriter;
