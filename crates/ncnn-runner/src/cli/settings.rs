//! `KEY=VALUE`, on the command line and in the environment.

use figment::providers::Env;
use ncnn_jobs::Override;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Value;

/// Splits `KEY=VALUE`. It suits clap's `value_parser`.
pub(super) fn parse_set(text: &str) -> anyhow::Result<(String, Value)> {
    match text.split_once('=') {
        Some((key, value)) if !key.trim().is_empty() => {
            Ok((key.trim().to_owned(), parse_value(value)?))
        }
        _ => anyhow::bail!("expected KEY=VALUE, such as method.lambda=0.04"),
    }
}

/// Reads a TOML value, or else text that has no quotes around it.
fn parse_value(text: &str) -> anyhow::Result<Value> {
    let text = text.trim();
    match text.parse::<Value>() {
        Ok(Value::Datetime(_)) => Ok(text.into()),
        Ok(value) => Ok(value),
        Err(error) if text.starts_with(['[', '{']) => anyhow::bail!(
            "{}\n  help: a list or table is written as in TOML, with quotes around text, \
             so put the whole option in single quotes",
            error.message()
        ),
        // People leave out the zero of `0.5`, which TOML does not allow.
        Err(_) => match text.parse::<f64>() {
            Ok(number) if text.contains('.') => Ok(number.into()),
            _ => Ok(text.into()),
        },
    }
}

/// The `NCNN_SET_*` variables and then `--set`. `NCNN_SET_METHOD__EPOCHS=2` is `--set method.epochs=2`.
pub(super) fn overrides(set: &[(String, Value)]) -> anyhow::Result<Vec<Override>> {
    let environment = Env::prefixed("NCNN_SET_").split("__");
    let mut variables =
        Vec::from_iter(environment.iter().map(|(key, text)| (key.to_string(), text)));
    variables.sort();
    let mut overrides = Vec::new();
    for (key, text) in variables {
        let origin = format!("NCNN_SET_{}", key.replace('.', "__").to_uppercase());
        let value = parse_value(&text).map_err(|error| error.context(origin.clone()))?;
        overrides.push(Override { key, value, origin });
    }
    for (key, value) in set.iter().cloned() {
        overrides.push(Override { origin: format!("--set {key}"), key, value });
    }
    Ok(overrides)
}

/// The method that `--method` names, with the fields of `--set`.
pub(super) fn method<T: DeserializeOwned>(
    name: &str,
    set: &[(String, Value)],
) -> anyhow::Result<T> {
    #[derive(Deserialize)]
    struct Chosen<T> {
        method: T,
    }
    let fields = set
        .iter()
        .map(|(key, value)| (key.strip_prefix("method.").unwrap_or(key).to_owned(), value.clone()));
    let method: toml::Table =
        [("name".to_owned(), name.to_lowercase().into())].into_iter().chain(fields).collect();
    let chosen: Chosen<T> =
        ncnn_jobs::config::read(&toml::Table::from_iter([("method".to_owned(), method.into())]))?;
    Ok(chosen.method)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_toml_or_bare_text() {
        let value = |text| parse_set(text).unwrap().1;
        assert_eq!(value("a=1e-3"), Value::Float(0.001));
        assert_eq!(value("a=-.5"), Value::Float(-0.5));
        assert_eq!(value("a = [1, 2]"), Value::from(vec![1, 2]));
        assert_eq!(value("a=../x=y.zip"), Value::from("../x=y.zip"));
        assert_eq!(value("a=2024-01-31"), Value::from("2024-01-31"));
        assert_eq!(value("a=007"), Value::from("007"));
        assert!(parse_set("a={name=art}").is_err() && parse_set("a").is_err());
    }
}
