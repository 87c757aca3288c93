//! How a column writes its numbers or dates.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Cell, Fault, date, number};

/// One of two ways to read text such as `1,234` or `01/02/2024`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Convention {
    /// `1,234.5`
    DecimalPoint,
    /// `1.234,5`
    DecimalComma,
    /// `31/01/2024`
    DayFirst,
    /// `01/31/2024`
    MonthFirst,
}

impl fmt::Display for Convention {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::DecimalPoint => "a decimal point",
            Self::DecimalComma => "a decimal comma",
            Self::DayFirst => "the day first",
            Self::MonthFirst => "the month first",
        })
    }
}

/// What a text can mean.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Reading {
    /// The same under both conventions.
    Sure(f64),
    /// Valid under one convention, for which it is evidence.
    Only(Convention, f64),
    /// One value with a decimal point or the day first, and another otherwise.
    Either(f64, f64),
}

impl Reading {
    pub(crate) fn of(
        first: (Convention, Option<f64>),
        second: (Convention, Option<f64>),
    ) -> Option<Self> {
        match (first.1, second.1) {
            (Some(one), Some(other)) if one == other => Some(Self::Sure(one)),
            (Some(one), Some(other)) => Some(Self::Either(one, other)),
            (Some(value), None) => Some(Self::Only(first.0, value)),
            (None, Some(value)) => Some(Self::Only(second.0, value)),
            (None, None) => None,
        }
    }
}

/// What a column measures.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Bare numbers.
    Number,
    /// Numbers that each have this unit beside them.
    Unit(String),
    /// Dates, which are read as days since 1970.
    Date,
}

impl Kind {
    pub(crate) fn of(text: &str) -> Option<Self> {
        match number::read_with_unit(text) {
            Some((_, "")) => Some(Self::Number),
            _ if date::read(text).is_some() => Some(Self::Date),
            quantity => quantity.map(|(_, unit)| Self::Unit(unit.to_owned())),
        }
    }

    fn read(&self, text: &str) -> Option<Reading> {
        match self {
            Self::Number => number::read(text),
            Self::Date => date::read(text),
            Self::Unit(unit) => number::read_with_unit(text)
                .filter(|(_, found)| found.is_empty() || found == unit)
                .map(|(reading, _)| reading),
        }
    }

    fn takes(&self, convention: Convention) -> bool {
        (*self == Self::Date) == matches!(convention, Convention::DayFirst | Convention::MonthFirst)
    }
}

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

    /// A cell's value, which is finite, or `None` if the cell is blank.
    pub fn parse(&self, cell: Cell) -> Result<Option<f64>, Fault> {
        let reading = match cell {
            Cell::Text(text) => self.kind.read(text),
            Cell::Number(value) if value.is_finite() && self.kind != Kind::Date => {
                Some(Reading::Sure(value))
            }
            _ => None,
        };
        let text = || cell.text().into_owned();
        match (reading, self.convention) {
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
        cells.into_iter().find_map(|cell| match cell {
            Cell::Text(text) if !text.bytes().all(|byte| byte.is_ascii_digit()) => {
                match self.kind.read(text)? {
                    Reading::Only(convention, _) => Some(convention),
                    _ => None,
                }
            }
            _ => None,
        })
    }

    /// Whether the cell has two meanings.
    pub(crate) fn is_ambiguous(&self, text: &str) -> bool {
        matches!(self.kind.read(text), Some(Reading::Either(..)))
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
