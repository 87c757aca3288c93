//! What a file's name says of its format.

use std::path::Path;

use crate::Error;
use crate::error::require;

/// Extensions that promise a format. Any other, such as that of `run.2` or `price.model`, is part of a name.
const FORMATS: [&str; 51] = [
    "7z", "arff", "arrow", "avi", "bmp", "bz2", "csv", "db", "dcm", "feather", "fits", "gif", "gz",
    "h5", "hdf5", "html", "joblib", "jpeg", "jpg", "json", "jsonl", "lz4", "mat", "mp4", "nc",
    "nii", "npy", "npz", "ods", "onnx", "parquet", "pdf", "pgm", "pickle", "pkl", "png", "ppm",
    "pq", "rds", "sqlite", "svg", "tar", "tif", "tiff", "tsv", "webp", "xls", "xlsx", "xz", "zip",
    "zst",
];

/// The extension in lower case, or nothing.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Refuses a name that promises a format, where the file will have another. `help` says what would do.
pub(crate) fn require_no_format(path: &Path, help: &str) -> Result<(), Error> {
    let extension = extension(path);
    require!(
        !FORMATS.contains(&&*extension),
        "cannot write {}: this output is not written as .{extension}\n  help: {help}",
        path.display()
    );
    Ok(())
}
