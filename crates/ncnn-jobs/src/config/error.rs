//! A fault in settings, and the key that it lies at.

use std::fmt;

/// A key that is unknown or missing, or whose value cannot be used.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ConfigError {
    /// Dotted, with a list's items numbered from 0. Empty if no one key is at fault.
    pub key: String,
    /// What is wrong.
    pub message: String,
    /// What to do.
    pub help: Option<String>,
    /// Whether the key starts from the top of the file, and is not a parameter's.
    pub(crate) is_top_level: bool,
    /// Whether the type has no such key.
    pub(crate) is_unknown_key: bool,
    /// Which value of each axis the parameters had.
    pub(crate) choices: Vec<(String, usize)>,
}

impl ConfigError {
    pub(crate) fn new(key: impl Into<String>, message: impl Into<String>) -> Self {
        Self { key: key.into(), message: message.into(), ..Self::default() }
    }

    pub(crate) fn at_top(self) -> Self {
        Self { is_top_level: true, ..self }
    }

    pub(crate) fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// `typed` is not among the `valid` names for `what`.
    pub fn not_among(key: impl Into<String>, what: &str, typed: &str, valid: &[&str]) -> Self {
        let likeness = |name: &str| strsim::jaro_winkler(&typed.to_lowercase(), name);
        let nearest = valid.iter().max_by(|one, other| likeness(one).total_cmp(&likeness(other)));
        Self {
            help: nearest
                .map(|name| format!("the nearest is `{name}`; there are {}", valid.join(", "))),
            ..Self::new(key, format!("unknown {what} `{typed}`"))
        }
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(formatter, "\n  help: {help}"))
    }
}

impl std::error::Error for ConfigError {}
