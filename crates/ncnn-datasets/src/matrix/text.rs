//! A matrix in text or in a sheet. Each row is an image or a pattern, so a row that is left out
//! would shift all the others: only lines of words, and a header that numbers the columns, are.

use std::collections::BTreeMap;

use ncnn_columns::{Cell, Convention, Fault, Format, Kind, Place};

use crate::array::Value;
use crate::tables::{Head, MAX_COLUMNS, Record, Records};

pub(super) struct TextMatrix {
    records: Records,
    /// Rows start on this line, and their values in this column.
    first_line: u64,
    first_column: usize,
    width: usize,
    format: Format,
    /// The length of a usual row's text.
    pub(super) row_bytes: usize,
    rows_read: u64,
    /// The first line of words below the rows. No row may follow it.
    remark: Option<Record>,
}

/// Whether a cell stands where a number would, if only as `nan`, `inf` or `#DIV/0!`.
fn is_value(cell: Cell) -> bool {
    let text = cell.text();
    !cell.is_empty()
        && (Kind::of(cell) == Some(Kind::Number)
            || cell.is_blank()
            || text.trim().parse::<f64>().is_ok()
            || text.starts_with('#') && text.ends_with(['!', '?']))
}

fn values(record: &Record) -> usize {
    (0..record.len()).filter(|&column| is_value(record.get(column))).count()
}

/// Whether the cells count up from 0 or 1, as pandas and R name columns and rows.
fn counts<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> bool {
    [0, 1]
        .into_iter()
        .any(|first| cells.clone().zip(first..).all(|(cell, at): (_, u64)| cell == at.to_string()))
}

/// The commonest number of cells in the lines that hold values.
fn usual_length(lines: &[&Record]) -> usize {
    let mut counts = BTreeMap::<usize, usize>::new();
    lines
        .iter()
        .filter(|line| values(line) > 0)
        .for_each(|line| *counts.entry(line.len()).or_default() += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).map_or(1, |(length, _)| length)
}

/// Whether a line is a title or a header of words. A short title may hold a number, as a year.
fn is_words(line: &Record, length: usize) -> bool {
    let (values, filled) = (values(line), line.filled());
    values == 0 || !is_value(line.get(0)) && values < filled && filled < length.min(5)
}

/// Whether the `first` line numbers the columns. A short count could be a row of whole numbers, so
/// it needs a corner above the rows' names, or fractions below it.
fn is_numbered(first: &Record, below: &[&Record]) -> bool {
    let has_corner = !is_value(first.get(0));
    let numbers = first.cells().take(first.extent()).skip(usize::from(has_corner));
    let over_fractions =
        || below.iter().any(|row| row.cells().any(|cell| cell.contains(['.', ','])));
    let is_telling = numbers.len() > 3 || numbers.len() > 1 && over_fractions();
    !below.is_empty()
        && counts(numbers)
        && (has_corner || is_telling && !below.iter().any(|row| counts(row.cells())))
}

/// Whether the first column names the rows: with words, or with numbers under no name of its own.
fn has_row_names(header: Option<&Record>, rows: &[&Record], width: usize) -> bool {
    let is_unnamed = |header: &Record| {
        header.cell(0).is_empty()
            || !is_value(header.get(0)) && values(header) + 1 == width
            || header.len() + 1 == width && counts(rows.iter().map(|row| row.cell(0)))
    };
    let are_words = rows.iter().all(|row| !is_value(row.get(0)) && !row.get(0).is_empty());
    width > 1
        && (header.is_some_and(is_unnamed)
            || are_words && rows.len() > usize::from(header.is_none()))
}

impl TextMatrix {
    pub(super) fn new(records: Records, head: &Head) -> Result<Self, String> {
        let lines = Vec::from_iter(head.records.iter().filter(|record| !record.starts_with_hash()));
        let length = usual_length(&lines);
        let mut above = lines.iter().take_while(|line| is_words(line, length)).count();
        let (first, below) = lines[above..].split_first().ok_or("it has no rows of numbers")?;
        above += usize::from(is_numbered(first, below));
        let header = lines[..above].last().copied().filter(|line| 2 * line.filled() >= length);
        let rows = Vec::from_iter(lines[above..].iter().copied().filter(|row| row.len() == length));
        let width = rows.iter().map(|row| row.extent()).max().unwrap_or(length);
        let first_column = usize::from(has_row_names(header, &rows, width));
        if width > MAX_COLUMNS {
            return Err(format!("it has more than {MAX_COLUMNS} columns"));
        }

        let cells =
            || rows.iter().flat_map(|row| (first_column..width).map(|column| row.get(column)));
        let unsure = Format::number(None);
        let has_doubtful_commas =
            || cells().any(|it| unsure.is_ambiguous(it) && it.text().contains(','));
        let convention: Option<Convention> = unsure
            .evidence(cells())
            .or_else(|| records.usual_decimal().filter(|_| !has_doubtful_commas()));
        let first_line = match (header, above) {
            (Some(header), _) => header.line + 1,
            (None, 0) => 0,
            (None, _) => lines[above].line,
        };
        Ok(Self {
            records,
            first_line,
            first_column,
            width,
            format: Format::number(convention),
            row_bytes: rows
                .iter()
                .map(|row| row.cells().map(|it| it.len() + 1).sum())
                .max()
                .unwrap_or(1),
            rows_read: 0,
            remark: None,
        })
    }

    pub(super) fn columns(&self) -> usize {
        self.width - self.first_column
    }

    pub(super) fn next_rows<T: Value>(&mut self, rows: usize) -> Result<Vec<T>, String> {
        let (mut numbers, mut record) = (Vec::new(), Record::default());
        while numbers.len() / self.columns() < rows && self.records.next(&mut record)? {
            if record.line < self.first_line || record.is_blank_line || record.starts_with_hash() {
                continue;
            }
            if self.width > 1 && record.extent() == 1 && values(&record) == 0 {
                self.remark.get_or_insert_with(|| record.clone());
            } else if self.remark.is_none() || record.extent() > 0 {
                self.read(self.remark.as_ref().unwrap_or(&record), &mut numbers)?;
                self.rows_read += 1;
            }
        }
        Ok(numbers)
    }

    fn read<T: Value>(&self, record: &Record, numbers: &mut Vec<T>) -> Result<(), String> {
        let place = Place { row: self.rows_read + 1, line: Some(record.line) };
        if record.len() < self.width || record.extent() > self.width {
            let count = record.extent().saturating_sub(self.first_column);
            return Err(format!(
                "{place} has {count} values, but the other rows have {}",
                self.columns()
            ));
        }
        for column in self.first_column..self.width {
            let cell = record.get(column);
            let cause = match self.format.parse(cell) {
                Ok(Some(value)) => {
                    numbers.push(T::from_f64(value));
                    continue;
                }
                Ok(None) if cell.is_empty() => "it is empty, where a number must be".to_owned(),
                Ok(None) => Fault::Unreadable { text: cell.text().into(), expected: Kind::Number }
                    .to_string(),
                Err(Fault::Ambiguous { text, .. }) => format!(
                    "`{text}` could have a decimal mark, or one for thousands\n  help: save it as .npy, or with commas between the values"
                ),
                Err(fault) => fault.to_string(),
            };
            return Err(format!("{place}, column {}: {cause}", column + 1));
        }
        Ok(())
    }
}
