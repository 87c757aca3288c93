//! Rows of numbers, in `.npy`, text or a workbook. They are never rescaled.

mod text;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::file::{self, Signature};
use crate::npy::{self, NpyReader};
use crate::tables::Opened;
use crate::{Error, ReadOptions};
use text::TextMatrix;

/// Reads a matrix of finite numbers, a few rows at a time.
pub struct MatrixReader {
    path: PathBuf,
    source: Source,
    columns: usize,
    rows_read: usize,
}

enum Source {
    Npy(NpyReader),
    Text(Box<TextMatrix>),
}

impl MatrixReader {
    /// Opens an `.npy` file, whose axes after the first make up a row, or a text file or workbook,
    /// whose header and index column are passed over. No row of numbers is, and a gap is an error.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let invalid = |cause: String| Error::invalid(path, cause);
        let (signature, bytes) = file::open(path)?;
        let (columns, source) = if signature == Signature::Npy {
            let mut array = NpyReader::open(path)?;
            array.widen();
            (array.row_length(), Source::Npy(array))
        } else if path.extension().is_some_and(|it| ["mat", "npz"].iter().any(|name| it == *name)) {
            return Err(invalid(
                "this format is not read\n  help: save the array as .npy or CSV".into(),
            ));
        } else if let Opened::Grid(records, head) =
            Opened::new(path, signature, bytes, &ReadOptions::default())?
        {
            let matrix = TextMatrix::new(*records, &head).map_err(invalid)?;
            (matrix.columns(), Source::Text(Box::new(matrix)))
        } else {
            return Err(invalid("this is ARFF\n  help: save the numbers as .npy or CSV".into()));
        };
        Ok(Self { path: path.to_owned(), source, columns, rows_read: 0 })
    }

    /// The number of values in a row.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The number of rows, without reading them. That of a text file is a guess from its size.
    pub fn expected_rows(&self) -> usize {
        match &self.source {
            Source::Npy(array) => array.shape()[0],
            Source::Text(matrix) => {
                self.path.metadata().map_or(0, |file| file.len() as usize / matrix.row_bytes)
            }
        }
    }

    /// Up to `rows` more rows, row-major. It is empty at the end.
    pub fn next_rows(&mut self, rows: usize) -> Result<Vec<f32>, Error> {
        let values = match &mut self.source {
            Source::Npy(array) => array.next_rows(rows)?,
            Source::Text(matrix) => {
                matrix.next_rows(rows).map_err(|cause| Error::invalid(&self.path, cause))?
            }
        };
        if let Some(at) = values.iter().position(|value| !value.is_finite()) {
            let (row, column) = (self.rows_read + at / self.columns + 1, at % self.columns + 1);
            let cause = format!(
                "row {row}, column {column} is {}, which is not a finite number",
                values[at]
            );
            return Err(Error::invalid(&self.path, cause));
        }
        self.rows_read += values.len() / self.columns;
        Ok(values)
    }

    /// All the rows that are left.
    pub fn read_all(mut self) -> Result<Vec<f32>, Error> {
        let (mut values, rows) = (Vec::new(), (1 << 22) / self.columns + 1);
        if let Source::Npy(array) = &self.source {
            let count = (array.shape()[0] - self.rows_read) * self.columns;
            values.try_reserve_exact(count).map_err(|_| {
                Error::invalid(&self.path, format!("its {count} values do not fit in memory"))
            })?;
        }
        while let more @ [_, ..] = &self.next_rows(rows)?[..] {
            values.extend(more);
        }
        Ok(values)
    }
}

/// How rows of `f32` are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatrixFormat {
    /// NumPy's.
    Npy,
    /// Commas between the shortest digits that give each number back, and no header.
    Csv,
}

impl MatrixFormat {
    /// The format that a name's extension asks for, in any letter case.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "npy" => Some(Self::Npy),
            "csv" => Some(Self::Csv),
            _ => None,
        }
    }

    /// Starts a file that will have this many `rows`, each of `row_shape`.
    pub fn start(self, out: &mut dyn Write, rows: usize, row_shape: &[usize]) -> io::Result<()> {
        match self {
            Self::Npy => out.write_all(&npy::header("<f4", rows, row_shape)),
            Self::Csv => Ok(()),
        }
    }

    /// Adds rows of this many `columns`.
    pub fn append(self, out: &mut dyn Write, values: &[f32], columns: usize) -> io::Result<()> {
        if self == Self::Npy {
            let bytes: Vec<_> = values.iter().map(|value| value.to_le_bytes()).collect();
            return out.write_all(bytes.as_flattened());
        }
        let (mut digits, mut line) = (zmij::Buffer::new(), String::new());
        for row in values.chunks(columns) {
            line.clear();
            row.iter().for_each(|&value| line.extend([digits.format(value), ","]));
            line.pop();
            writeln!(out, "{line}")?;
        }
        Ok(())
    }
}
