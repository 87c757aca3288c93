//! Finding the key at which reading a table fails.

use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;
use toml::{Table, Value};

use super::error::ConfigError;
use super::fault::Fault;
use super::value::Node;

/// Where serde stopped, and why.
struct Stop {
    path: Vec<String>,
    fault: Fault,
}

/// Reads `table` as a `T`.
pub fn read<T: DeserializeOwned>(table: &Table) -> Result<T, ConfigError> {
    attempt(table).map_err(|stop| explain(table, stop, &|table| attempt::<T>(table).err()))
}

fn attempt<T: DeserializeOwned>(table: &Table) -> Result<T, Stop> {
    serde_path_to_error::deserialize(Node::new(table.clone().into())).map_err(|error| {
        let path = error.path().iter().filter_map(|segment| match segment {
            Segment::Seq { index } => Some(index.to_string()),
            Segment::Map { key } => Some(key.clone()),
            Segment::Enum { .. } | Segment::Unknown => None,
        });
        Stop { path: path.collect(), fault: error.into_inner() }
    })
}

fn explain(table: &Table, stop: Stop, retry: &dyn Fn(&Table) -> Option<Stop>) -> ConfigError {
    let Stop { mut path, fault } = stop;
    if let Fault::MissingKey(name) = fault {
        path.push(name.to_owned());
        let key = path.join(".");
        return ConfigError::new(&key, format!("`{key}` is missing"));
    }
    // serde loses its place inside a tagged table, such as a method. The field at fault there is
    // the one without which the fault changes.
    let is_mended = |smaller: &Table| retry(smaller).is_none_or(|stop| stop.fault != fault);
    while let Some(field) = field_at_fault(table, &path, is_mended) {
        path.push(field);
    }
    let key = path.join(".");
    match fault {
        Fault::UnknownKey { key: typed, valid } => ConfigError {
            is_unknown_key: true,
            ..ConfigError::not_among(key, "key", &typed, valid)
        },
        Fault::UnknownName { name, valid } => ConfigError::not_among(&key, &key, &name, valid),
        _ => ConfigError::new(&key, format!("`{key}`: {fault}")),
    }
}

/// The field of the table at `path` without which it `is_mended`. Removing the tag always changes
/// the fault, so that is tried last.
fn field_at_fault(
    table: &Table,
    path: &[String],
    is_mended: impl Fn(&Table) -> bool,
) -> Option<String> {
    let mut fields: Vec<_> = descend(&mut table.clone(), path)?.keys().cloned().collect();
    fields.sort_by_key(|field| field == "name");
    fields.into_iter().find(|field| {
        let mut smaller = table.clone();
        descend(&mut smaller, path).map(|inner| inner.remove(field));
        is_mended(&smaller)
    })
}

fn descend<'a>(table: &'a mut Table, path: &[String]) -> Option<&'a mut Table> {
    path.iter().try_fold(table, |table, key| table.get_mut(key).and_then(Value::as_table_mut))
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    #[derive(Debug, PartialEq, Deserialize)]
    #[serde(tag = "name", rename_all = "lowercase", deny_unknown_fields)]
    enum Method {
        Art { sweeps: usize, widths: Option<Vec<f32>> },
    }

    #[derive(Debug, PartialEq, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Params {
        method: Option<Method>,
        inner: Option<Box<Params>>,
    }

    #[test]
    fn a_fault_is_named_by_its_key_in_a_tagged_table_too() {
        for (text, expected) in [
            ("method = { name = 'art' }", "method.sweeps: `method.sweeps` is missing"),
            (
                "method = { name = 'atr' }",
                "method.name: unknown method.name `atr`\n  help: the nearest is `art`",
            ),
            ("method = { name = 'art', 'a`b' = 1 }", "method.a`b: unknown key `a`b`"),
            (
                "method = { name = 'art', sweeps = -1 }",
                "method.sweeps: `method.sweeps`: expected a whole number, 0 or more, but it is -1",
            ),
            (
                "method = { name = 'art', sweeps = 1, widths = 2.0 }",
                "method.widths: `method.widths`: expected a list, but it is 2.0",
            ),
            (
                "method = { name = 'art', sweeps = 1, widths = ['unknown field'] }",
                "method.widths: `method.widths`: expected a number, but it is the text",
            ),
            ("inner.inner = [1]", "inner.inner: `inner.inner`: expected a table, but it is [1]"),
        ] {
            let error = read::<Params>(&text.parse().unwrap()).unwrap_err();
            let found = format!("{}: {error}", error.key);
            assert!(found.starts_with(expected), "{found}");
        }
    }
}
