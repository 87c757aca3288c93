//! Finding a table's separator, header and first row from the head of its file.

use std::collections::BTreeMap;

use ncnn_columns::{Cell, Header};

use super::lines::Lines;
use super::split::{Record, Separator, Splitter};

/// In the order in which they win a tie.
const SEPARATORS: [Separator; 5] = [
    Separator::Byte(b'\t'),
    Separator::Byte(b';'),
    Separator::Byte(b','),
    Separator::Byte(b'|'),
    Separator::Whitespace,
];

pub(super) struct Layout {
    pub(super) separator: Separator,
    pub(super) header: Header,
    /// The line of the first row of data.
    pub(super) start: u64,
    /// The categories that the file lists for a column.
    pub(super) declared: Vec<(usize, Vec<String>)>,
    pub(super) notes: Vec<String>,
}

/// The head of a file, cut at one separator.
struct Reading {
    separator: Separator,
    records: Vec<Record>,
    /// The usual number of cells, and the records that have it.
    width: usize,
    regular: usize,
}

fn is_measure(text: &str) -> bool {
    Cell::Text(text).is_measure()
}

/// A line of dashes, as under the header of a printed table.
fn is_rule(record: &Record) -> bool {
    let is_line = |cell: &str| cell.chars().all(|letter| "-=+: ".contains(letter));
    record.cells().all(is_line) && record.cells().any(|cell| cell.len() > 2)
}

/// Whether a row could be a remark: text in its first cell alone.
pub(super) fn is_remark(record: &Record, width: usize) -> bool {
    width > 1 && record.extent() == 1 && !is_measure(record.cell(0))
}

impl Reading {
    fn new(head: &[String], separator: Separator) -> Self {
        let (mut lines, mut splitter) = (Lines::of(head), Splitter::new(separator));
        let (mut records, mut record) = (Vec::new(), Record::default());
        // The head may end inside a quote. A real fault is met again when the rows are read.
        while splitter.next(&mut lines, &mut record).unwrap_or(false) {
            records.extend(
                Some(record.clone()).filter(|record| record.extent() > 0 && !is_rule(record)),
            );
        }
        let mut counts = BTreeMap::<usize, usize>::new();
        for record in records.iter().filter(|record| !record.cell(0).starts_with('#')) {
            *counts.entry(record.len()).or_default() += 1;
        }
        // Titles can outnumber the rows of a tiny table, and the last row is hardly one.
        let last = records.last().map_or(1, Record::len);
        let weight = |&(width, count): &(usize, usize)| {
            count * if width == last && width > 1 { 4 } else { 1 }
        };
        let (width, regular) = counts.into_iter().max_by_key(weight).unwrap_or((1, 0));
        Self { separator, records, width, regular }
    }

    /// How well the separator fits: it gives rows of one length, and cells that are numbers.
    fn fit(&self) -> (bool, usize, usize) {
        let regular = self.records.iter().filter(|record| record.len() == self.width);
        let cells = regular.rev().take(10).flat_map(|record| record.cells().take(100));
        let measures = cells.clone().filter(|cell| is_measure(cell)).count();
        (
            self.width > 1 && 4 * self.regular >= self.records.len(),
            self.regular,
            1000 * measures / cells.count().max(1),
        )
    }

    /// The columns that hold numbers or dates, by the last rows of the head.
    fn measured(&self) -> Vec<usize> {
        let rows: Vec<_> = self
            .records
            .iter()
            .rev()
            .filter(|record| record.len() == self.width)
            .take(20)
            .collect();
        let is_measured = |&column: &usize| {
            let cells =
                rows.iter().map(|row| row.cell(column)).filter(|cell| !Cell::Text(cell).is_blank());
            2 * cells.clone().filter(|cell| is_measure(cell)).count() >= cells.count().max(1)
        };
        (0..self.width).filter(is_measured).collect()
    }

    /// A header's names, without a comment's mark, and with a blank above R's row names.
    fn names<'a>(&self, record: &'a Record) -> Vec<&'a str> {
        let mut names: Vec<_> = record.cells().collect();
        match names[0] {
            "#" if names.len() > self.width => drop(names.remove(0)),
            first => names[0] = first.strip_prefix("# ").unwrap_or(first),
        }
        let has_last = self.records.iter().any(|record| record.extent() == self.width);
        if names.len() + 1 == self.width && self.width > 2 && has_last {
            names.insert(0, "");
        }
        names
    }
}

impl Layout {
    pub(super) fn find(head: &[String], has_header: Option<bool>) -> Result<Self, String> {
        let readings = SEPARATORS.into_iter().rev().map(|separator| Reading::new(head, separator));
        let reading = readings.max_by_key(Reading::fit).expect("there are separators");
        if reading.records.is_empty() {
            return Err("the file is empty".to_owned());
        }
        let (records, measured) = (&reading.records, reading.measured());
        // In the columns of numbers: how many cells are numbers, and how many are other text.
        let tally = |record: &Record| {
            let cells = measured
                .iter()
                .map(|&column| record.cell(column))
                .filter(|cell| !Cell::Text(cell).is_blank());
            let numbers = cells.clone().filter(|cell| is_measure(cell)).count();
            (numbers, cells.count() - numbers)
        };
        let is_row = |record: &&Record| {
            let (numbers, words) = tally(record);
            words == 0
                && 2 * numbers > measured.len()
                && record.len() >= reading.width
                && !record.cell(0).starts_with("# ")
        };
        let above = records.iter().take_while(|record| !is_row(record)).count();
        let fullness =
            |record: &Record| reading.names(record).iter().filter(|name| !name.is_empty()).count();
        let could_name = |record: &Record| {
            let names = reading.names(record);
            let fits = names.iter().skip(reading.width).all(|name| name.is_empty())
                && names.len() + 1 >= reading.width;
            fits && 2 * fullness(record) >= reading.width.min(record.len())
                && (measured.is_empty() || tally(record).1 > 0)
        };
        let first_full = records.iter().position(|record| {
            record.len() >= reading.width
                && !is_remark(record, reading.width)
                && !record.cell(0).starts_with("# ")
        });
        let first_full = first_full.unwrap_or(0);
        let named = (0..above)
            .rev()
            .filter(|&at| could_name(&records[at]))
            .max_by_key(|&at| fullness(&records[at]));
        let header = match has_header {
            Some(false) => None,
            None => named
                .or(Some(first_full)
                    .filter(|&at| records.len() > at + 1 && is_counted(&records[at]))),
            Some(true) => named.or(Some(first_full)),
        };

        let (mut notes, mut first) = (Vec::new(), header.map_or(first_full, |at| at + 1));
        if let Some(units) = records
            .get(first)
            .filter(|&record| header.is_some() && matches!(tally(record), (0, 1..)))
        {
            notes.push(format!(
                "line {} is left out: it has units or remarks, and no numbers",
                units.line
            ));
            first += 1;
        }
        let mut names = header.map_or_else(Vec::new, |at| reading.names(&records[at]));
        if let Some(at) = header.filter(|&at| has_header.is_none() && tally(&records[at]).0 > 0) {
            notes.push(format!(
                "line {} is taken as the header, though it holds numbers",
                records[at].line
            ));
        }
        if header.is_none()
            && records[..first]
                .last()
                .is_some_and(|above| above.filled() > 1 && !above.cell(0).starts_with('#'))
        {
            notes.push(format!(
                "the lines above line {} do not fit the table's columns and are left out",
                records[first].line
            ));
        }
        let named_width =
            names.iter().rposition(|name| !name.is_empty()).map_or(1, |last| last + 1);
        let rows = records[first..].iter().filter(|record| record.len() == reading.width);
        names.resize(rows.map(Record::extent).fold(named_width, usize::max), "");
        let start =
            records.get(first).map_or(records[first.max(1) - 1].line + 1, |record| record.line);
        Ok(Self {
            separator: reading.separator,
            header: Header::new(names),
            start,
            declared: Vec::new(),
            notes,
        })
    }

    /// Whether a line is above the table, empty, a comment, a rule or the header again.
    pub(super) fn passes_over(&self, record: &Record) -> bool {
        let names = self.header.names();
        let is_comment = record.cell(0).starts_with('#')
            && (record.len() != names.len() || record.extent() == 1 && names.len() > 1);
        let repeats = || {
            names.len() > 1
                && names
                    .iter()
                    .zip(record.cells())
                    .all(|(name, cell)| name == cell && !is_measure(cell))
        };
        record.line < self.start
            || record.extent() == 0
            || is_comment
            || is_rule(record)
            || repeats()
    }
}

/// Whether a row is pandas' header for columns with no names: 0, 1, 2 and so on.
fn is_counted(record: &Record) -> bool {
    let cells = record.cells().skip(usize::from(record.cell(0).is_empty()));
    cells.len() > 3 && cells.enumerate().all(|(index, cell)| cell == index.to_string())
}
