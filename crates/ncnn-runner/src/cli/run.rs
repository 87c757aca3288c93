//! `ncnn run` and `ncnn reproduce`.

use std::collections::{BTreeMap, HashSet};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{bail, ensure};
use toml::Value;

use super::DataArgs;
use crate::backend::BackendChoice;
use crate::execute::local::Local;
use crate::execute::queue::Queue;
use crate::execute::slurm::Slurm;
use crate::interrupt::Interrupted;
use crate::keys::parse_set;
use crate::output::Ledger;
use crate::plan::{Experiment, Filter, Overrides, Plan, SlurmSettings, Source};
use crate::progress::print;
use crate::store::{State, Store};
use crate::task::Shared;
use crate::view::{self, View};
use crate::{Runner, execute, interrupt};

/// More jobs side by side than any machine has cores for.
const MOST_JOBS: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Executor {
    Local,
    Slurm,
}

#[derive(clap::Args)]
pub(super) struct RunArgs {
    /// The output folder
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,
    #[command(flatten)]
    data: DataArgs,
    /// Override a key, such as method.epochs=2 or 'matrix.measurements=[50, 100]'
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_set)]
    set: Vec<(String, Value)>,
    /// Run only the jobs that have this value
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_set)]
    only: Vec<(String, Value)>,
    /// Run the jobs that have this value again
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_set)]
    rerun: Vec<(String, Value)>,
    /// Apply each file's `quick` table
    #[arg(long)]
    quick: bool,
    /// List the jobs, and run and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Fail if a job is skipped for want of data
    #[arg(long)]
    strict: bool,
    /// Jobs side by side [default: one a core if they are small, else one]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Where tensors are computed
    #[arg(long, value_enum, default_value_t)]
    backend: BackendChoice,
    /// Where jobs run
    #[arg(long, value_enum, default_value = "local")]
    executor: Executor,
    /// Return after submitting to Slurm; the same command later collects the results
    #[arg(long)]
    detach: bool,
    #[command(flatten)]
    slurm: SlurmSettings,
}

/// An experiment whose `jobs` are those that this command has selected.
struct Selected {
    experiment: Experiment,
    view: View,
    /// The jobs that `--rerun` names.
    again: HashSet<String>,
    /// Each reason for which selected jobs cannot run, and how many share it.
    skipped: BTreeMap<String, usize>,
    minutes: Option<f64>,
    slurm: SlurmSettings,
}

impl RunArgs {
    /// With `short_first`, the experiments are put in the order of their `minutes`.
    pub(super) fn run(
        &self,
        sources: Vec<Source>,
        short_first: bool,
        runner: &Runner,
    ) -> anyhow::Result<()> {
        ensure!(
            !self.detach || self.executor == Executor::Slurm,
            "`--detach` needs `--executor slurm`"
        );
        ensure!(
            self.slurm == SlurmSettings::default() || self.executor == Executor::Slurm,
            "the options for Slurm need `--executor slurm`"
        );
        ensure!(
            self.jobs.is_none_or(|jobs| jobs.get() <= MOST_JOBS),
            "`--jobs` may be {MOST_JOBS} at most"
        );
        let mut stems = HashSet::new();
        if let Some(twin) = sources.iter().find(|source| !stems.insert(source.name.to_lowercase()))
        {
            bail!(
                "two files have the stem `{}`, and so would share a folder of results; rename one",
                twin.name
            );
        }
        let overrides = Overrides::new(self.quick, &self.set)?;
        let mut plans = sources
            .into_iter()
            .map(|source| Plan::new(source, &overrides, runner))
            .collect::<anyhow::Result<Vec<_>>>()?;
        if short_first {
            plans.sort_by_key(|plan| plan.file.settings.minutes.map(f64::to_bits));
        }
        let here = self.executor == Executor::Local && !self.dry_run;
        let gpu = if here { self.backend.probe()? } else { None };
        let store = Store { root: self.out.clone() };
        let _lock = if self.dry_run { None } else { Some(store.lock()?) };
        let shared = Shared::new(
            DataArgs { offline: self.data.offline || self.dry_run, ..self.data.clone() }.folder(),
        );
        let mut all = plans
            .iter()
            .map(|plan| self.select(plan, &shared))
            .collect::<anyhow::Result<Vec<_>>>()?;
        ensure!(
            all.iter().any(|it| !it.experiment.jobs.is_empty() || !it.skipped.is_empty()),
            "no job has the values of `--only`; `--dry-run` lists the jobs"
        );
        ensure!(
            self.rerun.is_empty() || all.iter().any(|it| !it.again.is_empty()),
            "no job has the values of `--rerun`; `--dry-run` lists the jobs"
        );
        if self.dry_run {
            return list(&all, &store);
        }

        let files = plans.iter().filter_map(|plan| plan.source.path.clone());
        let ledger = &mut view::ledger(&store, files.chain(shared.inputs()).collect())?;
        all.iter().try_for_each(|selected| selected.view.check_files(ledger))?;
        all.iter_mut().try_for_each(|selected| selected.view.save(&store))?;
        let side_by_side = self.jobs;
        let ran = match self.executor {
            Executor::Local => self.run_here(
                &all,
                Local { runner, store: &store, shared: &shared, side_by_side, gpu },
                ledger,
            ),
            Executor::Slurm => self.run_on_cluster(
                &all,
                Slurm { runner, store: &store, data: &self.data, side_by_side },
                ledger,
            ),
        };
        let indexed = view::write_index(&store, ledger, false);
        ran.and(indexed)?;
        print(format_args!("The report is {}", store.root.join("index.html").display()));
        self.conclude(&all, &store)
    }

    fn select(&self, plan: &Plan, shared: &std::sync::Arc<Shared>) -> anyhow::Result<Selected> {
        let (mut experiment, view) = plan.resolve(shared, self.backend)?;
        let (mut chosen, mut again, mut skipped) =
            (HashSet::new(), HashSet::new(), BTreeMap::new());
        for setup in &view.setups {
            for repeat in (0..view.repeats as usize)
                .filter(|&repeat| Filter(&self.only).passes(setup, repeat))
            {
                if let Some(reason) = &setup.skipped {
                    *skipped.entry(reason.clone()).or_default() += 1;
                } else {
                    chosen.insert(&setup.ids[repeat]);
                    again.extend(
                        (!self.rerun.is_empty() && Filter(&self.rerun).passes(setup, repeat))
                            .then(|| setup.ids[repeat].clone()),
                    );
                }
            }
        }
        experiment.jobs.retain(|job| chosen.remove(&job.id));
        let slurm = self.slurm.or(&plan.file.settings.slurm, self.backend.is_gpu());
        slurm.options()?;
        let minutes =
            plan.file.settings.minutes.filter(|&minutes| minutes >= 2.0 && plan.variant.is_none());
        Ok(Selected { experiment, view, again, skipped, minutes, slurm })
    }

    fn run_here(&self, all: &[Selected], local: Local, ledger: &mut Ledger) -> anyhow::Result<()> {
        // A machine with no Slurm cannot tell, and may still use the folder.
        let queue = Queue::open(local.store).ok();
        let queued = queue.as_ref().map(Queue::jobs).unwrap_or_default();
        let on_cluster =
            all.iter().flat_map(|it| &it.experiment.jobs).any(|job| queued.contains(&*job.id));
        ensure!(
            !on_cluster,
            "some of these jobs are queued on Slurm\n  help: add `--executor slurm` to wait for them"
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
            selected.show(local.store, ledger)?;
            ensure!(!interrupt::requested(), Interrupted);
        }
        Ok(())
    }

    fn run_on_cluster(
        &self,
        all: &[Selected],
        slurm: Slurm,
        ledger: &mut Ledger,
    ) -> anyhow::Result<()> {
        let (queue, mut taken) = (Queue::open(slurm.store)?, HashSet::new());
        let pending = |it: &Selected| Ok((it.pending(slurm.store, &mut taken)?, it.slurm.clone()));
        let work = all.iter().map(pending).collect::<anyhow::Result<Vec<_>>>()?;
        slurm.run(queue, &work, self.detach)?;
        all.iter().try_for_each(|selected| selected.show(slurm.store, ledger))
    }

    /// Lists what did not run, and fails if it should have.
    fn conclude(&self, all: &[Selected], store: &Store) -> anyhow::Result<()> {
        let (mut failed, mut pending, mut skipped) = (0, 0, BTreeMap::<_, Vec<_>>::new());
        for Selected { experiment, skipped: reasons, .. } in all {
            reasons.iter().for_each(|(reason, count)| {
                skipped.entry(reason).or_default().push(format!("{count} of {}", experiment.name))
            });
            for job in &experiment.jobs {
                match store.state(&job.id)? {
                    State::Done(_) => {}
                    State::Pending => pending += 1,
                    State::Failed(cause) => {
                        failed += 1;
                        if failed <= 20 {
                            print(format_args!("Failed: {}: {cause}", job.title));
                        }
                    }
                }
            }
        }
        for (reason, jobs) in &skipped {
            print(format_args!("Skipped jobs ({}): {reason}", jobs.join(", ")));
        }
        if pending > 0 {
            ensure!(self.detach, "{pending} jobs have no result; the same command runs them");
            print(format_args!(
                "{pending} jobs are on the cluster; the same command collects them"
            ));
        }
        ensure!(failed == 0, "{failed} jobs failed; the same command tries them again");
        ensure!(
            !self.strict || skipped.is_empty(),
            "jobs were skipped, and `--strict` forbids that"
        );
        Ok(())
    }
}

impl Selected {
    /// The jobs that have no result and are not `taken` yet, made pending and added to those.
    fn pending(&self, store: &Store, taken: &mut HashSet<String>) -> anyhow::Result<Experiment> {
        let (mut jobs, mut foreign) = (Vec::new(), 0);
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
                "{}: reusing {foreign} results of another build; `--rerun KEY=VALUE` recomputes",
                self.experiment.name
            );
        }
        Ok(Experiment { jobs, ..self.experiment.clone() })
    }

    fn show(&self, store: &Store, ledger: &mut Ledger) -> anyhow::Result<()> {
        let summary = self.view.section(store, ledger, true)?.terminal();
        if !summary.is_empty() {
            print(summary);
        }
        Ok(())
    }
}

fn list(all: &[Selected], store: &Store) -> anyhow::Result<()> {
    for Selected { experiment, again, skipped, .. } in all {
        for job in &experiment.jobs {
            let done =
                matches!(store.state_of_work(&job.id)?, State::Done(_)) && !again.contains(&job.id);
            print(format_args!(
                "{} {} {}",
                job.id,
                if done { "done   " } else { "pending" },
                job.title
            ));
        }
        for (reason, count) in skipped {
            print(format_args!("{}: {count} jobs wait for their data: {reason}", experiment.name));
        }
        print(format_args!(
            "{}: {} jobs",
            experiment.name,
            experiment.jobs.len() + skipped.values().sum::<usize>()
        ));
    }
    Ok(())
}
