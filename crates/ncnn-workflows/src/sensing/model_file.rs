//! Reading a sensing model's file.

use std::path::Path;

use ncnn_jobs::memory;

use crate::Error;
use crate::error::At;

/// What `load` makes of the file's bytes. A file that is too large for the memory is not read.
pub(super) fn read_model<T>(
    path: &Path,
    load: impl FnOnce(&[u8]) -> Result<T, ncnn_cs::Error>,
) -> Result<T, Error> {
    let length = path.metadata().map_or(0, |file| file.len());
    memory::require(2 * length).in_file(path)?;
    load(&std::fs::read(path).reading(path)?).in_file(path)
}
