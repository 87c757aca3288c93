//! One row's cells.

use std::fmt::Write;

use ncnn_columns::Cell;

#[derive(Clone, Debug, Default)]
pub(crate) struct Record {
    /// Its line of a text file or its row of a sheet, from 1.
    pub(crate) line: u64,
    /// Whether the line holds nothing, not even a separator or a quote.
    pub(crate) is_blank_line: bool,
    text: String,
    ends: Vec<usize>,
    /// The value of each cell that its file holds as a number, and NaN for the others.
    numbers: Vec<f64>,
}

impl Record {
    pub(super) fn start(&mut self, line: u64) {
        (self.line, self.is_blank_line) = (line, false);
        self.text.clear();
        self.ends.clear();
        self.numbers.clear();
    }

    pub(super) fn push(&mut self, cell: &str) {
        self.text.push_str(cell);
        self.ends.push(self.text.len());
    }

    pub(super) fn push_number(&mut self, value: f64) {
        self.numbers.resize(self.len(), f64::NAN);
        self.numbers.push(value);
        write!(self.text, "{value}").expect("a string takes any text");
        self.push("");
    }

    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    /// A cell as its file holds it. Those past the end are empty.
    pub(crate) fn get(&self, index: usize) -> Cell<'_> {
        match self.numbers.get(index) {
            Some(&value) if !value.is_nan() => Cell::Number(value),
            _ => Cell::Text(self.verbatim(index)),
        }
    }

    fn verbatim(&self, index: usize) -> &str {
        let start = if index == 0 { Some(&0) } else { self.ends.get(index - 1) };
        start.zip(self.ends.get(index)).map_or("", |(&start, &end)| &self.text[start..end])
    }

    /// A cell's text, without the spaces around it.
    pub(crate) fn cell(&self, index: usize) -> &str {
        self.verbatim(index).trim()
    }

    pub(crate) fn cells(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.len()).map(|index| self.cell(index))
    }

    /// The number of cells up to the last one with text.
    pub(crate) fn extent(&self) -> usize {
        (0..self.len()).rfind(|&index| !self.cell(index).is_empty()).map_or(0, |last| last + 1)
    }

    pub(crate) fn filled(&self) -> usize {
        self.cells().filter(|cell| !cell.is_empty()).count()
    }

    /// Whether it starts as a comment does. A spreadsheet's `#N/A` and `#DIV/0!` are cells.
    pub(crate) fn starts_with_hash(&self) -> bool {
        let first = self.cell(0);
        let is_error = first.ends_with(['!', '?']) && !first.contains(' ');
        first.starts_with('#') && !is_error && !self.get(0).is_missing()
    }

    /// Whether it is a line of dashes, as under the header of a printed table.
    pub(crate) fn is_rule(&self) -> bool {
        let is_line = |cell: &str| cell.chars().all(|letter| "-=+: ".contains(letter));
        self.cells().all(is_line) && self.cells().any(|cell| cell.len() > 2)
    }
}
