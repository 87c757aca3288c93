//! Running the selected jobs, and writing the report as they end.

use std::collections::HashSet;

use ncnn_columns::setting;
use ncnn_report::Section;

use super::conclusion::Conclusion;
use super::request::{Executor, Request};
use super::select::Selected;
use crate::error::require;
use crate::execute::{Assignment, Local, Queue, Slurm};
use crate::store::Store;
use crate::task::Shared;
use crate::{Error, Host, view};

/// Writes an experiment's folder, and tells the caller.
type Show<'a> = dyn FnMut(&Selected) -> Result<(), Error> + 'a;

impl Request {
    /// Runs the jobs that have no result, and writes the report. `on_experiment` hears of each
    /// experiment's tables and verdicts when they are written.
    pub fn run(
        &self,
        host: &Host,
        on_experiment: &mut dyn FnMut(&Section),
    ) -> Result<Conclusion, Error> {
        let plans = self.plans(&host.tasks)?;
        let gpu = match self.executor {
            Executor::Local => host.probe(&self.backend.name)?,
            Executor::Slurm { .. } => None,
        };
        let store = &Store { root: self.out.clone() };
        let _lock = store.lock()?;
        let shared = &Shared::new(self.data.folder());
        let mut all = self.select(&plans, shared)?;

        let files = plans.iter().filter_map(|plan| plan.source.path.clone());
        let ledger = &mut view::ledger(store, files.chain(shared.inputs()).collect())?;
        all.iter().try_for_each(|selected| selected.view.check_files(ledger))?;
        all.iter_mut().try_for_each(|selected| selected.view.save(store))?;
        let show = &mut |selected: &Selected| {
            on_experiment(&selected.view.section(store, ledger, true)?);
            Ok(())
        };
        let side_by_side = self.jobs;
        let ran = match self.executor {
            Executor::Local => {
                run_here(&all, Local { host, store, shared, side_by_side, gpu }, show)
            }
            Executor::Slurm { detach, .. } => run_on_cluster(
                &all,
                Slurm { host, store, data: &self.data, side_by_side },
                detach,
                show,
            ),
        };
        let indexed = view::write_index(store, ledger, false);
        ran.and(indexed)?;
        Conclusion::of(&all, store)
    }
}

fn run_here(all: &[Selected], local: Local, show: &mut Show) -> Result<(), Error> {
    // A machine with no Slurm cannot tell, and may still use the folder.
    let queue = Queue::open(local.store).ok();
    let queued = queue.as_ref().map(Queue::jobs).unwrap_or_default();
    let on_cluster =
        all.iter().flat_map(|it| &it.experiment.jobs).any(|job| queued.contains(&*job.id));
    require!(
        !on_cluster,
        "some of these jobs are queued on Slurm\n  help: give {} to wait for them",
        setting!("executor = \"slurm\"")
    );
    let mut taken = HashSet::new();
    for selected in all {
        let pending = selected.pending(local.store, &mut taken)?;
        if !pending.jobs.is_empty() {
            let time = selected.minutes.map_or_else(String::new, |minutes| {
                format!("; all of it takes about {minutes} minutes on 2 cores")
            });
            tracing::info!(
                "{}: {} of {} jobs to run{time}",
                pending.name,
                pending.jobs.len(),
                selected.experiment.jobs.len()
            );
            local.run(&pending)?;
            local.shared.forget();
        }
        show(selected)?;
        local.host.require_going_on()?;
    }
    Ok(())
}

fn run_on_cluster(
    all: &[Selected],
    slurm: Slurm,
    detach: bool,
    show: &mut Show,
) -> Result<(), Error> {
    let queue = Queue::open(slurm.store)?;
    let mut taken = HashSet::new();
    let assignment = |selected: &Selected| {
        let experiment = selected.pending(slurm.store, &mut taken)?;
        Ok(Assignment { experiment, settings: selected.slurm.clone() })
    };
    let work = all.iter().map(assignment).collect::<Result<Vec<_>, Error>>()?;
    slurm.run(queue, &work, detach)?;
    all.iter().try_for_each(show)
}
