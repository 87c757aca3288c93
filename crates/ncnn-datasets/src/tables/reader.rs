//! Reading a table's file, a batch of rows at a time.

use std::path::{Path, PathBuf};

use ncnn_columns::{Header, RawTable, Table, Typing};

use super::ReadOptions;
use super::arff::Arff;
use super::grid::Grid;
use super::records::Opened;
use crate::Error;

/// The most columns of a table or a matrix in text.
pub(crate) const MAX_COLUMNS: usize = 1 << 20;

/// The kinds of file that a [`TableReader`] reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TableFormat {
    /// CSV, TSV or whitespace-separated text.
    Text,
    /// Weka's ARFF.
    Arff,
    /// Excel's or OpenDocument's.
    Workbook,
}

/// Reads CSV, TSV, whitespace-separated and ARFF files, gzipped or not, and workbooks, a batch of
/// rows at a time.
///
/// The separator and the header are found from the first lines. Titles, comments, blank lines, a
/// row of units, repeats of the header, and totals and remarks below the table are passed over,
/// and counted in the [`notes`](Self::notes). A row of empty cells is a row.
pub struct TableReader {
    path: PathBuf,
    rows: Rows,
    rows_read: u64,
}

enum Rows {
    Grid(Box<Grid>),
    Arff(Box<Arff>),
}

impl TableReader {
    /// Opens a file. `has_header` settles what its first row is, where the cells do not show it.
    pub fn open(path: &Path, has_header: Option<bool>) -> Result<Self, Error> {
        Self::open_with(path, &ReadOptions { header: has_header, ..ReadOptions::default() })
    }

    /// Opens a file. Options that do not apply to its [`format`](Self::format) have no effect.
    pub fn open_with(path: &Path, options: &ReadOptions) -> Result<Self, Error> {
        let invalid = |cause: String| Error::invalid(path, cause);
        let rows = match Opened::open(path, options)? {
            Opened::Grid(records, head) => {
                Rows::Grid(Box::new(Grid::new(*records, head, options.header).map_err(invalid)?))
            }
            Opened::Arff(arff) => Rows::Arff(arff),
        };
        let reader = Self { path: path.to_owned(), rows, rows_read: 0 };
        if reader.header().names().len() > MAX_COLUMNS {
            return Err(invalid(format!("it has more than {MAX_COLUMNS} columns")));
        }
        Ok(reader)
    }

    /// What kind of file it is.
    pub fn format(&self) -> TableFormat {
        match &self.rows {
            Rows::Grid(grid) if grid.records.sheet().is_some() => TableFormat::Workbook,
            Rows::Grid(_) => TableFormat::Text,
            Rows::Arff(_) => TableFormat::Arff,
        }
    }

    /// The column names.
    pub fn header(&self) -> &Header {
        match &self.rows {
            Rows::Grid(grid) => &grid.layout.header,
            Rows::Arff(arff) => &arff.header,
        }
    }

    /// What has been decided and passed over so far, which the file's owner should hear of.
    pub fn notes(&self) -> Vec<String> {
        if let Rows::Grid(grid) = &self.rows { grid.notes() } else { Vec::new() }
    }

    /// Up to `rows` more rows. It has none at the end.
    pub fn next_rows(&mut self, rows: usize) -> Result<RawTable, Error> {
        let mut table = RawTable::new(self.header().clone()).after(self.rows_read);
        let filled = match &mut self.rows {
            Rows::Grid(grid) => {
                table = table.with_usual_decimal(grid.records.usual_decimal());
                grid.fill(&mut table, rows)
            }
            Rows::Arff(arff) => arff.fill(&mut table, rows),
        };
        filled.map_err(|cause| Error::invalid(&self.path, cause))?;
        self.rows_read += table.rows() as u64;
        Ok(table)
    }

    /// The whole table, with a type for each column.
    pub fn read_all(mut self, typing: &Typing) -> Result<Table, Error> {
        let table = self.next_rows(usize::MAX)?.into_table(typing);
        Ok(table.map_err(|cause| Error::invalid(&self.path, cause))?.with_notes(self.notes()))
    }
}
