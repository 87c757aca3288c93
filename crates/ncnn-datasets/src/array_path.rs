//! Paths such as `FILE.mat:NAME`, which pick one of a file's arrays.

use std::path::Path;

/// Whether a path ends in this extension, in any letter case.
pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// The file, and the name of the array if the path gives one. A path that exists is taken whole.
pub(crate) fn split(path: &Path) -> (&Path, Option<&str>) {
    let text = path.to_str().unwrap_or_default();
    let holds_arrays = |file: &Path| has_extension(file, "mat") || has_extension(file, "npz");
    text.rmatch_indices(':')
        .map(|(colon, _)| (Path::new(&text[..colon]), Some(&text[colon + 1..])))
        .find(|(file, _)| holds_arrays(file) && !path.exists())
        .unwrap_or((path, None))
}

/// The file of `FILE.mat:NAME` or `FILE.npz:NAME`. Any other path is given back as it is.
pub fn array_file(path: &Path) -> &Path {
    split(path).0
}
