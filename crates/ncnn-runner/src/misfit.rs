//! Reading a TOML table into a type, with an error that names the key at fault.

use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;
use toml::{Table, Value};

use crate::TaskError;
use crate::keys::nearest;
use crate::task::Kind;

/// A key that is unknown or missing, or whose value cannot be used.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Misfit {
    /// Dotted, with a list's items numbered from 0. Empty if no one key is at fault.
    pub(crate) key: String,
    pub(crate) message: String,
    pub(crate) help: Option<String>,
    /// Whether the type has no such key.
    pub(crate) unknown: bool,
    /// Which value of each axis the parameters had.
    pub(crate) choices: Vec<(String, usize)>,
}

impl Misfit {
    pub(crate) fn new(key: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            key: key.into(),
            message: message.into(),
            help: None,
            unknown: false,
            choices: Vec::new(),
        }
    }

    /// Marks the key as one from the top of the file, and not a parameter's.
    pub(crate) fn at_top(self) -> Self {
        Self { key: format!("/{}", self.key.trim_start_matches('/')), ..self }
    }

    pub(crate) fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// `typed` is not among the `valid` names for `what`.
    pub(crate) fn not_among(
        key: impl Into<String>,
        what: &str,
        typed: &str,
        valid: &[&str],
    ) -> Self {
        let misfit = Self::new(key, format!("unknown {what} `{typed}`"));
        match nearest(typed, valid.iter().copied()) {
            Some(nearest) => misfit
                .with_help(format!("the nearest is `{nearest}`; there are {}", valid.join(", "))),
            None => misfit,
        }
    }
}

impl std::fmt::Display for Misfit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, "\n  help: {help}"))
    }
}

impl std::error::Error for Misfit {}

impl From<TaskError> for Misfit {
    fn from(error: TaskError) -> Self {
        let key = if let Kind::Invalid { key } = error.kind { key } else { String::new() };
        Self { help: error.help, ..Self::new(key, error.message) }
    }
}

/// Where serde stopped, and what it said.
type Complaint = (Vec<String>, String);

/// Reads `table` as a `T`.
pub(crate) fn read<T: DeserializeOwned>(table: &Table) -> Result<T, Misfit> {
    attempt(table)
        .map_err(|complaint| explain(table, complaint, &|table| attempt::<T>(table).err()))
}

fn attempt<T: DeserializeOwned>(table: &Table) -> Result<T, Complaint> {
    serde_path_to_error::deserialize(table.clone()).map_err(|error| {
        let path = error.path().iter().filter_map(|segment| match segment {
            Segment::Seq { index } => Some(index.to_string()),
            Segment::Map { key } => Some(key.clone()),
            Segment::Enum { .. } | Segment::Unknown => None,
        });
        (path.collect(), error.inner().message().to_owned())
    })
}

fn explain(
    table: &Table,
    (mut path, message): Complaint,
    retry: &dyn Fn(&Table) -> Option<Complaint>,
) -> Misfit {
    // serde's messages put the name at fault first, and then the valid ones, all in backticks.
    let quoted: Vec<_> = message.split('`').skip(1).step_by(2).collect();
    if let ([name], true) = (&quoted[..], message.starts_with("missing field")) {
        path.push((*name).to_owned());
        return Misfit::new(path.join("."), format!("`{}` is missing", path.join(".")));
    }
    // serde loses its place inside a tagged table, such as a method. The field at fault there is
    // the one without which the message changes.
    while let Some(field) = culprit(table, &path, |t| retry(t).is_none_or(|new| new.1 != message)) {
        path.push(field);
    }
    let key = path.join(".");
    match &quoted[..] {
        [typed, valid @ ..] if message.starts_with("unknown field") => {
            Misfit { unknown: true, ..Misfit::not_among(key, "key", typed, valid) }
        }
        [typed, valid @ ..] if message.starts_with("unknown variant") => {
            Misfit::not_among(&key, &key, typed, valid)
        }
        _ => Misfit::new(&key, format!("`{key}`: {}", in_plain_words(&message))),
    }
}

/// The field of the table at `path` whose removal `matters`. The tag comes last, as it always does.
fn culprit(table: &Table, path: &[String], matters: impl Fn(&Table) -> bool) -> Option<String> {
    let mut fields: Vec<_> = descend(&mut table.clone(), path)?.keys().cloned().collect();
    fields.sort_by_key(|field| field == "name");
    fields.into_iter().find(|field| {
        let mut smaller = table.clone();
        descend(&mut smaller, path).map(|inner| inner.remove(field));
        matters(&smaller)
    })
}

fn descend<'a>(table: &'a mut Table, path: &[String]) -> Option<&'a mut Table> {
    path.iter().try_fold(table, |table, key| table.get_mut(key).and_then(Value::as_table_mut))
}

/// Replaces the Rust type that a message expects.
fn in_plain_words(message: &str) -> String {
    let Some((found, expected)) = message.rsplit_once(", expected ") else {
        return message.to_owned();
    };
    let expected = match expected {
        "usize" | "u64" | "u32" => "a whole number, 0 or more",
        "a nonzero usize" | "a nonzero u64" | "a nonzero u32" => "a whole number, 1 or more",
        "f32" | "f64" => "a number",
        "a sequence" => "a list",
        _ if expected.starts_with("struct ") || expected.starts_with("internally tagged") => {
            "a table"
        }
        _ => expected,
    };
    format!("{}, expected {expected}", found.replace("sequence", "list"))
}
