//! A folder of numbered PNG files that a request writes.

use std::path::{Path, PathBuf};

use ncnn_report::Outputs;

use crate::Error;
use crate::error::require;
use crate::names::require_no_format;

/// Numbers have at least this many digits.
const DIGITS: usize = 5;

#[derive(Clone, Copy)]
pub(super) struct PictureFiles<'a> {
    pub(super) folder: &'a Path,
    /// What comes before each number.
    pub(super) prefix: &'static str,
}

impl PictureFiles<'_> {
    pub(super) fn check(self, outputs: &Outputs) -> Result<(), Error> {
        let folder = self.folder;
        if !folder.is_dir() && !folder.to_string_lossy().ends_with(std::path::is_separator) {
            require_no_format(
                folder,
                "give an .npy, .csv, .mat or .tif file, or a folder for PNG files",
            )?;
        }
        require!(
            folder.is_dir() || !folder.exists(),
            "cannot write pictures to {}: it is a file",
            folder.display()
        );
        Ok(outputs.check(&self.path(0, 1))?)
    }

    /// Of picture `index` of so many.
    pub(super) fn path(self, index: usize, count: usize) -> PathBuf {
        let digits = (count - 1).to_string().len().max(DIGITS);
        self.folder.join(format!("{}{index:0digits$}.png", self.prefix))
    }

    /// Has the pictures go that an earlier request left, and these `count` do not replace.
    pub(super) fn remove_stale(self, count: usize, outputs: &mut Outputs) {
        for path in self.folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
        {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let number = name.strip_prefix(self.prefix).and_then(|rest| rest.strip_suffix(".png"));
            let number =
                number.filter(|it| it.len() >= DIGITS && it.bytes().all(|it| it.is_ascii_digit()));
            let is_new = |index: usize| index < count && self.path(index, count) == path;
            if number.is_some_and(|number| !number.parse().is_ok_and(is_new)) {
                outputs.remove(&path);
            }
        }
    }
}
