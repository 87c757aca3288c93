//! Finding a table's header among the first records of its file.

use ncnn_columns::{Cell, setting};

use super::Record;
use super::first_numbers::FirstNumbers;
use super::measured::{Measured, Tally};
use super::split::Head;

/// Looks through the head of a file, which has at least one record. A place is an index into its
/// records.
pub(super) struct HeaderFinder<'a> {
    pub(super) head: &'a Head,
    pub(super) measured: &'a Measured,
}

impl HeaderFinder<'_> {
    /// The header's place, if there is one. `has_header` is what the user has said.
    pub(super) fn find(
        &self,
        has_header: Option<bool>,
        notes: &mut Vec<String>,
    ) -> Result<Option<usize>, String> {
        match has_header {
            Some(false) => Ok(None),
            Some(true) => Ok(Some(self.worded_header().unwrap_or_else(|| self.first_full()))),
            None => self.infer(notes),
        }
    }

    /// The place of the first record that is as wide as the table, and is no title or comment.
    pub(super) fn first_full(&self) -> usize {
        let width = self.head.width;
        let is_title =
            |record: &Record| width > 1 && record.extent() == 1 && !record.get(0).is_measure();
        let is_full = |record: &Record| {
            record.len() >= width && !is_title(record) && !self.measured.is_comment(record, width)
        };
        self.head.records.iter().position(is_full).unwrap_or(0)
    }

    /// A header's names, without a comment's mark, and with a blank above R's row names.
    pub(super) fn names(&self, at: usize) -> Vec<&str> {
        let width = self.head.width;
        let mut names: Vec<&str> = self.head.records[at].cells().collect();
        match names[0] {
            "#" if names.len() > width => drop(names.remove(0)),
            first => names[0] = first.strip_prefix("# ").unwrap_or(first),
        }
        let has_last = || self.head.records.iter().any(|record| record.extent() == width);
        if names.len() + 1 == width && width > 2 && has_last() {
            names.insert(0, "");
        }
        names
    }

    /// The header's place, where the user has not said whether there is one.
    fn infer(&self, notes: &mut Vec<String>) -> Result<Option<usize>, String> {
        let worded = self.worded_header();
        let at = worded.unwrap_or_else(|| self.first_full());
        let candidate = &self.head.records[at];
        let tally = self.measured.tally(candidate);
        if worded.is_some() && tally.fitting <= tally.words {
            return Ok(worded);
        }
        let line = candidate.line;
        let numbers = FirstNumbers::judge(candidate, &self.head.records[at + 1..], self.measured);
        match (numbers, worded) {
            (FirstNumbers::Names, _) | (FirstNumbers::Apart, Some(_)) => {
                notes.push(format!("line {line} is taken as the header, though it holds numbers"));
                Ok(Some(at))
            }
            (FirstNumbers::Values | FirstNumbers::Apart, None) => {
                notes.push(format!("line {line} is taken as a row, and the columns have no names"));
                Ok(None)
            }
            _ => Err(format!(
                "line {line} could be the header, or a row\n  help: say which with {} or {}",
                setting!("header = true"),
                setting!("header = false")
            )),
        }
    }

    /// Of the records above the first plain row, the first with the most words for names.
    fn worded_header(&self) -> Option<usize> {
        let above = self.head.records.iter().take_while(|record| !self.is_row(record)).count();
        let candidates = (0..above).rev().filter_map(|at| Some((at, self.naming_words(at)?)));
        candidates.max_by_key(|&(_, words)| words).map(|(at, _)| at)
    }

    /// How many of a record's cells are words, if it could name the columns.
    fn naming_words(&self, at: usize) -> Option<usize> {
        let width = self.head.width;
        let record = &self.head.records[at];
        let names = self.names(at);
        let tally = self.measured.tally(record);
        let filled = names.iter().filter(|name| !name.is_empty()).count();
        let could_name = names.iter().skip(width).all(|name| name.is_empty())
            && names.len() + 1 >= width
            && 2 * filled >= width.min(record.len())
            && (self.measured.count() == 0 || tally.words > 0);
        could_name.then_some(filled.saturating_sub(tally.fitting))
    }

    fn is_row(&self, record: &Record) -> bool {
        let Tally { fitting, words } = self.measured.tally(record);
        words == 0 && 2 * fitting > self.measured.count() && record.len() >= self.head.width
    }

    /// Whether the record below the header gives units: it has words where the rows have numbers,
    /// and none of its cells comes again.
    pub(super) fn is_units(&self, at: usize) -> bool {
        let Some((record, below)) = self.head.records[at..].split_first() else { return false };
        let recurs = |(column, cell): (usize, &str)| {
            !Cell::Text(cell).is_blank() && below.iter().any(|row| row.cell(column) == cell)
        };
        let is_unit = |cell: &str| {
            cell.len() < 5 && !cell.contains(|it: char| it.is_ascii_digit())
                || cell.contains(['(', '[', '/'])
        };
        let could_be = match self.measured.tally(record) {
            Tally { fitting: 0, words: 1 } => record.cells().all(is_unit),
            Tally { fitting, words } => fitting == 0 && words > 1,
        };
        could_be && !record.cells().enumerate().any(recurs)
    }
}
