//! The ways in which a task says no.

use std::fmt;

use crate::config::ConfigError;

/// Why parameters were refused, inputs are missing or a job failed.
///
/// `?` turns any [`std::error::Error`] into a failure, and data that `ncnn-datasets` cannot get
/// into a skip.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TaskError {
    pub(crate) kind: Kind,
    pub(crate) message: String,
    pub(crate) help: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Kind {
    Invalid { key: String },
    Unavailable,
    Interrupted,
    Failed,
}

impl TaskError {
    /// The parameter `key`, such as `method.kernels`, has a value that cannot be used.
    ///
    /// The file and the line of that key are put before the message.
    pub fn invalid(key: impl Into<String>, message: impl fmt::Display) -> Self {
        Self::new(Kind::Invalid { key: key.into() }, message)
    }

    /// Data is not here and cannot be fetched. The message says how to get it.
    pub fn unavailable(message: impl fmt::Display) -> Self {
        Self::new(Kind::Unavailable, message)
    }

    /// The job stopped because it was [cancelled](crate::Cancellation). It
    /// stays pending, and its next attempt finds what it left in its folder.
    pub fn interrupted() -> Self {
        Self::new(Kind::Interrupted, "interrupted")
    }

    /// Anything else went wrong.
    pub fn failed(message: impl fmt::Display) -> Self {
        Self::new(Kind::Failed, message)
    }

    /// Adds a line that says what to do.
    #[must_use]
    pub fn with_help(mut self, help: impl fmt::Display) -> Self {
        self.help = Some(help.to_string());
        self
    }

    fn new(kind: Kind, message: impl fmt::Display) -> Self {
        Self { kind, message: as_toml(&message.to_string()), help: None }
    }
}

/// A task's settings are the keys of its experiment file, so a message names them as TOML does.
pub(crate) fn as_toml(message: &str) -> String {
    message.replace(ncnn_columns::SETTING_MARK, "")
}

impl<E: std::error::Error + 'static> From<E> for TaskError {
    fn from(error: E) -> Self {
        let error: &dyn std::error::Error = &error;
        match error.downcast_ref::<ncnn_datasets::Error>() {
            Some(error) if error.is_unavailable() => Self::unavailable(error),
            _ => Self::failed(error),
        }
    }
}

impl TaskError {
    pub(crate) fn into_config_error(self) -> ConfigError {
        let key = if let Kind::Invalid { key } = self.kind { key } else { String::new() };
        ConfigError { help: self.help, ..ConfigError::new(key, self.message) }
    }
}

impl fmt::Display for TaskError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        match &self.help {
            Some(help) => write!(f, "\n  help: {help}"),
            None => Ok(()),
        }
    }
}
