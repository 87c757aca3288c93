//! What is laid over a file: its `[quick]` table, and then the caller's values.

use figment::Figment;
use figment::providers::Serialized;
use sha2::{Digest, Sha256};
use toml::Value;

use super::file::{File, Settings, axis};
use super::overridden::SetBy;
use crate::config::{self, ConfigError};
use crate::keys::is_within;

/// A value that is given outside an experiment's file. A later one wins.
#[derive(Clone, Debug)]
pub struct Override {
    /// A parameter (`method.epochs`), an axis (`matrix.test`), `exclude`, or a setting such as `seed`.
    pub key: String,
    /// Its value. A path starts from the working directory.
    pub value: Value,
    /// How the user gave it. An error in it names this in place of a line.
    pub origin: String,
}

#[derive(Clone, Copy)]
pub(crate) struct Overrides<'a> {
    pub(crate) quick: bool,
    pub(crate) given: &'a [Override],
}

enum Values {
    One(Value),
    Axis(Vec<Value>),
}

impl Overrides<'_> {
    pub(super) const QUICK: Overrides<'static> = Overrides { quick: true, given: &[] };

    /// Each as `key=value`. Where jobs run changes no result.
    fn affecting_results(&self) -> Vec<String> {
        let shown = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let given = self.given.iter().filter(|given| !is_within(&given.key, "slurm"));
        given.map(|given| format!("{}={}", given.key, shown(&given.value))).collect()
    }

    /// The run's label, if it differs from the file.
    pub(super) fn label(&self) -> Option<String> {
        let quick = self.quick.then(|| "quick".to_owned());
        let parts = Vec::from_iter(quick.into_iter().chain(self.affecting_results()));
        (!parts.is_empty()).then(|| parts.join(", "))
    }

    /// What sets the run's folder apart from that of the file as it is.
    pub(super) fn folder_suffix(&self) -> String {
        let given = self.affecting_results();
        let mut suffix = if self.quick { "@quick".to_owned() } else { String::new() };
        if !given.is_empty() {
            suffix += &format!("@set-{}", hex::encode(&Sha256::digest(given.join("\n"))[..4]));
        }
        suffix
    }

    pub(super) fn apply(&self, file: &mut File) -> Result<(), ConfigError> {
        let quick = file.quick.clone().into_iter().filter(|_| self.quick);
        let quick = quick.map(|(key, value)| (key, value, SetBy::Quick));
        let outside = self.given.iter().cloned();
        let outside = outside.map(|given| (given.key, given.value, SetBy::Outside(given.origin)));
        let settings = toml::Table::try_from(&file.settings).expect("settings are TOML");
        let mut settings = Figment::from(Serialized::defaults(settings));
        for (key, value, set_by) in quick.chain(outside) {
            let axis_name = key.strip_prefix("matrix.");
            let name = axis_name.or(key.strip_prefix("params.")).unwrap_or(&key);
            file.overridden.record(name, set_by);
            if Settings::KEYS.iter().any(|setting| is_within(&key, setting)) {
                settings = settings.merge(Serialized::default(&key, value));
            } else if key == "exclude" {
                let fault = |_| ConfigError::new(&key, "`exclude` must be a list of tables");
                file.exclude = value.try_into().map_err(fault)?;
            } else if axis_name.is_some() {
                set_parameter(file, name, Values::Axis(axis(name, value)?));
            } else {
                set_parameter(file, name, Values::One(value));
            }
        }
        let merged = settings.extract().map_err(|error| ConfigError::new("", error.to_string()))?;
        file.settings = config::read(&merged).map_err(ConfigError::at_top)?;
        Ok(())
    }
}

/// A parameter that was an axis stays one, and so keeps its column. Tables are not merged, or a new
/// method would inherit the old one's fields.
fn set_parameter(file: &mut File, key: &str, values: Values) {
    file.params.retain(|old, _| !is_within(old, key));
    match values {
        Values::One(value) if !file.axes.contains_key(key) => {
            drop(file.params.insert(key.to_owned(), value))
        }
        Values::One(value) => drop(file.axes.insert(key.to_owned(), vec![value])),
        Values::Axis(values) => drop(file.axes.insert(key.to_owned(), values)),
    }
}
