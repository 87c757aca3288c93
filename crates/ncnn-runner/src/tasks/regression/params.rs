//! A regression job's parameters, and the table and the rows that they choose.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use convex_inc::Method;
use ncnn_columns::Typing;
use ncnn_datasets::TableSource;
use rand::Rng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::tables::{Dates, Decimal, Edition, Labelled, Reading};
use crate::{Environment, TaskError};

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

    fn typing(&self) -> Typing {
        let texts = |words: &Option<Vec<Word>>| words.iter().flatten().map(Word::text).collect();
        Typing {
            target: self.target.clone(),
            ignore: self.ignore.clone().unwrap_or_default(),
            categorical: self.categorical.iter().flatten().chain(&self.group).cloned().collect(),
            numeric: self.numeric.clone().unwrap_or_default(),
            missing: texts(&self.missing),
            real: texts(&self.real),
            conventions: self.reading().conventions(),
        }
    }

    /// All that decides how the table is read.
    pub(super) fn key(&self) -> String {
        format!("{:?}", (&self.dataset, &self.group, self.typing(), self.reading()))
    }

    pub(super) fn table(&self, env: &Environment) -> Result<Arc<Labelled>, TaskError> {
        let refusal = |error: anyhow::Error| {
            let message = format!("{error:#}");
            let help =
                "in an experiment file, an option is a parameter of that name: `missing = [-999]`";
            match message.contains("`--") {
                true => TaskError::failed(message).with_help(help),
                false => TaskError::failed(message),
            }
        };
        env.cached(&self.key(), || {
            let table = match self.source(Path::new("")) {
                TableSource::Path(_) => {
                    let (path, reading) = (env.path("dataset", &self.dataset), self.reading());
                    let reader = reading.open(&path, Edition::Current).map_err(refusal)?;
                    reading
                        .require_use(&[&reader])
                        .and_then(|()| reader.read_all(&path, &self.typing()))
                        .map_err(refusal)?
                }
                known => known.load(env.data(), &self.typing())?,
            };
            let labelled = Labelled::new(
                table,
                self.target.as_deref().unwrap_or("last"),
                self.group.as_deref(),
            );
            let labelled =
                labelled.map_err(|error| refusal(error.context(self.dataset.clone())))?;
            for note in labelled.table.notes().iter().filter(|_| self.is_own_table()) {
                tracing::warn!("{}: {note}", self.dataset);
            }
            Ok(labelled)
        })
    }

    /// How many of `count` rows are for testing and for training.
    pub(super) fn sizes(&self, count: usize) -> Result<(usize, usize), TaskError> {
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
        Ok((test, train))
    }

    /// The test rows and the training rows. The group in which the test rows end goes to them whole.
    pub(super) fn split(
        &self,
        labelled: &Labelled,
        rng: &mut impl Rng,
    ) -> Result<[Vec<usize>; 2], TaskError> {
        let (mut test, train) = self.sizes(labelled.table.rows())?;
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
        Ok([order, rest])
    }
}
