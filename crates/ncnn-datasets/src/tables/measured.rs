//! The columns that hold numbers or dates, and how well a row fits them.

use ncnn_columns::{Cell, Convention, Format, Kind};

use super::Record;
use super::split::Head;

/// What a cell measures, coarsely.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Number,
    Quantity,
    Temporal,
}

impl Class {
    fn of(cell: Cell) -> Option<Self> {
        Some(match Kind::of(cell)? {
            Kind::Number => Self::Number,
            kind if kind.is_temporal() => Self::Temporal,
            _ => Self::Quantity,
        })
    }
}

/// The columns that hold numbers or dates, by the last rows of the head.
pub(super) struct Measured(Vec<MeasuredColumn>);

#[derive(Clone, Copy)]
struct MeasuredColumn {
    column: usize,
    class: Class,
}

/// Of a row's cells in the measured columns: how many fit their column, and how many are other text.
#[derive(Clone, Copy)]
pub(super) struct Tally {
    pub(super) fitting: usize,
    pub(super) words: usize,
}

impl Measured {
    pub(super) fn new(head: &Head) -> Self {
        let rows: Vec<_> = head.regular().rev().take(20).collect();
        let class = |column: usize| {
            let cells = rows.iter().map(|row| row.get(column)).filter(|cell| !cell.is_blank());
            let classes: Vec<_> = cells.clone().filter_map(Class::of).collect();
            let count = |class: &&Class| classes.iter().filter(|it| it == class).count();
            let commonest = *classes.iter().rev().max_by_key(count)?;
            (2 * classes.len() >= cells.count())
                .then_some(MeasuredColumn { column, class: commonest })
        };
        Self((0..head.width).filter_map(class).collect())
    }

    pub(super) fn count(&self) -> usize {
        self.0.len()
    }

    pub(super) fn columns(&self) -> impl Iterator<Item = usize> + Clone {
        self.0.iter().map(|measured| measured.column)
    }

    pub(super) fn contains(&self, column: usize) -> bool {
        self.0.binary_search_by_key(&column, |measured| measured.column).is_ok()
    }

    pub(super) fn tally(&self, record: &Record) -> Tally {
        let mut tally = Tally { fitting: 0, words: 0 };
        let filled = self.0.iter().filter(|measured| !record.get(measured.column).is_blank());
        for &MeasuredColumn { column, class } in filled {
            match Class::of(record.get(column)) {
                Some(own) if own == class => tally.fitting += 1,
                Some(Class::Number) if class == Class::Quantity => tally.fitting += 1,
                _ => tally.words += 1,
            }
        }
        tally
    }

    /// Whether a line is a comment. One that starts with `#` and is like any other row is a row.
    pub(super) fn is_comment(&self, record: &Record, width: usize) -> bool {
        record.starts_with_hash()
            && (record.len() < width
                || record.extent() > width
                || matches!(self.tally(record), Tally { fitting: 0, words: 1.. }))
    }
}

/// The number in a cell, whatever its decimal mark or unit.
pub(super) fn number(cell: Cell) -> Option<f64> {
    let kind = Kind::of(cell).filter(|kind| !kind.is_temporal())?;
    [Convention::DecimalPoint, Convention::DecimalComma].into_iter().find_map(|convention| {
        Format { kind: kind.clone(), convention: Some(convention) }.parse(cell).ok()?
    })
}
