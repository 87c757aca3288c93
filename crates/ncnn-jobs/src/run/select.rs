//! Which of an experiment's jobs a request is for.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use ncnn_columns::setting;

use super::request::{Executor, Request};
use crate::error::require;
use crate::plan::{Experiment, Filter, Plan};
use crate::store::{State, Store};
use crate::task::Shared;
use crate::view::View;
use crate::{Error, SlurmSettings, execute};

/// An experiment whose `jobs` are those that a request has selected.
pub(super) struct Selected {
    pub(super) experiment: Experiment,
    pub(super) view: View,
    /// The jobs that run again.
    pub(super) again: HashSet<String>,
    /// Each reason for which selected jobs cannot run, and how many share it.
    pub(super) skipped: BTreeMap<String, usize>,
    /// About how long all of it takes, if that is known and worth saying.
    pub(super) minutes: Option<f64>,
    pub(super) slurm: SlurmSettings,
}

impl Request {
    /// Finds each plan's data, and refuses a choice of jobs that matches none.
    pub(super) fn select(
        &self,
        plans: &[Plan],
        shared: &Arc<Shared>,
    ) -> Result<Vec<Selected>, Error> {
        let all = plans.iter().map(|plan| self.select_from(plan, shared));
        let all = all.collect::<Result<Vec<_>, _>>()?;
        let has_jobs =
            all.iter().any(|it| !it.experiment.jobs.is_empty() || !it.skipped.is_empty());
        let has_reruns = self.rerun.is_empty() || all.iter().any(|it| !it.again.is_empty());
        for (matches, name) in [(has_jobs, setting!("only")), (has_reruns, setting!("rerun"))] {
            require!(matches, "no job has the values of {name}; a dry run lists the jobs");
        }
        Ok(all)
    }

    fn select_from(&self, plan: &Plan, shared: &Arc<Shared>) -> Result<Selected, Error> {
        let (mut experiment, view) = plan.resolve(shared, &self.backend)?;
        let mut chosen = HashSet::new();
        let mut again = HashSet::new();
        let mut skipped = BTreeMap::new();
        for setup in &view.setups {
            let repeats = 0..view.repeats as usize;
            for repeat in repeats.filter(|&repeat| Filter(&self.only).passes(setup, repeat)) {
                if let Some(reason) = &setup.skipped {
                    *skipped.entry(reason.clone()).or_default() += 1;
                    continue;
                }
                chosen.insert(&setup.ids[repeat]);
                if !self.rerun.is_empty() && Filter(&self.rerun).passes(setup, repeat) {
                    again.insert(setup.ids[repeat].clone());
                }
            }
        }
        experiment.jobs.retain(|job| chosen.remove(&job.id));
        let own = &plan.file.settings;
        let slurm = match &self.executor {
            Executor::Slurm { settings, .. } => settings.or(&own.slurm, self.backend.is_gpu),
            Executor::Local => own.slurm.clone(),
        };
        slurm.options()?;
        let minutes = own.minutes.filter(|&minutes| minutes >= 2.0 && plan.variant.is_none());
        Ok(Selected { experiment, view, again, skipped, minutes, slurm })
    }
}

impl Selected {
    /// The jobs that have no result and are not `taken` yet, made pending and added to those.
    pub(super) fn pending(
        &self,
        store: &Store,
        taken: &mut HashSet<String>,
    ) -> Result<Experiment, Error> {
        let mut jobs = Vec::new();
        let mut foreign = 0;
        for job in self.experiment.jobs.iter().filter(|job| taken.insert(job.id.clone())) {
            match store.state_of_work(&job.id)? {
                State::Done(record) if !self.again.contains(&job.id) => {
                    foreign += usize::from(
                        !record.provenance.iter().any(|(_, value)| value == execute::build()),
                    );
                }
                _ => {
                    store.reopen(&job.id)?;
                    jobs.push(job.clone());
                }
            }
        }
        if foreign > 0 {
            tracing::info!(
                "{}: reusing {foreign} results of another build; {} recomputes",
                self.experiment.name,
                setting!("rerun")
            );
        }
        Ok(Experiment { jobs, ..self.experiment.clone() })
    }
}
