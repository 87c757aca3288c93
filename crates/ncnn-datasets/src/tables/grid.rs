//! Telling a table's rows from the other lines of its file, and counting those.

use std::collections::{BTreeMap, VecDeque};

use ncnn_columns::{RawTable, fold};

use super::Record;
use super::layout::Layout;
use super::measured::number;
use super::records::Records;
use super::split::Head;

const SUMS: [&str; 11] = [
    "total",
    "totals",
    "grand total",
    "sum",
    "all",
    "summe",
    "gesamt",
    "totaal",
    "totale",
    "somme",
    "合计",
];
const AVERAGES: [&str; 5] = ["mean", "average", "avg", "median", "mittelwert"];

/// What a line is, if it is no row of data.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Other {
    Title,
    BlankLine,
    Comment,
    Rule,
    HeaderAgain,
    /// These three are rows after all if a row follows them.
    EmptyRow,
    Totals,
    Remark,
}

impl Other {
    fn describe(self, count: usize) -> String {
        let (noun, rest) = match self {
            Self::Title => ("line", " above the table"),
            Self::BlankLine => ("blank line", ""),
            Self::Comment => ("comment", ""),
            Self::Rule => ("line", " of dashes"),
            Self::HeaderAgain => ("repeat", " of the header"),
            Self::EmptyRow => ("empty row", " below the table"),
            Self::Totals => ("row", " of totals"),
            Self::Remark => ("remark", " below the table"),
        };
        format!("{count} {noun}{}{rest}", if count == 1 { "" } else { "s" })
    }
}

/// A table in a text file or a sheet.
pub(super) struct Grid {
    pub(super) records: Records,
    pub(super) layout: Layout,
    /// The first rows, which show what a row is like.
    examples: Vec<Record>,
    /// Lines that end the table unless a row follows them, and those that one has followed.
    held: Vec<(Other, Record)>,
    released: VecDeque<Record>,
    /// Of each kind of line that was passed over, the first one's number and the count.
    passed: BTreeMap<Other, (u64, usize)>,
}

/// The column of a row's first cell with text, if that text labels totals, and whether they are sums.
fn totals_label(record: &Record) -> Option<(usize, bool)> {
    let (column, cell) = record.cells().enumerate().find(|(_, cell)| !cell.is_empty())?;
    let label = cell.trim_end_matches(':');
    let is_among = |labels: &[&str]| labels.iter().any(|known| known.eq_ignore_ascii_case(label));
    (is_among(&SUMS) || is_among(&AVERAGES)).then(|| (column, is_among(&SUMS)))
}

impl Grid {
    pub(super) fn new(
        records: Records,
        mut head: Head,
        has_header: Option<bool>,
    ) -> Result<Self, String> {
        let layout = Layout::find(&head, has_header)?;
        let mut examples = head.records.split_off(layout.first_row);
        while examples.last().is_some_and(|it| it.extent() == 1 || totals_label(it).is_some()) {
            examples.pop();
        }
        Ok(Self {
            records,
            layout,
            examples,
            held: Vec::new(),
            released: VecDeque::new(),
            passed: BTreeMap::new(),
        })
    }

    fn width(&self) -> usize {
        self.layout.header.names().len()
    }

    fn comes_in_examples(&self, column: usize, cell: &str) -> bool {
        let cell = fold(cell);
        self.examples.iter().any(|row| fold(row.cell(column)) == cell)
    }

    /// A label such as `Total` can name a category, so something else must show that it does not:
    /// it stands among numbers, a column of text has a gap beside it, or the numbers are sums.
    fn is_totals(&self, record: &Record) -> bool {
        let Some((label, are_sums)) = totals_label(record) else { return false };
        let (measured, examples) = (&self.layout.measured, &self.examples);
        let is_unusual_gap = |column: usize| {
            !measured.contains(column)
                && record.cell(column).is_empty()
                && examples.iter().all(|row| !row.cell(column).is_empty())
        };
        let is_sum = |column: usize| {
            let largest = examples.iter().filter_map(|row| number(row.get(column)));
            let largest = largest.fold(0.0, |largest: f64, value| largest.max(value.abs()));
            number(record.get(column)).is_some_and(|value| value.abs() > 2.0 * largest)
        };
        let follows_totals = self.held.iter().any(|(other, _)| *other == Other::Totals);
        !examples.is_empty()
            && !self.comes_in_examples(label, record.cell(label))
            && (measured.contains(label)
                || follows_totals
                || (0..self.width()).any(is_unusual_gap)
                || are_sums && measured.columns().any(is_sum))
    }

    /// Text in the first cell alone is a remark if that column would not hold it.
    fn is_remark(&self, record: &Record) -> bool {
        if self.width() == 1
            || record.extent() > 1
            || record.get(0).is_blank()
            || record.get(0).is_measure()
        {
            return false;
        }
        let words = |record: &Record| record.cell(0).split_whitespace().count();
        let is_unlike = || {
            record.cell(0).contains(':')
                || self.examples.iter().all(|row| words(row) + 1 < words(record))
        };
        record.len() < self.width()
            || self.layout.measured.contains(0)
            || !self.examples.is_empty()
                && !self.comes_in_examples(0, record.cell(0))
                && (is_unlike() || self.held.iter().any(|(other, _)| *other != Other::EmptyRow))
    }

    /// `None` is a row of data.
    fn classify(&self, record: &Record) -> Option<Other> {
        let (names, width) = (self.layout.header.names(), self.width());
        let repeats = |(column, name): (usize, &String)| match self.layout.header.is_named(column) {
            true => name == record.cell(column),
            false => record.cell(column).is_empty(),
        };
        let is_lone_comment = || {
            let others_have_hashes =
                self.examples.iter().any(|row| row.starts_with_hash() && row.extent() > 1);
            width > 1 && record.extent() == 1 && !others_have_hashes
        };
        Some(match record.extent() {
            0 if record.is_blank_line || record.len() < width => Other::BlankLine,
            _ if record.line < self.layout.start => Other::Title,
            0 => Other::EmptyRow,
            _ if self.layout.measured.is_comment(record, width) => Other::Comment,
            _ if record.starts_with_hash() && is_lone_comment() => Other::Comment,
            _ if record.is_rule() => Other::Rule,
            _ if width > 1 && names.iter().enumerate().all(repeats) => Other::HeaderAgain,
            _ if self.is_totals(record) => Other::Totals,
            _ if self.is_remark(record) => Other::Remark,
            _ => return None,
        })
    }

    fn pass(&mut self, other: Other, line: u64) {
        self.passed.entry(other).or_insert((line, 0)).1 += 1;
    }

    /// At the file's end, rows of empty cells keep their places, unless they lead to totals or remarks.
    fn end(&mut self) {
        let has_footer = self.held.iter().any(|(other, _)| *other > Other::EmptyRow);
        for (other, record) in std::mem::take(&mut self.held) {
            match other {
                Other::EmptyRow if !has_footer => self.released.push_back(record),
                _ => self.pass(other, record.line),
            }
        }
    }

    /// Adds rows to `table` until it has `rows`, or the file ends.
    pub(super) fn fill(&mut self, table: &mut RawTable, rows: usize) -> Result<(), String> {
        let width = self.width();
        let mut record = Record::default();
        let push = |table: &mut RawTable, record: &Record| {
            let count = record.len().max(1).min(record.extent().max(width));
            table
                .push(record.line, (0..count).map(|at| record.get(at)))
                .map_err(|it| it.to_string())
        };
        while table.rows() < rows {
            if let Some(record) = self.released.pop_front() {
                push(table, &record)?;
            } else if !self.records.next(&mut record)? {
                self.end();
                if self.released.is_empty() {
                    break;
                }
            } else if !self.layout.header_lines.contains(&record.line) {
                match self.classify(&record) {
                    None if self.held.is_empty() => push(table, &record)?,
                    None => {
                        self.released.extend(self.held.drain(..).map(|(_, record)| record));
                        self.released.push_back(record.clone());
                    }
                    // In a table of one column, a blank line is how an empty cell is written.
                    Some(Other::BlankLine) if width == 1 && record.line >= self.layout.start => {
                        self.held.push((Other::BlankLine, record.clone()));
                    }
                    Some(other) if other >= Other::EmptyRow => {
                        self.held.push((other, record.clone()))
                    }
                    Some(other) => self.pass(other, record.line),
                }
            }
        }
        Ok(())
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let describe = |(other, &(line, count)): (&Other, &(u64, usize))| {
            format!(
                "{} ({}line {line})",
                other.describe(count),
                if count == 1 { "" } else { "from " }
            )
        };
        let passed = Vec::from_iter(self.passed.iter().map(describe)).join(", ");
        let passed = (!passed.is_empty()).then(|| format!("passed over: {passed}"));
        let sheet = self.records.sheet().and_then(|sheet| sheet.note.clone());
        sheet.into_iter().chain(self.layout.notes.clone()).chain(passed).collect()
    }
}
