//! The parts of an experiment file.

use indexmap::IndexMap;
use ncnn_report::Declarations;
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use super::overridden::Overridden;
use super::{SlurmSettings, Source};
use crate::Error;
use crate::config::{self, ConfigError};

const OWN_KEYS: [&str; 5] = ["task", "params", "matrix", "exclude", "quick"];

/// The keys that are neither parameters nor declarations.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub(crate) seed: u64,
    pub(crate) repeats: u32,
    /// About how long the whole file takes on two cores.
    pub(crate) minutes: Option<f64>,
    pub(crate) slurm: SlurmSettings,
}

impl Settings {
    pub(super) const KEYS: [&str; 4] = ["seed", "repeats", "minutes", "slurm"];
}

impl Default for Settings {
    fn default() -> Self {
        Self { seed: 0, repeats: 1, minutes: None, slurm: SlurmSettings::default() }
    }
}

#[derive(Clone, Default)]
pub(crate) struct File {
    pub(super) task: String,
    pub(crate) settings: Settings,
    pub(super) declarations: Declarations,
    /// Keys may be dotted, here and in `axes`.
    pub(super) params: IndexMap<String, Value>,
    pub(super) axes: IndexMap<String, Vec<Value>>,
    pub(super) exclude: Vec<Table>,
    pub(super) quick: IndexMap<String, Value>,
    pub(super) overridden: Overridden,
}

#[derive(Deserialize)]
struct Own {
    task: String,
    #[serde(default)]
    params: Table,
    #[serde(default)]
    matrix: Table,
    #[serde(default)]
    exclude: Vec<Table>,
    #[serde(default)]
    quick: Table,
}

/// Turns `method.p = 1` into the key `"method.p"`. A table with a `name` is a whole method, and stays.
pub(super) fn flatten(table: Table) -> IndexMap<String, Value> {
    let mut flat = IndexMap::new();
    for (key, value) in table {
        match value {
            Value::Table(inner) if !inner.get("name").is_some_and(Value::is_str) => {
                flat.extend(
                    flatten(inner)
                        .into_iter()
                        .map(|(field, value)| (format!("{key}.{field}"), value)),
                );
            }
            value => drop(flat.insert(key, value)),
        }
    }
    flat
}

pub(super) fn axis(key: &str, values: Value) -> Result<Vec<Value>, ConfigError> {
    let fault = |problem| {
        ConfigError::new(format!("matrix.{key}"), format!("the axis `{key}` {problem}")).at_top()
    };
    match values {
        Value::Array(values) if values.is_empty() => {
            Err(fault("is empty").with_help("give it at least one value"))
        }
        Value::Array(values) => Ok(values),
        _ => Err(fault("is not a list").with_help("write it as [a, b], or move it to [params]")),
    }
}

impl File {
    pub(super) fn parse(source: &Source) -> Result<Self, Error> {
        let table: Table = toml::from_str(&source.text).map_err(|error| {
            source.error_at(
                error.span().map(|span| span.start),
                ConfigError::new("", error.message()),
            )
        })?;
        let mut file = Self::default();
        file.fill(table).map_err(|fault| source.locate(&file.overridden, fault.at_top()))?;
        Ok(file)
    }

    fn fill(&mut self, table: Table) -> Result<(), ConfigError> {
        let known = [&OWN_KEYS[..], &Settings::KEYS, &Declarations::KEYS].concat();
        if let Some(key) = table.keys().find(|key| !known.contains(&key.as_str())) {
            return Err(ConfigError::not_among(key, "key", key, &known));
        }
        let part = |keys: &[&str]| {
            table.clone().into_iter().filter(|(key, _)| keys.contains(&key.as_str())).collect()
        };
        let own: Own = config::read(&part(&OWN_KEYS))?;
        self.settings = config::read(&part(&Settings::KEYS))?;
        self.declarations = config::read(&part(&Declarations::KEYS))?;
        self.task = own.task;
        self.exclude = own.exclude;
        self.params = flatten(own.params);
        self.quick = flatten(own.quick);
        for (key, values) in flatten(own.matrix) {
            if self.params.contains_key(&key) {
                return Err(ConfigError::new(
                    format!("matrix.{key}"),
                    format!("`{key}` is in both [params] and [matrix]"),
                ));
            }
            self.axes.insert(key.clone(), axis(&key, values)?);
        }
        Ok(())
    }
}
