//! What a column measures.

use serde::{Deserialize, Serialize};

use crate::reading::Reading;
use crate::{Cell, Convention, date, number};

const MINUTES_PER_DAY: f64 = 1440.0;

/// What a column measures.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// Bare numbers.
    Number,
    /// Numbers that each have this unit beside them.
    Unit(String),
    /// Numbers with suffixes for their magnitude, such as `42K` and `1.2M`, in this currency or none.
    Amount(String),
    /// Dates, which are read as days since 1970.
    Date,
    /// Dates with a time and an offset from UTC, which are read as days since 1970 on the zone's clock.
    Zoned(Zone),
    /// Times of day or durations, which are read as hours.
    Time {
        /// Whether `12:34` is minutes and seconds.
        minutes_first: bool,
    },
}

/// The least and the greatest offset from UTC in a column of times, in minutes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Zone(pub(crate) [i32; 2]);

impl Zone {
    /// The minutes that bring a clock with this offset to the zone's. Its own clocks stay as they
    /// are, and so does one that is an hour off, as in summer; but UTC has no summer.
    fn shift(self, offset: i32) -> i32 {
        let [least, greatest] = self.0;
        let shift = offset.max(least).min(greatest).saturating_sub(offset);
        let is_summer = matches!(shift, -60..=60) && offset != 0 && self.0 != [0, 0];
        if is_summer { 0 } else { shift }
    }
}

impl Kind {
    /// What one cell measures, if anything.
    pub fn of(cell: Cell) -> Option<Self> {
        let Cell::Text(text) = cell else { return (!cell.is_missing()).then_some(Self::Number) };
        match number::read_with_unit(text) {
            Some((_, "")) => Some(Self::Number),
            _ if date::read(text).is_some() => Some(Self::Date),
            Some((_, unit)) => Some(Self::Unit(unit.to_owned())),
            None if date::hours(text, false).is_some() => Some(Self::Time { minutes_first: false }),
            None => number::read_amount(text).map(|amount| Self::Amount(amount.currency.into())),
        }
    }

    /// Whether its values are days since 1970.
    pub fn is_date(&self) -> bool {
        matches!(self, Self::Date | Self::Zoned(_))
    }

    /// Whether it is a date or a time.
    pub fn is_temporal(&self) -> bool {
        self.is_date() || matches!(self, Self::Time { .. })
    }

    pub(crate) fn read(&self, cell: Cell) -> Option<Reading> {
        let text = match (cell, self) {
            (Cell::Text(text), _) => text,
            (Cell::Missing, _) | (_, Self::Time { .. }) => return None,
            (Cell::Number(value), _) if self.is_date() => {
                return date::compact(value).map(Reading::Sure);
            }
            (Cell::Number(value), _) => return value.is_finite().then_some(Reading::Sure(value)),
        };
        let date =
            || date::read(text).or_else(|| self.read(Cell::Number(text.trim().parse().ok()?)));
        match self {
            Self::Number => number::read(text),
            Self::Unit(unit) => number::read_with_unit(text)
                .filter(|(_, found)| found.is_empty() || found == unit)
                .map(|(reading, _)| reading),
            Self::Amount(currency) => number::read_amount(text)
                .filter(|amount| amount.currency.is_empty() || amount.currency == currency)
                .map(|amount| amount.reading),
            Self::Date => date(),
            Self::Zoned(zone) => {
                let shift = date::offset(text).map_or(0, |offset| zone.shift(offset));
                Some(date()?.map(|days| days + f64::from(shift) / MINUTES_PER_DAY))
            }
            Self::Time { minutes_first } => date::hours(text, *minutes_first).map(Reading::Sure),
        }
    }

    pub(crate) fn takes(&self, convention: Convention) -> bool {
        self.is_date() == matches!(convention, Convention::DayFirst | Convention::MonthFirst)
    }
}

impl Cell<'_> {
    /// Whether it is a number, with or without a unit, a date or a time.
    pub fn is_measure(self) -> bool {
        Kind::of(self).is_some()
    }
}
