//! Summary tables: entries pivoted into rows and columns, beside the published figures.

mod formats;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::frame::{Frame, names};
use crate::score::{Scores, Verdict};
use crate::stat::{Stat, figure};
use crate::study::{Entry, METRIC, Study, group, short, unnamed_keys};
use crate::{Error, Experiment, List, TableSpec, Value, notes};

/// A table as it is printed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Table {
    title: String,
    /// The headings of the columns that name a row.
    keys: Vec<String>,
    /// The headings of the columns of figures.
    columns: Vec<String>,
    rows: Vec<Row>,
    notes: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Row {
    keys: Vec<String>,
    cells: Vec<Cell>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Cell {
    ours: String,
    paper: Option<String>,
    verdict: Option<Verdict>,
    #[serde(skip)]
    stat: Option<Stat>,
}

impl TableSpec {
    /// The table of an experiment that declares none: every metric of every setup.
    pub(crate) fn summary(experiment: &Experiment) -> Self {
        let metrics =
            names(&experiment.jobs, |job| &job.metrics).into_iter().map(str::to_owned).collect();
        Self { name: "summary".to_owned(), metrics: List::Many(metrics), ..Self::default() }
    }
}

impl Table {
    pub fn new(study: &Study, scores: &Scores, spec: &TableSpec) -> Self {
        let entries = study.entries(&spec.selection, &spec.metrics, &spec.at);
        let mut column_keys = spec.columns.to_vec();
        if column_keys.is_empty() && !spec.rows.iter().any(|key| key == METRIC) {
            column_keys.push(METRIC.to_owned());
        }
        let mut row_keys = spec.rows.to_vec();
        row_keys.extend(unnamed_keys(&entries, &[&*row_keys, &*column_keys].concat()));

        let columns: IndexMap<_, _> =
            entries.iter().map(|entry| (entry.values(&column_keys), entry)).collect();
        let row = |(values, entries): (Vec<Option<Value>>, Vec<&Entry>)| {
            let mut cells = vec![Cell::default(); columns.len()];
            for entry in entries {
                let column = columns
                    .get_index_of(&entry.values(&column_keys))
                    .expect("columns come from the same entries");
                cells[column] = Cell::new(entry, scores, spec);
            }
            Row {
                keys: values
                    .iter()
                    .map(|value| value.as_ref().map_or_else(String::new, Value::to_string))
                    .collect(),
                cells,
            }
        };
        let heading =
            |entry: &&Entry| Some(entry.describe(&column_keys)).filter(|text| !text.is_empty());
        Self {
            title: study.experiment.labelled(spec.title.as_ref().unwrap_or(&spec.name)),
            keys: row_keys.iter().map(|key| short(key).to_owned()).collect(),
            columns: columns
                .values()
                .map(|entry| heading(entry).unwrap_or_else(|| "value".to_owned()))
                .collect(),
            rows: group(&entries, |entry| entry.values(&row_keys)).into_iter().map(row).collect(),
            notes: legend(&entries, scores, &[row_keys, column_keys].concat())
                .into_iter()
                .chain(notes::all(&entries))
                .collect(),
        }
    }

    /// The same layout with unrounded numbers: spreads and published figures get columns of their own.
    pub fn csv(&self, variant: Option<&str>) -> Result<Vec<u8>, Error> {
        let mut frame = Frame::default();
        for (index, key) in self.keys.iter().enumerate() {
            frame.push(key, self.rows.iter().map(|row| Some(&*row.keys[index])));
        }
        for (index, heading) in self.columns.iter().enumerate() {
            let cells = || self.rows.iter().map(|row| &row.cells[index]);
            frame.push(heading, cells().map(|cell| Some(cell.stat?.mean)));
            if cells().any(|cell| cell.stat.is_some_and(|stat| stat.spread.is_some())) {
                frame.push(&format!("{heading} (spread)"), cells().map(|cell| cell.stat?.spread));
            }
            if cells().any(|cell| cell.paper.is_some()) {
                frame
                    .push(&format!("{heading} (paper)"), cells().map(|cell| cell.paper.as_deref()));
            }
        }
        let notes: Vec<_> =
            variant.into_iter().chain(self.notes.iter().map(String::as_str)).collect();
        let notes = Some(notes.join(" | ")).filter(|notes| !notes.is_empty());
        frame.push("notes", self.rows.iter().map(|_| notes.as_deref()));
        frame.csv()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
}

impl Cell {
    fn new(entry: &Entry, scores: &Scores, spec: &TableSpec) -> Self {
        let stat = entry.stat();
        let repeats = entry.setup.jobs.len();
        let ours = stat.map_or_else(
            || "–".to_owned(),
            |stat| match figure(stat.mean, stat.spread, spec.decimals.map(usize::from)) {
                text if stat.count < repeats => format!("{text} [{} of {repeats}]", stat.count),
                text => text,
            },
        );
        let score = scores.beside(entry);
        Self {
            ours,
            paper: score.map(|score| score.paper.clone()),
            verdict: score.and_then(|score| score.verdict),
            stat,
        }
    }
}

/// Says what the cells hold, as far as the headings do not.
fn legend(entries: &[Entry], scores: &Scores, keys: &[String]) -> Option<String> {
    let first = entries.first()?;
    let mut parts = Vec::new();
    let unsaid = [METRIC]
        .into_iter()
        .chain(first.at.map(|(axis, _)| axis))
        .map(str::to_owned)
        .filter(|key| !keys.contains(key));
    parts.extend(Some(first.describe(&unsaid.collect::<Vec<_>>())).filter(|text| !text.is_empty()));
    let repeats = first.setup.jobs.len();
    if repeats > 1 {
        parts.push(format!("mean ± standard deviation over {repeats} repeats"));
    }
    if entries.iter().any(|entry| scores.beside(entry).is_some()) {
        parts.push("published figures in parentheses".to_owned());
    }
    (!parts.is_empty()).then(|| parts.join("; "))
}
