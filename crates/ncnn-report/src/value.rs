//! The value of a column or parameter.

use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

/// The value of a column or parameter. Lists are given as text.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged, expecting = "a number, a string or a boolean")]
pub enum Value {
    /// A switch.
    Bool(bool),
    /// A number. `100` and `100.0` are the same value.
    Number(f64),
    /// Anything else.
    Text(String),
}

impl Value {
    pub(crate) fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Bool(_) | Self::Text(_) => None,
        }
    }

    /// Whether a TOML key, which is always text, stands for this value.
    pub(crate) fn is_spelt(&self, key: &str) -> bool {
        match self {
            Self::Bool(switch) => key.parse() == Ok(*switch),
            Self::Number(number) => key.parse() == Ok(*number),
            Self::Text(text) => text == key,
        }
    }

    fn identity(&self) -> (u8, u64, &str) {
        match self {
            Self::Bool(switch) => (0, u64::from(*switch), ""),
            // Adding zero turns -0 into 0.
            Self::Number(number) => (1, (number + 0.0).to_bits(), ""),
            Self::Text(text) => (2, 0, text),
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(switch) => switch.fmt(f),
            Self::Number(number) if *number != 0.0 && !(1e-4..1e15).contains(&number.abs()) => {
                write!(f, "{number:e}")
            }
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

impl From<bool> for Value {
    fn from(switch: bool) -> Self {
        Self::Bool(switch)
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}
