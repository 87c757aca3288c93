//! How a column writes its numbers or dates.

use serde::{Deserialize, Serialize};

use crate::reading::Reading;
use crate::{Cell, Convention, Fault, Kind, number};

/// How a column writes its numbers or dates. A model stores it, to read later files alike.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Format {
    /// What the column measures.
    pub kind: Kind,
    /// How text with two meanings is read. With `None` it is refused.
    pub convention: Option<Convention>,
}

impl Format {
    /// Bare numbers under `convention`.
    pub const fn number(convention: Option<Convention>) -> Self {
        Self { kind: Kind::Number, convention }
    }

    /// As [`parse`](Self::parse), but a cell is blank too if it or its value is one of `marks`.
    pub fn parse_unless(&self, cell: Cell, marks: &[String]) -> Result<Option<f64>, Fault> {
        let is_mark = |value: &f64| marks.iter().any(|mark| mark.parse() == Ok(*value));
        Ok(self
            .parse(cell.unless(marks))?
            .filter(|value| self.kind.is_temporal() || !is_mark(value)))
    }

    /// A cell's value, which is finite, or `None` if the cell is blank.
    pub fn parse(&self, cell: Cell) -> Result<Option<f64>, Fault> {
        let text = || cell.text().into_owned();
        // After `50%`, both `0.5` and `50` could mean a half.
        if let Kind::Unit(unit) = &self.kind
            && (["%", "‰"].contains(&&**unit) || number::magnitude(unit).is_some() && unit != "m")
            && Kind::Number.read(cell).is_some_and(|reading| reading.first() != 0.0)
        {
            return Err(Fault::NoUnit { text: text(), unit: unit.clone() });
        }
        match (self.kind.read(cell), self.convention) {
            (None, _) if cell.is_blank() => Ok(None),
            (None, _) => Err(Fault::Unreadable { text: text(), expected: self.kind.clone() }),
            (Some(Reading::Only(found, _)), Some(expected)) if found != expected => {
                Err(Fault::Mixed { text: text(), found, expected })
            }
            (Some(Reading::Sure(value) | Reading::Only(_, value)), _) => Ok(Some(value)),
            (Some(Reading::Either(..)), None) => {
                Err(Fault::Ambiguous { text: text(), kind: self.kind.clone() })
            }
            (Some(Reading::Either(first, second)), Some(convention)) => {
                let is_first =
                    matches!(convention, Convention::DecimalPoint | Convention::DayFirst);
                Ok(Some(if is_first { first } else { second }))
            }
        }
    }

    /// The convention of the first cell that is valid under only one.
    pub fn evidence<'a>(&self, cells: impl IntoIterator<Item = Cell<'a>>) -> Option<Convention> {
        cells.into_iter().find_map(|cell| match self.read_if_doubtful(cell)? {
            Reading::Only(convention, _) => Some(convention),
            _ => None,
        })
    }

    /// Reads a cell, unless a glance shows that no convention bears on it: it is a whole number, or
    /// a date that starts with its year.
    fn read_if_doubtful(&self, cell: Cell) -> Option<Reading> {
        let Cell::Text(text) = cell else { return None };
        let digits = text.bytes().take_while(u8::is_ascii_digit).count();
        let is_clear = digits == text.len() || digits >= 4 && self.kind.is_date();
        if is_clear { None } else { self.kind.read(cell) }
    }

    /// Whether the cell has two meanings.
    pub fn is_ambiguous(&self, cell: Cell) -> bool {
        matches!(self.read_if_doubtful(cell), Some(Reading::Either(..)))
    }

    /// Gives each column of one file its convention, from its [`evidence`](Self::evidence).
    ///
    /// The first of these holds: what the user `stated`; the column's own evidence; the
    /// convention that it has already, unless another column shows that this file differs; the
    /// evidence of the other columns, if they agree.
    pub fn settle(columns: &mut [(Self, Option<Convention>)], stated: &[Convention]) {
        let (mut seen, mut new) = (Vec::new(), Vec::new());
        for (format, evidence) in &*columns {
            seen.extend(evidence.filter(|found| !seen.contains(found)));
            let differs = |found: &Convention| format.convention.is_some_and(|old| old != *found);
            new.extend(evidence.filter(|found| differs(found) && !new.contains(found)));
        }
        for (format, evidence) in columns {
            let fitting = |all: &[Convention]| -> Vec<Convention> {
                all.iter().copied().filter(|&found| format.kind.takes(found)).collect()
            };
            format.convention = match (&fitting(stated)[..], *evidence, format.convention) {
                (&[stated, ..], ..) => Some(stated),
                (_, Some(own), _) => Some(own),
                (.., Some(old)) => fitting(&new).iter().all(|&found| found == old).then_some(old),
                _ => <[_; 1]>::try_from(fitting(&seen)).ok().map(|[agreed]| agreed),
            };
        }
    }
}
