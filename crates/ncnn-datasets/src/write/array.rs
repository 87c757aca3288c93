//! One writer for every format of array.

use std::io::{self, Write};
use std::path::Path;

use super::rows::MatrixFormat;
use super::tiff::{Samples, TiffWriter};
use crate::array::mat::MatWriter;
use crate::array::{npy, shape_text};
use crate::file::invalid_input;

/// How an array is written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ArrayFormat {
    /// NumPy's, as `float32` or `complex64`.
    Npy,
    /// A line of text for each row of the first axis.
    Csv,
    /// MATLAB's level 5, as one `single` array of at most 2 GB.
    Mat,
    /// A page of 32-bit floats for each row of the first axis.
    Tiff,
    /// As [`Tiff`](Self::Tiff), with 16-bit whole numbers. Levels outside the range are clipped.
    Tiff16 {
        /// The level that becomes 0.
        black: f32,
        /// The level that becomes 65,535.
        white: f32,
    },
}

impl ArrayFormat {
    /// The format that a name's extension asks for, in any letter case.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "mat" => Some(Self::Mat),
            "tif" | "tiff" => Some(Self::Tiff),
            _ => MatrixFormat::of(path).map(Self::from),
        }
    }
}

impl From<MatrixFormat> for ArrayFormat {
    fn from(format: MatrixFormat) -> Self {
        match format {
            MatrixFormat::Npy => Self::Npy,
            MatrixFormat::Csv => Self::Csv,
        }
    }
}

/// What an array will be, once all its rows have been written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArrayLayout {
    /// The name of the variable in a `.mat` file.
    pub name: &'static str,
    /// The length of each axis. TIFF takes (count, height, width) or (count, height, width, 3).
    pub shape: Vec<usize>,
    /// Whether each element is two values, real and then imaginary.
    pub is_complex: bool,
}

/// Writes an array whose shape is known, a few rows at a time.
///
/// `.npy` and CSV go straight to the output. A `.mat` file is held in memory until
/// [`finish`](Self::finish), and a TIFF in a temporary file, so the output need not seek.
pub struct ArrayWriter<'a> {
    out: &'a mut dyn Write,
    encoder: Encoder,
    row_length: usize,
    values_left: usize,
}

enum Encoder {
    Rows(MatrixFormat),
    Mat(MatWriter),
    Tiff(TiffWriter),
}

impl<'a> ArrayWriter<'a> {
    /// Starts a file, or refuses an array that the format cannot hold before anything is written.
    pub fn new(
        format: ArrayFormat,
        layout: ArrayLayout,
        out: &'a mut dyn Write,
    ) -> io::Result<Self> {
        let ArrayLayout { name, shape, is_complex } = layout;
        let unfit = || invalid_input(format!("no array has the shape {}", shape_text(&shape)));
        let (&rows, row_shape) = shape.split_first().ok_or_else(unfit)?;
        let row_length = row_shape
            .iter()
            .try_fold(if is_complex { 2 } else { 1 }, |length: usize, &axis| {
                length.checked_mul(axis)
            })
            .filter(|&length| length > 0)
            .ok_or_else(unfit)?;
        let values_left = rows.checked_mul(row_length).ok_or_else(unfit)?;
        let encoder = match format {
            ArrayFormat::Npy => {
                out.write_all(&npy::header(
                    if is_complex { "<c8" } else { "<f4" },
                    rows,
                    row_shape,
                ))?;
                Encoder::Rows(MatrixFormat::Npy)
            }
            ArrayFormat::Mat => Encoder::Mat(MatWriter::new(name, &shape, is_complex)?),
            _ if is_complex => {
                return Err(invalid_input(
                    "CSV and TIFF do not hold complex numbers\n  help: end the name in .npy or .mat",
                ));
            }
            ArrayFormat::Csv => Encoder::Rows(MatrixFormat::Csv),
            ArrayFormat::Tiff => Encoder::Tiff(TiffWriter::new(&shape, Samples::Float)?),
            ArrayFormat::Tiff16 { black, white } => {
                Encoder::Tiff(TiffWriter::new(&shape, Samples::Whole { black, white })?)
            }
        };
        Ok(Self { out, encoder, row_length, values_left })
    }

    /// Adds whole rows of the first axis, row-major.
    pub fn append(&mut self, values: &[f32]) -> io::Result<()> {
        if !values.len().is_multiple_of(self.row_length) || values.len() > self.values_left {
            return Err(invalid_input(format!(
                "{} values do not fit: the array has room for {} more rows of {}",
                values.len(),
                self.values_left / self.row_length,
                self.row_length
            )));
        }
        self.values_left -= values.len();
        match &mut self.encoder {
            Encoder::Rows(format) => format.append(self.out, values, self.row_length)?,
            Encoder::Mat(writer) => writer.append(values),
            Encoder::Tiff(writer) => {
                values.chunks(self.row_length).try_for_each(|page| writer.add_page(page))?;
            }
        }
        Ok(())
    }

    /// Completes the file. It is an error if rows are missing.
    pub fn finish(self) -> io::Result<()> {
        if self.values_left > 0 {
            let rows = self.values_left / self.row_length;
            return Err(invalid_input(format!("the array lacks its last {rows} rows")));
        }
        match self.encoder {
            Encoder::Rows(_) => Ok(()),
            Encoder::Mat(writer) => writer.finish(self.out),
            Encoder::Tiff(writer) => writer.finish(self.out),
        }
    }
}
