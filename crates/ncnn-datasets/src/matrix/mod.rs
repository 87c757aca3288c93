//! Rows of numbers, in `.npy`, `.npz`, `.mat`, text or a workbook. They are never rescaled.

mod text;

use std::path::{Path, PathBuf};

use crate::array::{ArrayFile, ArrayReader, Order, Value, shape_text};
use crate::array_path::array_file;
use crate::file::{self, first_not_finite};
use crate::tables::Opened;
use crate::{Error, ReadOptions};
use text::TextMatrix;

/// The greatest value of [`MatrixReader::read_indices`].
const MAX_INDEX: u64 = 1 << 32;

/// Reads a matrix of finite numbers, a few rows at a time.
pub struct MatrixReader {
    path: PathBuf,
    source: Source,
    /// Whether the array has one axis, and is read as one row.
    is_vector: bool,
    is_matlab: bool,
    rows_read: usize,
}

enum Source {
    Array(ArrayReader),
    Text(Box<TextMatrix>),
}

impl MatrixReader {
    /// Opens an array, whose axes after the first make up a row, or a text file or workbook, whose
    /// header and index column are passed over. No row of numbers is, and a gap is an error.
    ///
    /// An array is in `.npy`, `.npz` or a level-5 `.mat` file. `FILE.npz:NAME` or `FILE.mat:NAME`
    /// picks one of several. It is given row-major, with the axes that NumPy or MATLAB shows, and
    /// a sparse one is given with its zeros. Only headers are read here; an array in `.npz` or
    /// `.mat` is unpacked whole at the first read.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let invalid = |cause: String| Error::invalid(path, cause);
        let (signature, bytes) = file::open(array_file(path))?;
        let kind = ArrayFile::of(path, signature);
        let mut is_vector = false;
        let source = if let Some(kind) = kind {
            let mut array = kind.open(path)?;
            is_vector = array.header().shape.len() == 1;
            if is_vector {
                array.make_one_row();
            }
            Source::Array(array)
        } else if let Opened::Grid(records, head) =
            Opened::new(path, signature, bytes, &ReadOptions::default())?
        {
            Source::Text(Box::new(TextMatrix::new(*records, &head).map_err(invalid)?))
        } else {
            return Err(invalid("this is ARFF\n  help: save the numbers as .npy or CSV".into()));
        };
        let is_matlab = kind == Some(ArrayFile::Mat);
        Ok(Self { path: path.to_owned(), source, is_vector, is_matlab, rows_read: 0 })
    }

    /// The number of values in a row. A complex number counts as two.
    pub fn columns(&self) -> usize {
        match &self.source {
            Source::Array(array) => array.row_length(),
            Source::Text(matrix) => matrix.columns(),
        }
    }

    /// The number of rows, without reading them. That of a text file is a guess from its size.
    pub fn expected_rows(&self) -> usize {
        match &self.source {
            Source::Array(array) => array.header().shape[0],
            Source::Text(matrix) => {
                self.path.metadata().map_or(0, |file| file.len() as usize / matrix.row_bytes)
            }
        }
    }

    /// The length of each axis, as stored. A complex number counts as one. Text has two axes, of
    /// which the first is [`expected_rows`](Self::expected_rows).
    pub fn shape(&self) -> Vec<usize> {
        match &self.source {
            Source::Array(array) => array.header().shape[usize::from(self.is_vector)..].to_vec(),
            Source::Text(_) => vec![self.expected_rows(), self.columns()],
        }
    }

    /// Whether each number is given as two values, real and then imaginary.
    pub fn is_complex(&self) -> bool {
        matches!(&self.source, Source::Array(array) if array.header().is_complex)
    }

    /// Whether the file is MATLAB's, whose users count from 1 and order pixels by column.
    pub fn is_matlab(&self) -> bool {
        self.is_matlab
    }

    /// Swaps the rows and the columns of an array of two axes, of which no row has been read.
    /// Text is loaded whole, so its shape is then exact. Complex numbers are not conjugated.
    pub fn transposed(self) -> Result<Self, Error> {
        let shape = self.shape();
        if shape.len() != 2 {
            let cause = format!("its shape is {}, which is not a matrix's", shape_text(&shape));
            return Err(Error::invalid(&self.path, cause));
        }
        if self.rows_read > 0 {
            return Err(Error::Setting("a matrix is transposed before its rows are read".into()));
        }
        let (path, is_matlab) = (self.path.clone(), self.is_matlab);
        let mut array = self.into_array()?;
        array.transpose()?;
        Ok(Self { path, source: Source::Array(array), is_vector: false, is_matlab, rows_read: 0 })
    }

    /// The numbers as an array. Text is loaded whole.
    pub(crate) fn into_array(mut self) -> Result<ArrayReader, Error> {
        if let Source::Array(array) = self.source {
            return Ok(array);
        }
        let values = self.next_rows(usize::MAX)?;
        let shape = vec![self.rows_read, self.columns()];
        ArrayReader::of_floats(&self.path, values, shape, Order::RowMajor)
    }

    /// Up to `rows` more rows, row-major. It is empty at the end.
    pub fn next_rows(&mut self, rows: usize) -> Result<Vec<f32>, Error> {
        let values = self.next_values(rows)?;
        if let Some(at) = first_not_finite(&values) {
            return Err(self.bad_value(at, values[at], "a finite number"));
        }
        self.rows_read += values.len() / self.columns();
        Ok(values)
    }

    /// All the rows that are left.
    pub fn read_all(mut self) -> Result<Vec<f32>, Error> {
        self.next_rows(usize::MAX)
    }

    /// All the rows that are left, as exact whole numbers from 0 to 2³².
    pub fn read_indices(mut self) -> Result<Vec<u64>, Error> {
        if let Source::Array(array) = &self.source
            && (self.is_complex() || array.header().order == Order::Sparse)
        {
            return Err(Error::invalid(
                &self.path,
                "indices must be a dense array of real numbers",
            ));
        }
        let values = self.next_values::<f64>(usize::MAX)?;
        let is_index =
            |value: &f64| (0.0..=MAX_INDEX as f64).contains(value) && value.fract() == 0.0;
        match values.iter().position(|value| !is_index(value)) {
            None => Ok(values.into_iter().map(|value| value as u64).collect()),
            Some(at) => Err(self.bad_value(
                at,
                values[at],
                &format!("a whole number from 0 to {MAX_INDEX}"),
            )),
        }
    }

    fn next_values<T: Value>(&mut self, rows: usize) -> Result<Vec<T>, Error> {
        match &mut self.source {
            Source::Array(array) => array.next_rows(rows),
            Source::Text(matrix) => {
                matrix.next_rows(rows).map_err(|cause| Error::invalid(&self.path, cause))
            }
        }
    }

    /// The error for the value that is `at` this place after the rows that have been read.
    fn bad_value(&self, at: usize, value: impl std::fmt::Display, expected: &str) -> Error {
        let row = self.rows_read + at / self.columns() + 1;
        let column = at % self.columns() / if self.is_complex() { 2 } else { 1 } + 1;
        let cause = format!("row {row}, column {column} is {value}, which is not {expected}");
        Error::invalid(&self.path, cause)
    }
}
