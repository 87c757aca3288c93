//! The formats that are written row by row, with nothing held back.

use std::io::{self, Write};
use std::path::Path;

use crate::array::npy;
use crate::file::write_floats;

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
            return write_floats(out, values);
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
