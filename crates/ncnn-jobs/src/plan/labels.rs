//! The names of methods in tables.

use toml::{Table, Value};

use crate::config::ConfigError;

/// A value as tables show it.
pub(super) fn shown(value: &Value) -> ncnn_report::Value {
    match value {
        Value::Boolean(switch) => (*switch).into(),
        Value::Integer(number) => (*number as f64).into(),
        Value::Float(number) => (*number).into(),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => format!(
            "[{}]",
            Vec::from_iter(items.iter().map(|item| shown(item).to_string())).join(", ")
        )
        .into(),
        _ => value.to_string().into(),
    }
}

/// Each method without its `label`, and that label: by default its name, with the fields in which
/// it differs from its namesakes. A method with no fields may be given by its name alone.
pub(super) fn label(methods: &[Value]) -> Result<Vec<(Value, String)>, ConfigError> {
    let fault = |index, key: &str, message: &str| ConfigError {
        choices: vec![("method".to_owned(), index)],
        ..ConfigError::new(key, message)
    };
    let mut tables = Vec::new();
    for (index, method) in methods.iter().enumerate() {
        let mut table = match method {
            Value::String(_) => Table::from_iter([("name".to_owned(), method.clone())]),
            Value::Table(table) => table.clone(),
            _ => {
                return Err(fault(
                    index,
                    "method",
                    "a method is a table, such as { name = \"art\" }",
                ));
            }
        };
        match table.remove("label") {
            Some(Value::String(label)) => tables.push((table, Some(label))),
            Some(_) => {
                return Err(fault(index, "method.label", "a method's `label` must be text"));
            }
            None => tables.push((table, None)),
        }
    }
    let mut labelled: Vec<(Value, String)> = Vec::new();
    for (index, (table, label)) in tables.iter().enumerate() {
        let namesakes =
            || tables.iter().filter(|(other, _)| other.get("name") == table.get("name"));
        let differing = table
            .iter()
            .filter(|(key, value)| namesakes().any(|(other, _)| other.get(*key) != Some(value)));
        let fields: Vec<_> =
            differing.map(|(key, value)| format!("{key}={}", shown(value))).collect();
        let name = table.get("name").map_or_else(String::new, |name| shown(name).to_string());
        let label = label.clone().unwrap_or(if fields.is_empty() {
            name
        } else {
            format!("{name} ({})", fields.join(", "))
        });
        let method = Value::Table(table.clone());
        if labelled.iter().any(|(other, taken)| *taken == label && *other != method) {
            return Err(fault(
                index,
                "method.label",
                &format!("two different methods have the label `{label}`"),
            ));
        }
        labelled.push((method, label));
    }
    Ok(labelled)
}
