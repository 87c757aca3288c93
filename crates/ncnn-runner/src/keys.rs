//! Dotted keys, such as `method.lambda`, and `KEY=VALUE` on the command line.

use toml::Value;

/// Whether `key` is `outer` or one of its fields.
pub(crate) fn is_within(key: &str, outer: &str) -> bool {
    key.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Splits `KEY=VALUE`. It suits clap's `value_parser`.
pub(crate) fn parse_set(text: &str) -> anyhow::Result<(String, Value)> {
    match text.split_once('=') {
        Some((key, value)) if !key.trim().is_empty() => {
            Ok((key.trim().to_owned(), parse_value(value)?))
        }
        _ => anyhow::bail!("expected KEY=VALUE, such as method.lambda=0.04"),
    }
}

/// Reads a TOML value, or else text that has no quotes around it.
pub(crate) fn parse_value(text: &str) -> anyhow::Result<Value> {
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

/// The valid name that is most like the typed one.
pub(crate) fn nearest<'a>(
    typed: &str,
    valid: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let likeness = |name: &str| strsim::jaro_winkler(&typed.to_lowercase(), name);
    valid.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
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

    #[test]
    fn a_key_is_within_itself_and_its_tables() {
        assert!(is_within("method", "method") && is_within("method.p", "method"));
        assert!(!is_within("methods", "method") && !is_within("method", "method.p"));
    }
}
