//! A regression job's parameters, and the table and the rows that they choose.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use convex_inc::Method;
use ncnn_datasets::TableSource;
use ncnn_jobs::{Environment, TaskError};
use ncnn_workflows::tables::{Columns, Dates, Decimal, Labelled, Reading};
use rand::Rng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::tasks::errors::of_workflow;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Scaling {
    /// Each method scales by its training rows, and errors are in the target's units.
    #[default]
    Training,
    /// The paper's: by the range of all rows, test rows included, and errors are on the [0, 1] scale.
    WholeTable,
}

/// Text, which may be written as a bare number.
#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected text or a number")]
enum Word {
    Text(String),
    Number(f64),
}

impl Word {
    fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Number(number) => number.to_string(),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Params {
    pub(super) dataset: String,
    pub(super) target: Option<String>,
    ignore: Option<Vec<String>>,
    categorical: Option<Vec<String>>,
    numeric: Option<Vec<String>>,
    missing: Option<Vec<Word>>,
    real: Option<Vec<Word>>,
    group: Option<String>,
    header: Option<bool>,
    decimal: Option<Decimal>,
    dates: Option<Dates>,
    sheet: Option<Word>,
    encoding: Option<String>,
    train: Option<usize>,
    test: Option<usize>,
    #[serde(default)]
    pub(super) scaling: Scaling,
    #[serde(default)]
    pub(super) timed: bool,
    pub(super) method: Method,
}

/// How many rows a job tests and trains on.
pub(super) struct Sizes {
    test: usize,
    train: usize,
}

/// A job's rows.
pub(super) struct Split {
    pub(super) test: Vec<usize>,
    pub(super) train: Vec<usize>,
}

impl Params {
    pub(super) fn source(&self, base: &Path) -> TableSource {
        TableSource::parse(&self.dataset, base)
    }

    pub(super) fn is_own_table(&self) -> bool {
        matches!(self.source(Path::new("")), TableSource::Path(_))
    }

    fn reading(&self) -> Reading {
        let Self { header, decimal, dates, .. } = *self;
        Reading {
            header,
            decimal,
            dates,
            sheet: self.sheet.as_ref().map(Word::text),
            encoding: self.encoding.clone(),
        }
    }

    fn columns(&self) -> Columns {
        let texts = |words: &Option<Vec<Word>>| words.iter().flatten().map(Word::text).collect();
        Columns {
            target: self.target.clone(),
            ignore: self.ignore.clone().unwrap_or_default(),
            categorical: self.categorical.clone().unwrap_or_default(),
            numeric: self.numeric.clone().unwrap_or_default(),
            missing: texts(&self.missing),
            real: texts(&self.real),
            group: self.group.clone(),
        }
    }

    /// All that decides how the table is read.
    pub(super) fn key(&self) -> String {
        format!("{:?}", (&self.dataset, self.columns(), self.reading()))
    }

    pub(super) fn table(&self, env: &Environment) -> Result<Arc<Labelled>, TaskError> {
        env.cached(&self.key(), || {
            let source = match self.source(Path::new("")) {
                TableSource::Path(_) => TableSource::Path(env.path("dataset", &self.dataset)),
                known => known,
            };
            let labelled = Labelled::load(&source, env.data(), &self.columns(), &self.reading())
                .map_err(of_workflow)?;
            for note in labelled.table.notes().iter().filter(|_| self.is_own_table()) {
                tracing::warn!("{}: {note}", self.dataset);
            }
            Ok(labelled)
        })
    }

    pub(super) fn sizes(&self, count: usize) -> Result<Sizes, TaskError> {
        let usual = self.source(Path::new("")).paper_train_rows().unwrap_or(count * 4 / 5);
        let test = self.test.unwrap_or(count.saturating_sub(usual.max(self.train.unwrap_or(0))));
        let train = self.train.unwrap_or(count.saturating_sub(test));
        if train == 0 || test == 0 || train.saturating_add(test) > count {
            let key = if self.train.is_some() { "train" } else { "test" };
            let message = format!(
                "{} has {count} rows, which cannot give {train} to `train` and {test} to `test`",
                self.dataset
            );
            return Err(TaskError::invalid(key, message));
        }
        Ok(Sizes { test, train })
    }

    /// Draws the rows. The group in which the test rows end goes to them whole.
    pub(super) fn split(
        &self,
        labelled: &Labelled,
        rng: &mut impl Rng,
    ) -> Result<Split, TaskError> {
        let Sizes { mut test, train } = self.sizes(labelled.table.rows())?;
        let mut order = Vec::from_iter(0..labelled.table.rows());
        order.shuffle(rng);
        if let Some(groups) = &labelled.groups {
            let mut draws = HashMap::new();
            order.sort_by_cached_key(|&row| {
                *draws.entry(groups[row]).or_insert_with(|| rng.next_u64())
            });
            let last = groups[order[test - 1]];
            test += order[test..].iter().take_while(|&&row| groups[row] == last).count();
            if test == order.len() {
                return Err(TaskError::failed(
                    "the test rows take every group, and leave none to train on",
                ));
            }
        }
        let mut rest = order.split_off(test);
        rest.truncate(train);
        Ok(Split { test: order, train: rest })
    }
}
