//! Rows of numbers, in `.npy` or CSV. They are never rescaled.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ncnn_columns::{Fault, Format, Kind, RawTable};

use crate::file::{self, Signature};
use crate::npy::{self, NpyReader};
use crate::{Error, TableReader};

/// Reads a matrix of finite numbers, a few rows at a time.
pub struct MatrixReader {
    path: PathBuf,
    source: Source,
    columns: usize,
    rows_read: usize,
}

enum Source {
    Npy(NpyReader),
    Text(Box<TableReader>, Format),
}

impl MatrixReader {
    /// Opens an `.npy` file, whose axes after the first make up a row, or a text file, whose header
    /// and unnamed index column are passed over.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let (columns, source) = if file::open(path)?.0 == Signature::Npy {
            let mut array = NpyReader::open(path)?;
            array.widen();
            (array.row_length(), Source::Npy(array))
        } else {
            let table = TableReader::open(path, None)?;
            let header = table.header();
            let indexed = !header.is_named(0) && !header.is_unnamed();
            (
                header.names().len() - usize::from(indexed),
                Source::Text(Box::new(table), Format::number(None)),
            )
        };
        Ok(Self { path: path.to_owned(), source, columns, rows_read: 0 })
    }

    /// The number of values in a row.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Up to `rows` more rows, row-major. It is empty at the end.
    pub fn next_rows(&mut self, rows: usize) -> Result<Vec<f32>, Error> {
        let values = match &mut self.source {
            Source::Npy(array) => array.next_rows(rows)?,
            Source::Text(table, format) => {
                let raw = table.next_rows(rows)?;
                numbers(&raw, format, self.columns)
                    .map_err(|cause| Error::invalid(&self.path, cause))?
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
        while let more @ [_, ..] = &self.next_rows(rows)?[..] {
            values.extend(more);
        }
        Ok(values)
    }
}

/// The last `columns` of each row. One decimal mark serves the whole file.
fn numbers(
    raw: &RawTable,
    format: &mut Format,
    columns: usize,
) -> Result<Vec<f32>, ncnn_columns::Error> {
    let width = raw.header().names().len();
    let cells = || {
        (0..raw.rows()).flat_map(|row| (width - columns..width).map(move |column| (row, column)))
    };
    let cell = |(row, column): (usize, usize)| raw.column(column).get(row);
    if format.convention.is_none() {
        format.convention = format.evidence(cells().map(cell)).or(raw.usual_decimal());
    }
    let parse = |at @ (row, column)| {
        let blank =
            || Fault::Unreadable { text: cell(at).text().into_owned(), expected: Kind::Number };
        let value = format.parse(cell(at)).and_then(|value| value.ok_or_else(blank));
        value.map(|value| value as f32).map_err(|fault| raw.error(row, column, fault))
    };
    cells().map(parse).collect()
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
