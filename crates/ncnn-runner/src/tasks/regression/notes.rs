//! What a job says of the columns of a user's table.

use std::collections::HashSet;

use convex_inc::Model;
use ncnn_columns::{Column, Kind};
use ncnn_workflows::tables::Labelled;

/// The most columns that a note names.
const NAMED_COLUMNS: usize = 40;

/// Which columns were inputs, and as what, and which were not. With no `model`, all that were read
/// were inputs.
pub(super) fn column_notes(
    labelled: &Labelled,
    model: Option<&Model>,
) -> Vec<(&'static str, String)> {
    let Labelled { table, target, .. } = labelled;
    let inputs = model.map(|model| HashSet::<&str>::from_iter(model.inputs()));
    let is_input = |name: &str| inputs.as_ref().is_none_or(|inputs| inputs.contains(name));
    let mut used = Vec::new();
    let mut unused = Vec::new();
    for (index, (name, column)) in table.header().names().iter().zip(table.columns()).enumerate() {
        match kind(column) {
            _ if index == *target => {}
            Some(kind) if is_input(name) => used.push(format!("{name} ({kind})")),
            _ => unused.push(name.clone()),
        }
    }
    let mut notes = vec![
        ("inputs", list(used)),
        ("not_used", list(unused)),
        ("reading", table.notes().join("; ")),
    ];
    notes.retain(|(_, text)| !text.is_empty());
    notes
}

fn kind(column: &Column) -> Option<&'static str> {
    match column {
        Column::Numbers { format, .. } if format.kind.is_date() => Some("date"),
        Column::Numbers { format, .. } if matches!(format.kind, Kind::Time { .. }) => Some("time"),
        Column::Numbers { .. } => Some("number"),
        Column::Categories { .. } => Some("categories"),
        Column::Ignored => None,
    }
}

fn list(mut names: Vec<String>) -> String {
    let more = names.len().saturating_sub(NAMED_COLUMNS);
    names.truncate(NAMED_COLUMNS);
    names.extend((more > 0).then(|| format!("and {more} more")));
    names.join(", ")
}
