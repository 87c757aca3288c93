//! The parts of an experiment file.

use indexmap::IndexMap;
use ncnn_report::Declarations;
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use super::{SlurmSettings, Source};
use crate::keys::is_within;
use crate::misfit::{self, Misfit};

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

#[derive(Clone)]
pub(crate) struct File {
    pub(super) task: String,
    pub(crate) settings: Settings,
    pub(super) declarations: Declarations,
    /// Keys may be dotted, here and in `axes`.
    pub(super) params: IndexMap<String, Value>,
    pub(super) axes: IndexMap<String, Vec<Value>>,
    pub(super) exclude: Vec<Table>,
    pub(super) quick: IndexMap<String, Value>,
    /// Each key that was overridden, and what did it.
    pub(super) givers: IndexMap<String, String>,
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

pub(super) fn axis(key: &str, values: Value) -> Result<Vec<Value>, Misfit> {
    let misfit =
        |problem| Misfit::new(format!("/matrix.{key}"), format!("the axis `{key}` {problem}"));
    match values {
        Value::Array(values) if values.is_empty() => {
            Err(misfit("is empty").with_help("give it at least one value"))
        }
        Value::Array(values) => Ok(values),
        _ => Err(misfit("is not a list").with_help("write it as [a, b], or move it to [params]")),
    }
}

impl File {
    pub(super) fn parse(source: &Source) -> anyhow::Result<Self> {
        let table: Table = toml::from_str(&source.text).map_err(|error| {
            source.error_at(error.span().map(|span| span.start), error.message())
        })?;
        let mut file = Self {
            task: String::new(),
            settings: Settings::default(),
            declarations: Declarations::default(),
            params: IndexMap::new(),
            axes: IndexMap::new(),
            exclude: Vec::new(),
            quick: IndexMap::new(),
            givers: IndexMap::new(),
        };
        match file.fill(table) {
            Ok(()) => Ok(file),
            Err(misfit) => Err(source.locate(&file, misfit.at_top())),
        }
    }

    fn fill(&mut self, table: Table) -> Result<(), Misfit> {
        let known = [&OWN_KEYS[..], &Settings::KEYS, &Declarations::KEYS].concat();
        if let Some(key) = table.keys().find(|key| !known.contains(&key.as_str())) {
            return Err(Misfit::not_among(key, "key", key, &known));
        }
        let part = |keys: &[&str]| {
            table.clone().into_iter().filter(|(key, _)| keys.contains(&key.as_str())).collect()
        };
        let own: Own = misfit::read(&part(&OWN_KEYS))?;
        self.settings = misfit::read(&part(&Settings::KEYS))?;
        self.declarations = misfit::read(&part(&Declarations::KEYS))?;
        (self.task, self.exclude, self.params, self.quick) =
            (own.task, own.exclude, flatten(own.params), flatten(own.quick));
        for (key, values) in flatten(own.matrix) {
            if self.params.contains_key(&key) {
                return Err(Misfit::new(
                    format!("matrix.{key}"),
                    format!("`{key}` is in both [params] and [matrix]"),
                ));
            }
            self.axes.insert(key.clone(), axis(&key, values)?);
        }
        Ok(())
    }

    /// What overrode a key, if anything did.
    pub(super) fn giver(&self, key: &str) -> Option<&str> {
        let key = key.strip_prefix("matrix.").unwrap_or(key);
        self.givers
            .iter()
            .rev()
            .find(|(set, _)| is_within(key, set))
            .map(|(_, giver)| giver.as_str())
    }

    pub(super) fn is_overridden(&self, key: &str) -> bool {
        self.giver(key).is_some_and(|giver| giver != "quick")
    }

    /// The keys that were given outside the file.
    pub(super) fn outside_keys(&self) -> Vec<String> {
        self.givers.keys().filter(|key| self.is_overridden(key)).cloned().collect()
    }
}
