//! What is to be run.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use ncnn_columns::setting;
use toml::Value;

use crate::error::require;
use crate::plan::{Overrides, Plan};
use crate::{Backend, DataSettings, Error, Override, SlurmSettings, Source, Tasks};

/// More jobs side by side than any machine has cores for.
const MOST_JOBS: usize = 1024;

/// Where jobs run.
#[derive(Clone, Debug)]
pub enum Executor {
    /// In this process.
    Local,
    /// As Slurm arrays, whose tasks call [`work`](crate::work).
    Slurm {
        /// What each task asks for. An experiment's own `[slurm]` table serves for the rest.
        settings: SlurmSettings,
        /// Whether to return once the jobs are submitted. The same request later collects them.
        detach: bool,
    },
}

/// Experiments, and how to run them. The same request runs only what is still missing.
#[derive(Clone, Debug)]
pub struct Request {
    /// The experiments.
    pub sources: Vec<Source>,
    /// Whether they run in the order of their `minutes`, and not as given.
    pub short_first: bool,
    /// The output folder.
    pub out: PathBuf,
    /// Where data sets are found.
    pub data: DataSettings,
    /// Whether each file's `[quick]` table applies.
    pub quick: bool,
    /// What is laid over each file.
    pub overrides: Vec<Override>,
    /// A job runs only if, for each of these keys, it has one of the values given for it.
    pub only: Vec<(String, Value)>,
    /// The jobs that these choose in the same way run again.
    pub rerun: Vec<(String, Value)>,
    /// Jobs side by side. By default small jobs take a core each, and others run alone.
    pub jobs: Option<NonZeroUsize>,
    /// Where jobs compute.
    pub backend: Backend,
    /// Where jobs run.
    pub executor: Executor,
}

impl Request {
    /// Every job of these experiments as they are written, in this process.
    pub fn new(sources: Vec<Source>, out: impl Into<PathBuf>) -> Self {
        Self {
            sources,
            short_first: false,
            out: out.into(),
            data: DataSettings::default(),
            quick: false,
            overrides: Vec::new(),
            only: Vec::new(),
            rerun: Vec::new(),
            jobs: None,
            backend: Backend::default(),
            executor: Executor::Local,
        }
    }

    /// Checks the request and each of its files, and touches no data.
    pub(super) fn plans(&self, tasks: &Tasks) -> Result<Vec<Plan>, Error> {
        require!(
            self.jobs.is_none_or(|jobs| jobs.get() <= MOST_JOBS),
            "{} may be {MOST_JOBS} at most",
            setting!("jobs")
        );
        let mut stems = HashSet::new();
        for Source { name, .. } in &self.sources {
            require!(
                stems.insert(name.to_lowercase()),
                "two files have the stem `{name}`, and so would share a folder of results; rename one"
            );
        }
        let overrides = Overrides { quick: self.quick, given: &self.overrides };
        let plans = self.sources.iter().map(|source| Plan::new(source.clone(), &overrides, tasks));
        let mut plans = plans.collect::<Result<Vec<_>, _>>()?;
        if self.short_first {
            plans.sort_by_key(|plan| plan.file.settings.minutes.map(f64::to_bits));
        }
        Ok(plans)
    }
}
