//! Tables in text files, as people and spreadsheets save them.

mod arff;
mod friedman;
mod layout;
mod lines;
mod source;
mod split;

use std::path::{Path, PathBuf};

use ncnn_columns::{Convention, Header, RawTable, Table, Typing};

pub use source::TableSource;

use crate::Error;
use crate::file::{self, Signature};
use layout::{Layout, is_remark};
use lines::Lines;
use split::{Record, Separator, Splitter};

/// The most columns of a table or a matrix in text.
const MAX_COLUMNS: usize = 1 << 20;

/// Reads CSV, TSV, whitespace-separated and ARFF files, gzipped or not, a batch of rows at a time.
///
/// The separator and the header are found from the first lines. Titles, comments, empty rows,
/// a row of units, repeats of the header and remarks below the table are passed over.
pub struct TableReader {
    path: PathBuf,
    lines: Lines,
    splitter: Splitter,
    layout: Layout,
    record: Record,
    rows_read: u64,
    /// Lines that are remarks if no row follows them.
    remarks: Vec<Record>,
}

impl TableReader {
    /// Opens a file. `has_header` settles what its first row is, where the cells do not show it.
    pub fn open(path: &Path, has_header: Option<bool>) -> Result<Self, Error> {
        let invalid = |cause: String| Error::invalid(path, cause);
        let (signature, bytes) = file::open(path)?;
        let kind = match signature {
            Signature::Other => None,
            Signature::Zip | Signature::OldWorkbook => Some("a workbook or a zip"),
            Signature::WebPage => Some("a web page"),
            Signature::Parquet => Some("Parquet"),
            Signature::Npy | Signature::Idx => Some("a binary array"),
        };
        if let Some(kind) = kind {
            return Err(invalid(format!(
                "this is {kind}, not a table in text\n  help: save the table as CSV"
            )));
        }
        let mut lines = Lines::new(bytes);
        let head = lines.head().map_err(invalid)?;
        let layout = match arff::is_arff(&head) {
            true => arff::read_header(&mut lines),
            false => Layout::find(&head, has_header),
        };
        let layout = layout.map_err(invalid)?;
        if layout.header.names().len() > MAX_COLUMNS {
            return Err(invalid(format!("it has more than {MAX_COLUMNS} columns")));
        }
        let splitter = Splitter::new(layout.separator);
        Ok(Self {
            path: path.to_owned(),
            lines,
            splitter,
            layout,
            record: Record::default(),
            rows_read: 0,
            remarks: Vec::new(),
        })
    }

    /// The column names.
    pub fn header(&self) -> &Header {
        &self.layout.header
    }

    /// What has been passed over so far that the file's owner should hear of.
    pub fn notes(&self) -> Vec<String> {
        let remark = self
            .remarks
            .first()
            .map(|first| format!("the remarks from line {} on are left out", first.line));
        self.layout.notes.iter().cloned().chain(remark).collect()
    }

    /// Up to `rows` more rows. It has none at the end.
    pub fn next_rows(&mut self, rows: usize) -> Result<RawTable, Error> {
        let usual = match self.layout.separator {
            // Those who separate with semicolons mostly write decimal commas.
            Separator::Byte(b';') => None,
            _ => Some(Convention::DecimalPoint),
        };
        let mut table =
            RawTable::new(self.header().clone()).after(self.rows_read).with_usual_decimal(usual);
        for (column, categories) in &self.layout.declared {
            table.declare_categories(*column, categories.clone());
        }
        self.fill(&mut table, rows).map_err(|cause| Error::invalid(&self.path, cause))?;
        self.rows_read += table.rows() as u64;
        Ok(table)
    }

    fn fill(&mut self, table: &mut RawTable, rows: usize) -> Result<(), String> {
        let width = self.header().names().len();
        let push = |table: &mut RawTable, record: &Record| {
            let cells = record.cells().take(record.extent().max(width));
            table.push(record.line, cells).map_err(|error| error.to_string())
        };
        while table.rows() < rows && self.splitter.next(&mut self.lines, &mut self.record)? {
            if self.layout.passes_over(&self.record) {
                continue;
            }
            if is_remark(&self.record, width) {
                self.remarks.push(self.record.clone());
                continue;
            }
            self.remarks.drain(..).try_for_each(|record| push(table, &record))?;
            push(table, &self.record)?;
        }
        Ok(())
    }

    /// The whole table, with a type for each column.
    pub fn read_all(mut self, typing: &Typing) -> Result<Table, Error> {
        let table = self.next_rows(usize::MAX)?.into_table(typing);
        Ok(table.map_err(|cause| Error::invalid(&self.path, cause))?.with_notes(self.notes()))
    }
}
