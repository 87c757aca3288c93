//! What a report is made from: experiments, their jobs, and the jobs' bulky outputs.

use std::collections::BTreeMap;
use std::io;

use serde::{Deserialize, Serialize};

use crate::{Declarations, Selection, Value};

/// One view of the stored jobs: an experiment file, as it was run.
#[derive(Debug, Clone, Default)]
pub struct Experiment {
    /// The experiment's name in the scorecard.
    pub name: String,
    /// Where its files go, relative to the output folder. Each variant needs its own.
    pub folder: String,
    /// How the run differs from the file, such as `quick`, or a setting that was changed. A variant gets no verdicts.
    pub variant: Option<String>,
    /// The tables, charts and claims of the file.
    pub declarations: Declarations,
    /// The curves that its jobs may have, each with the name of its horizontal axis.
    pub curves: BTreeMap<String, String>,
    /// Every job of the file, finished or not, in the order in which tables list them.
    pub jobs: Vec<Job>,
}

/// One repeat of one combination of parameters. Jobs with equal `columns` are repeats of each other.
#[derive(Debug, Clone, Default)]
pub struct Job {
    /// The name by which [`Artifacts`] knows the job.
    pub id: String,
    /// `dataset`, `method` (the label), `backend` and the other axes. An axis that does not apply is left out.
    pub columns: Vec<(String, Value)>,
    /// Every resolved parameter by its dotted key, such as `method.name`. Declarations may use them like columns.
    pub parameters: Vec<(String, Value)>,
    /// Which repeat this is, from 0.
    pub repeat: usize,
    /// Whether it has results.
    pub status: Status,
    /// Its figures.
    pub metrics: Vec<(String, f64)>,
    /// Text that a reader of the figures needs, such as why a solver stopped. Shown under each table.
    pub notes: Vec<(String, String)>,
    /// Where the figures come from: data checksum, version, machine.
    pub provenance: Vec<(String, String)>,
}

/// How far a job got.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Status {
    /// It finished.
    Done,
    /// It ended with this error.
    Failed(String),
    /// It could not start, for this reason.
    Skipped(String),
    /// It has not been run yet.
    #[default]
    Pending,
}

/// A figure that was recorded as a job went on, such as the error after each neuron.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    /// Positions, in rising order.
    pub x: Vec<f64>,
    /// The figure at each position.
    pub y: Vec<f64>,
}

/// A few true images and their reconstructions: row-major, one after another, black at 0 and white at 1.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Samples {
    /// Rows of one image.
    pub height: usize,
    /// Columns of one image.
    pub width: usize,
    /// The true images.
    pub truth: Vec<f32>,
    /// Their reconstructions.
    pub recovered: Vec<f32>,
}

/// Loads a finished job's bulky outputs, which are asked for only when a declaration needs them.
pub trait Artifacts {
    /// The job's curves by name.
    fn curves(&self, job: &Job) -> io::Result<BTreeMap<String, Curve>>;
    /// The job's sample images, if it has any.
    fn samples(&self, job: &Job) -> io::Result<Option<Samples>>;
}

impl Curve {
    /// A curve at the positions 1, 2, 3 and so on.
    pub fn counted(y: Vec<f64>) -> Self {
        Self { x: (1..=y.len()).map(|step| step as f64).collect(), y }
    }

    /// The figure at exactly this position. A curve that ended earlier has none.
    pub(crate) fn at(&self, x: f64) -> Option<f64> {
        let index = self.x.binary_search_by(|position| position.total_cmp(&x)).ok()?;
        self.y.get(index).copied()
    }
}

impl Experiment {
    /// Its name, with the variant's if it is one.
    pub(crate) fn label(&self) -> String {
        self.labelled(&self.name)
    }

    /// Adds the variant's name to a title, so that no table or picture of it passes as the plain run's.
    pub(crate) fn labelled(&self, title: &str) -> String {
        match &self.variant {
            Some(variant) => format!("{title} ({variant})"),
            None => title.to_owned(),
        }
    }
}

impl Job {
    /// The value of a column, or else of a parameter.
    pub(crate) fn get(&self, key: &str) -> Option<&Value> {
        lookup(&self.columns, key).or_else(|| lookup(&self.parameters, key))
    }

    pub(crate) fn is_in(&self, selection: &Selection) -> bool {
        selection
            .0
            .iter()
            .all(|(key, wanted)| self.get(key).is_some_and(|value| wanted.contains(value)))
    }
}

impl Status {
    /// Why the job has no results, if it has none.
    pub(crate) fn excuse(&self) -> Option<String> {
        match self {
            Self::Done => None,
            Self::Failed(reason) => Some(format!("failed: {reason}")),
            Self::Skipped(reason) => Some(format!("skipped: {reason}")),
            Self::Pending => Some("not started".to_owned()),
        }
    }
}

pub(crate) fn lookup<'a, T>(pairs: &'a [(String, T)], key: &str) -> Option<&'a T> {
    pairs.iter().find(|(name, _)| name == key).map(|(_, value)| value)
}
