//! The matrix's combinations.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ncnn_report::Value as Shown;
use toml::{Table, Value};

use super::file::File;
use super::labels::{label, shown};
use crate::config::ConfigError;
use crate::task::{AnyTask, Work};
use crate::{Description, Tasks};

const MAX_JOBS: f64 = 1e6;

/// One checked choice of a value on each axis.
pub(crate) struct Combination {
    pub(super) given: Table,
    pub(super) work: Box<dyn Work>,
    pub(super) description: Description,
    /// `dataset`, `method`, and each other axis that applies.
    pub(super) columns: Vec<(String, Shown)>,
    /// Every resolved parameter, by its dotted key.
    pub(super) parameters: Vec<(String, Shown)>,
    choices: Vec<(String, usize)>,
}

impl Combination {
    pub(super) fn title(&self) -> String {
        let part = |(key, value): &(String, Shown)| match key.as_str() {
            "dataset" | "method" => value.to_string(),
            _ => format!("{key}={value}"),
        };
        self.columns.iter().map(part).collect::<Vec<_>>().join(" ").replace(char::is_control, " ")
    }

    /// Ties an error to this combination's values in the file.
    pub(super) fn place(&self, fault: ConfigError) -> ConfigError {
        ConfigError { choices: self.choices.clone(), ..fault }
    }
}

/// A parameter's values, of which a fixed one has one. A method comes with its label.
struct Dimension<'a> {
    key: &'a str,
    values: Vec<(Value, Shown)>,
    is_axis: bool,
}

fn dimensions(file: &File) -> Result<Vec<Dimension<'_>>, ConfigError> {
    let fixed = file.params.iter().map(|(key, value)| (key, std::slice::from_ref(value), false));
    let axes = file.axes.iter().map(|(key, values)| (key, &values[..], true));
    let mut dimensions = Vec::new();
    for (key, values, is_axis) in fixed.chain(axes) {
        let values = match key.as_str() {
            "method" => {
                label(values)?.into_iter().map(|(method, label)| (method, label.into())).collect()
            }
            _ => values.iter().map(|value| (value.clone(), shown(value))).collect(),
        };
        dimensions.push(Dimension { key, values, is_axis });
    }
    Ok(dimensions)
}

/// Every combination that is not excluded, with the first axis varying slowest.
pub(super) fn expand(file: &File, tasks: &Tasks) -> Result<Vec<Combination>, ConfigError> {
    let task = tasks.named(&file.task)?;
    let count: f64 = file.axes.values().map(|values| values.len() as f64).product();
    let jobs = count * f64::from(file.settings.repeats);
    if jobs == 0.0 {
        return Err(ConfigError::new("repeats", "`repeats` must be at least 1").at_top());
    }
    if jobs > MAX_JOBS {
        let key = if count > MAX_JOBS { "matrix" } else { "repeats" };
        return Err(ConfigError::new(
            key,
            format!("the file has {jobs} jobs; the limit is a million"),
        )
        .at_top());
    }
    let dimensions = dimensions(file)?;
    let mut fields = Fields { task: &*task, known: HashMap::new() };
    let mut combinations = Vec::new();
    let mut seen = HashSet::new();
    for number in 0..count as usize {
        let mut chosen = choose(&dimensions, number);
        let given = fields.assemble(&mut chosen);
        let excluded = file
            .exclude
            .iter()
            .any(|rule| rule.iter().all(|(key, unwanted)| has(&given, &chosen, key, unwanted)));
        let identity = (given.to_string(), Vec::from_iter(chosen.iter().map(Chosen::label)));
        if !excluded && seen.insert(identity) {
            combinations.push(combine(&task, given, &chosen)?);
        }
    }
    fields.require_used(file)?;
    check_exclusions(file, &dimensions)?;
    if combinations.is_empty() {
        return Err(ConfigError::new("exclude", "every combination is excluded").at_top());
    }
    tell_datasets_apart(&mut combinations);
    Ok(combinations)
}

/// One value of a dimension.
struct Chosen<'a> {
    dimension: &'a Dimension<'a>,
    index: usize,
}

impl Chosen<'_> {
    fn key(&self) -> &str {
        self.dimension.key
    }

    fn value(&self) -> Value {
        self.dimension.values[self.index].0.clone()
    }

    fn label(&self) -> Shown {
        self.dimension.values[self.index].1.clone()
    }
}

/// Combination `number`, with the first dimension varying slowest.
fn choose<'a>(dimensions: &'a [Dimension<'a>], mut number: usize) -> Vec<Chosen<'a>> {
    let mut chosen = Vec::new();
    for dimension in dimensions.iter().rev() {
        chosen.push(Chosen { dimension, index: number % dimension.values.len() });
        number /= dimension.values.len();
    }
    chosen.reverse();
    chosen
}

/// Which methods have which fields, as the task's own types tell.
struct Fields<'a> {
    task: &'a dyn AnyTask,
    /// By dotted key and method name: the refusal, if the method has no such field.
    known: HashMap<(String, String), Option<ConfigError>>,
}

impl Fields<'_> {
    /// The parameters of a choice. Dotted keys that do not apply leave `chosen`.
    fn assemble(&mut self, chosen: &mut Vec<Chosen>) -> Table {
        let whole = chosen.iter().filter(|choice| !choice.key().contains('.'));
        let base: Table = whole.map(|choice| (choice.key().to_owned(), choice.value())).collect();
        let mut given = base.clone();
        chosen.retain(|choice| {
            let key = choice.key();
            let Some((outer, _)) = key.split_once('.') else { return true };
            let name =
                find(&base, &format!("{outer}.name")).map_or_else(String::new, Value::to_string);
            let refusal = self.known.entry((key.to_owned(), name)).or_insert_with(|| {
                let mut trial = base.clone();
                insert(&mut trial, key, choice.value());
                self.task
                    .fits(&trial)
                    .err()
                    .filter(|fault| fault.is_unknown_key && fault.key == key)
            });
            if refusal.is_none() {
                insert(&mut given, key, choice.value());
            }
            refusal.is_none()
        });
        given
    }

    /// A file's own dotted key may lose its methods to an override, but an override's own must apply.
    fn require_used(&self, file: &File) -> Result<(), ConfigError> {
        let outside = file.overridden.outside_keys();
        let judged = |key: &&String| outside.is_empty() || outside.contains(key);
        for key in file.params.keys().chain(file.axes.keys()).filter(judged) {
            let mut verdicts: Vec<_> =
                self.known.iter().filter(|((field, _), _)| field == key).collect();
            verdicts.sort_by_key(|(place, _)| *place);
            if verdicts.iter().all(|(_, refusal)| refusal.is_some())
                && let Some((_, Some(refusal))) = verdicts.last()
            {
                return Err(ConfigError {
                    message: format!("no method here has the field `{key}`"),
                    ..refusal.clone()
                });
            }
        }
        Ok(())
    }
}

fn insert(table: &mut Table, key: &str, value: Value) {
    match key.split_once('.') {
        Some((outer, rest)) => {
            if let Value::Table(inner) = table.entry(outer).or_insert_with(|| Table::new().into()) {
                insert(inner, rest, value);
            }
        }
        None => drop(table.insert(key.to_owned(), value)),
    }
}

fn find<'a>(table: &'a Table, key: &str) -> Option<&'a Value> {
    match key.split_once('.') {
        Some((outer, rest)) => find(table.get(outer)?.as_table()?, rest),
        None => table.get(key),
    }
}

/// Whether a key has this value, or one of a list of values. A method goes by its label or its name.
fn has(given: &Table, chosen: &[Chosen], key: &str, wanted: &Value) -> bool {
    if let Value::Table(fields) = wanted {
        return fields
            .iter()
            .all(|(field, wanted)| has(given, chosen, &format!("{key}.{field}"), wanted));
    }
    let label = chosen.iter().filter(|choice| choice.key() == key).map(Chosen::label);
    let own = [key.to_owned(), format!("{key}.name")].map(|key| find(given, &key).map(shown));
    let mut wanted = wanted.as_array().into_iter().flatten().chain([wanted]).map(shown);
    let values: Vec<_> = own.into_iter().flatten().chain(label).collect();
    wanted.any(|wanted| values.contains(&wanted))
}

fn check_exclusions(file: &File, dimensions: &[Dimension]) -> Result<(), ConfigError> {
    let keys: Vec<_> = dimensions.iter().map(|dimension| dimension.key).collect();
    for (index, rule) in file.exclude.iter().enumerate() {
        if let Some(key) =
            rule.keys().find(|key| !keys.iter().any(|known| crate::keys::is_within(key, known)))
        {
            return Err(ConfigError::not_among(
                format!("exclude.{index}.{key}"),
                "key",
                key,
                &keys,
            )
            .at_top());
        }
    }
    Ok(())
}

fn combine(
    task: &Arc<dyn AnyTask>,
    given: Table,
    chosen: &[Chosen],
) -> Result<Combination, ConfigError> {
    let axes = chosen.iter().filter(|choice| choice.dimension.is_axis);
    let choices = Vec::from_iter(axes.map(|choice| (choice.key().to_owned(), choice.index)));
    let work = Arc::clone(task)
        .prepare(&given)
        .map_err(|fault| ConfigError { choices: choices.clone(), ..fault })?;
    let description = work.describe();
    let has_column = |choice: &&Chosen| match choice.key() {
        "method" => true,
        "dataset" => choice.dimension.is_axis && description.dataset.is_empty(),
        _ => choice.dimension.is_axis,
    };
    let columns = chosen.iter().filter(has_column);
    let mut columns =
        Vec::from_iter(columns.map(|choice| (choice.key().to_owned(), choice.label())));
    columns.sort_by_key(|(key, _)| key != "method");
    if !description.dataset.is_empty() {
        columns.insert(0, ("dataset".to_owned(), description.dataset.as_str().into()));
    }
    let resolved = Table::try_from(work.parameters()).unwrap_or_default();
    let parameters = leaves(&resolved).into_iter().filter(|(key, _)| key != "dataset").collect();
    Ok(Combination { given, work, description, columns, parameters, choices })
}

fn leaves(table: &Table) -> Vec<(String, Shown)> {
    let entry = |(key, value): (&String, &Value)| match value {
        Value::Table(inner) => leaves(inner)
            .into_iter()
            .map(|(field, value)| (format!("{key}.{field}"), value))
            .collect(),
        _ => vec![(key.clone(), shown(value))],
    };
    table.iter().flat_map(entry).collect()
}

/// `a/data.csv` and `b/data.csv` would pass as repeats of each other, so they go by their paths.
fn tell_datasets_apart(combinations: &mut [Combination]) {
    let mut paths = HashMap::<_, HashSet<_>>::new();
    for Combination { description, given, .. } in &*combinations {
        paths
            .entry(description.dataset.clone())
            .or_default()
            .extend(given.get("dataset").map(shown));
    }
    for Combination { description, given, columns, .. } in combinations {
        if !description.dataset.is_empty() && paths[&description.dataset].len() > 1 {
            columns[0].1 = shown(&given["dataset"]);
        }
    }
}
