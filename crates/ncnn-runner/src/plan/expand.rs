//! The matrix's combinations.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ncnn_report::Value as Shown;
use toml::{Table, Value};

use super::file::File;
use super::labels::{label, shown};
use crate::misfit::Misfit;
use crate::task::erased::{AnyTask, Work};
use crate::{Description, Runner};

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
    pub(super) fn place(&self, misfit: Misfit) -> Misfit {
        Misfit { choices: self.choices.clone(), ..misfit }
    }
}

/// A parameter's values, of which a fixed one has one. A method comes with its label.
struct Dimension<'a> {
    key: &'a str,
    values: Vec<(Value, Shown)>,
    is_axis: bool,
}

fn dimensions(file: &File) -> Result<Vec<Dimension<'_>>, Misfit> {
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
pub(super) fn expand(file: &File, runner: &Runner) -> Result<Vec<Combination>, Misfit> {
    let task = runner.task(&file.task).map_err(Misfit::at_top)?;
    let count: f64 = file.axes.values().map(|values| values.len() as f64).product();
    let jobs = count * f64::from(file.settings.repeats);
    if jobs == 0.0 {
        return Err(Misfit::new("/repeats", "`repeats` must be at least 1"));
    }
    if jobs > MAX_JOBS {
        let key = if count > MAX_JOBS { "/matrix" } else { "/repeats" };
        return Err(Misfit::new(key, format!("the file has {jobs} jobs; the limit is a million")));
    }
    let dimensions = dimensions(file)?;
    let mut fields = Fields { task: &*task, known: HashMap::new() };
    let (mut combinations, mut seen) = (Vec::new(), HashSet::new());
    for number in 0..count as usize {
        let mut rest = number;
        let mut chosen: Vec<_> = dimensions
            .iter()
            .rev()
            .map(|dimension| {
                let index = rest % dimension.values.len();
                rest /= dimension.values.len();
                (dimension, index)
            })
            .collect();
        chosen.reverse();
        let given = fields.assemble(&mut chosen);
        let excluded = file
            .exclude
            .iter()
            .any(|rule| rule.iter().all(|(key, unwanted)| has(&given, &chosen, key, unwanted)));
        let identity = (
            given.to_string(),
            chosen
                .iter()
                .map(|(dimension, index)| dimension.values[*index].1.clone())
                .collect::<Vec<_>>(),
        );
        if !excluded && seen.insert(identity) {
            combinations.push(combine(&task, given, &chosen)?);
        }
    }
    fields.require_used(file)?;
    check_exclusions(file, &dimensions)?;
    if combinations.is_empty() {
        return Err(Misfit::new("/exclude", "every combination is excluded"));
    }
    tell_datasets_apart(&mut combinations);
    Ok(combinations)
}

type Chosen<'a> = (&'a Dimension<'a>, usize);

/// Which methods have which fields, as the task's own types tell.
struct Fields<'a> {
    task: &'a dyn AnyTask,
    /// By dotted key and method name: the complaint, if the method has no such field.
    known: HashMap<(String, String), Option<Misfit>>,
}

impl Fields<'_> {
    /// The parameters of a choice. Dotted keys that do not apply leave `chosen`.
    fn assemble(&mut self, chosen: &mut Vec<Chosen>) -> Table {
        let whole = chosen.iter().filter(|(dimension, _)| !dimension.key.contains('.'));
        let base: Table = whole
            .map(|(dimension, index)| {
                (dimension.key.to_owned(), dimension.values[*index].0.clone())
            })
            .collect();
        let mut given = base.clone();
        chosen.retain(|(Dimension { key, values, .. }, index)| {
            let Some((outer, _)) = key.split_once('.') else { return true };
            let name =
                find(&base, &format!("{outer}.name")).map_or_else(String::new, Value::to_string);
            let complaint = self.known.entry(((*key).to_owned(), name)).or_insert_with(|| {
                let mut trial = base.clone();
                insert(&mut trial, key, values[*index].0.clone());
                self.task.fits(&trial).err().filter(|misfit| misfit.unknown && misfit.key == *key)
            });
            if complaint.is_none() {
                insert(&mut given, key, values[*index].0.clone());
            }
            complaint.is_none()
        });
        given
    }

    /// A file's own dotted key may lose its methods to `--set`, but one that `--set` gives must apply.
    fn require_used(&self, file: &File) -> Result<(), Misfit> {
        let judged =
            |key: &&String| file.outside_keys().is_empty() || file.outside_keys().contains(key);
        for key in file.params.keys().chain(file.axes.keys()).filter(judged) {
            let mut verdicts: Vec<_> =
                self.known.iter().filter(|((field, _), _)| field == key).collect();
            verdicts.sort_by_key(|(place, _)| *place);
            if verdicts.iter().all(|(_, complaint)| complaint.is_some())
                && let Some((_, Some(complaint))) = verdicts.last()
            {
                return Err(Misfit {
                    message: format!("no method here has the field `{key}`"),
                    ..complaint.clone()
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
    let label = chosen
        .iter()
        .filter(|(dimension, _)| dimension.key == key)
        .map(|(dimension, index)| dimension.values[*index].1.clone());
    let own = [key.to_owned(), format!("{key}.name")].map(|key| find(given, &key).map(shown));
    let mut wanted = wanted.as_array().into_iter().flatten().chain([wanted]).map(shown);
    let values: Vec<_> = own.into_iter().flatten().chain(label).collect();
    wanted.any(|wanted| values.contains(&wanted))
}

fn check_exclusions(file: &File, dimensions: &[Dimension]) -> Result<(), Misfit> {
    let keys: Vec<_> = dimensions.iter().map(|dimension| dimension.key).collect();
    for (index, rule) in file.exclude.iter().enumerate() {
        if let Some(key) =
            rule.keys().find(|key| !keys.iter().any(|known| crate::keys::is_within(key, known)))
        {
            return Err(Misfit::not_among(format!("/exclude.{index}.{key}"), "key", key, &keys));
        }
    }
    Ok(())
}

fn combine(
    task: &Arc<dyn AnyTask>,
    given: Table,
    chosen: &[Chosen],
) -> Result<Combination, Misfit> {
    let axes = chosen.iter().filter(|(dimension, _)| dimension.is_axis);
    let choices: Vec<_> =
        axes.map(|(dimension, index)| (dimension.key.to_owned(), *index)).collect();
    let work = Arc::clone(task)
        .prepare(&given)
        .map_err(|misfit| Misfit { choices: choices.clone(), ..misfit })?;
    let description = work.describe();
    let mut columns: Vec<_> = chosen
        .iter()
        .filter(|(dimension, _)| {
            dimension.key == "method"
                || dimension.is_axis
                    && (dimension.key != "dataset" || description.dataset.is_empty())
        })
        .map(|(dimension, index)| (dimension.key.to_owned(), dimension.values[*index].1.clone()))
        .collect();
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
