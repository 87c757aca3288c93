//! Text with two meanings, and the conventions that choose between them.

use std::fmt;

use serde::{Deserialize, Serialize};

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

    pub(crate) fn map(self, change: impl Fn(f64) -> f64) -> Self {
        match self {
            Self::Sure(value) => Self::Sure(change(value)),
            Self::Only(convention, value) => Self::Only(convention, change(value)),
            Self::Either(first, second) => Self::Either(change(first), change(second)),
        }
    }

    /// The value with a decimal point or the day first, if it has two.
    pub(crate) fn first(self) -> f64 {
        let (Self::Sure(value) | Self::Only(_, value) | Self::Either(value, _)) = self;
        value
    }
}
