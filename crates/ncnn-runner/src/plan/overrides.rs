//! What is laid over a file, each over the one before: its `[quick]` table, `NCNN_SET_*` variables
//! and `--set`.

use figment::Figment;
use figment::providers::{Env, Serialized};
use sha2::{Digest, Sha256};
use toml::Value;

use super::file::{File, Settings, axis};
use crate::keys::{is_within, parse_value};
use crate::misfit::{self, Misfit};

#[derive(Clone, Default)]
pub(crate) struct Overrides {
    quick: bool,
    /// Each key, its value, and what gave it.
    given: Vec<(String, Value, String)>,
}

impl Overrides {
    /// `NCNN_SET_METHOD__EPOCHS=2` is `--set method.epochs=2`.
    pub(crate) fn new(quick: bool, set: &[(String, Value)]) -> anyhow::Result<Self> {
        let mut given = Vec::new();
        let mut variables: Vec<_> = Env::prefixed("NCNN_SET_")
            .split("__")
            .iter()
            .map(|(key, text)| (key.to_string(), text))
            .collect();
        variables.sort();
        for (key, text) in variables {
            let giver = format!("NCNN_SET_{}", key.replace('.', "__").to_uppercase());
            given.push((
                key,
                parse_value(&text).map_err(|error| error.context(giver.clone()))?,
                giver,
            ));
        }
        given.extend(
            set.iter().map(|(key, value)| (key.clone(), value.clone(), format!("--set {key}"))),
        );
        Ok(Self { quick, given })
    }

    pub(super) fn quick() -> Self {
        Self { quick: true, given: Vec::new() }
    }

    /// The run's label if it differs from the file, and what sets its folder apart. Where jobs run
    /// changes no result.
    pub(super) fn describe(&self) -> (Option<String>, String) {
        let shown = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let given = self.given.iter().filter(|(key, ..)| !is_within(key, "slurm"));
        let set: Vec<_> = given.map(|(key, value, _)| format!("{key}={}", shown(value))).collect();
        let mut suffix = if self.quick { "@quick".to_owned() } else { String::new() };
        if !set.is_empty() {
            suffix += &format!("@set-{}", hex::encode(&Sha256::digest(set.join("\n"))[..4]));
        }
        let parts: Vec<_> = self.quick.then(|| "quick".to_owned()).into_iter().chain(set).collect();
        (Some(parts.join(", ")).filter(|label| !label.is_empty()), suffix)
    }

    pub(super) fn apply(&self, file: &mut File) -> Result<(), Misfit> {
        let quick = file
            .quick
            .clone()
            .into_iter()
            .filter(|_| self.quick)
            .map(|(key, value)| (key, value, "quick".to_owned()));
        let mut settings = Figment::from(Serialized::defaults(
            toml::Table::try_from(&file.settings).expect("settings are TOML"),
        ));
        for (key, value, giver) in quick.chain(self.given.iter().cloned()) {
            let (name, is_axis) = key
                .strip_prefix("matrix.")
                .map_or((key.strip_prefix("params.").unwrap_or(&key), false), |name| (name, true));
            file.givers.shift_remove(name);
            file.givers.insert(name.to_owned(), giver);
            if Settings::KEYS.iter().any(|setting| is_within(&key, setting)) {
                settings = settings.merge(Serialized::default(&key, value));
            } else if key == "exclude" {
                file.exclude = value
                    .try_into()
                    .map_err(|_| Misfit::new(&key, "`exclude` must be a list of tables"))?;
            } else {
                // figment would merge tables, and so a new method would inherit the old one's fields.
                set_parameter(
                    file,
                    name,
                    if is_axis { Err(axis(name, value)?) } else { Ok(value) },
                );
            }
        }
        let merged = settings.extract().map_err(|error| Misfit::new("", error.to_string()))?;
        file.settings = misfit::read(&merged).map_err(Misfit::at_top)?;
        Ok(())
    }
}

/// Sets one value or an axis of them. A parameter that was an axis stays one, and so keeps its column.
fn set_parameter(file: &mut File, key: &str, values: Result<Value, Vec<Value>>) {
    file.params.retain(|old, _| !is_within(old, key));
    match values {
        Ok(value) if !file.axes.contains_key(key) => {
            drop(file.params.insert(key.to_owned(), value))
        }
        values => {
            drop(file.axes.insert(key.to_owned(), values.map_or_else(|all| all, |one| vec![one])))
        }
    }
}
