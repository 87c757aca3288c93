//! Writing an array, a few rows at a time.

use std::path::Path;

use ncnn_datasets::{ArrayFormat, ArrayLayout, ArrayWriter};
use ncnn_report::{Outputs, is_stream};

use crate::Error;
use crate::error::At;
use crate::names::require_no_format;

/// Takes the next rows.
pub(super) type Put<'a> = &'a mut dyn FnMut(&[f32]) -> Result<(), Error>;

/// The format that a name asks for, if it is an array's. A stream whose name says nothing gets CSV.
pub(super) fn format_of(path: &Path) -> Result<Option<ArrayFormat>, Error> {
    match ArrayFormat::of(path) {
        None if is_stream(path) => {
            require_no_format(path, "end the name in .npy or .csv").map(|()| Some(ArrayFormat::Csv))
        }
        format => Ok(format),
    }
}

/// Drafts the array that `fill` puts.
pub(super) fn write_array(
    outputs: &mut Outputs,
    path: &Path,
    format: ArrayFormat,
    layout: ArrayLayout,
    fill: impl FnOnce(Put) -> Result<(), Error>,
) -> Result<(), Error> {
    outputs.write(path, |file| {
        let writer = ArrayWriter::new(format, layout, file);
        let mut writer = writer.at(|| format!("cannot write {}", path.display()))?;
        fill(&mut |rows| Ok(writer.append(rows)?))?;
        Ok(writer.finish()?)
    })
}
