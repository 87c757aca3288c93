//! Running jobs as Slurm arrays over a shared folder.
//!
//! A submission is a folder with a copy of the binary and of the resolved jobs. Workers write to
//! the store like a local run, and the submitter only watches it.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};

use super::local::{Local, prepare};
use super::scheduler;
use crate::cli::DataArgs;
use crate::interrupt::Interrupted;
use crate::plan::{Experiment, Job, SlurmSettings};
use crate::store::{self, Store};
use crate::task::Shared;
use crate::{Cores, Progress, Runner, interrupt};

/// One-thread jobs in an array task, for each of its CPUs.
const PACKED: usize = 100;
const PLAN: &str = "plan.json";
const BINARY: &str = "ncnn";
/// Marks a submission that Slurm has finished with.
const CLOSED: &str = "closed";

#[derive(Serialize, Deserialize)]
struct Submission {
    name: String,
    out: PathBuf,
    data: DataArgs,
    experiment: Experiment,
    /// Each array task's jobs, by their places in the experiment.
    packs: Vec<Vec<usize>>,
}

/// What every release's submissions have, whatever else changes.
#[derive(Deserialize)]
struct Queued {
    name: String,
    experiment: QueuedJobs,
    #[serde(skip)]
    folder: PathBuf,
}

#[derive(Deserialize)]
struct QueuedJobs {
    jobs: Vec<Job>,
}

pub(crate) struct Slurm<'a> {
    pub(crate) runner: &'a Runner,
    pub(crate) store: &'a Store,
    pub(crate) data: &'a DataArgs,
}

/// The folder's submissions that Slurm is still working on. Others are closed on the way.
fn live(store: &Store) -> anyhow::Result<Vec<Queued>> {
    let mut live = Vec::new();
    for entry in fs::read_dir(store.root.join(".slurm")).into_iter().flatten() {
        let folder = entry?.path();
        let plan =
            if folder.join(CLOSED).exists() { None } else { fs::read(folder.join(PLAN)).ok() };
        let Some(queued) = plan.and_then(|plan| serde_json::from_slice::<Queued>(&plan).ok())
        else {
            continue;
        };
        if scheduler::is_live(&scheduler::states(&queued.name)?) {
            live.push(Queued { folder, ..queued });
        } else {
            store::remove(&folder.join(BINARY))?;
            fs::write(folder.join(CLOSED), "")
                .with_context(|| format!("cannot write to {}", folder.display()))?;
        }
    }
    Ok(live)
}

/// The jobs that are queued or running on the cluster.
pub(crate) fn queued(store: &Store) -> anyhow::Result<HashSet<String>> {
    Ok(live(store)?
        .into_iter()
        .flat_map(|queued| queued.experiment.jobs)
        .map(|job| job.id)
        .collect())
}

impl Slurm<'_> {
    /// Submits the experiment's jobs as one array, and gives its name.
    pub(crate) fn submit(
        &self,
        experiment: Experiment,
        settings: &SlurmSettings,
    ) -> anyhow::Result<String> {
        let prepared = prepare(&experiment, self.runner)?;
        let (small, large): (Vec<usize>, Vec<usize>) = (0..experiment.jobs.len())
            .partition(|&at| prepared[experiment.jobs[at].setup].1.cores != Cores::All);
        let size = PACKED * settings.cpus.unwrap_or(1).max(1) as usize;
        let wanted: Vec<&[usize]> = small.chunks(size).chain(large.chunks(1)).collect();
        let mut packs = vec![Vec::new(); wanted.len().min(scheduler::array_limit()?)];
        for (pack, jobs) in (0..packs.len()).cycle().zip(wanted) {
            packs[pack].extend(jobs);
        }

        let out = std::path::absolute(&self.store.root)?;
        let name =
            format!("ncnn-{}", &store::checksum(format!("{out:?} {:?}", SystemTime::now()))[..12]);
        let folder = out.join(".slurm").join(&name);
        let (binary, plan, tasks, jobs) =
            (folder.join(BINARY), folder.join(PLAN), packs.len(), experiment.jobs.len());
        let data = DataArgs { offline: true, ..self.data.clone() };
        let title = experiment.name.clone();
        let bytes =
            serde_json::to_vec(&Submission { name: name.clone(), out, data, experiment, packs })?;
        ncnn_report::write_atomic(&plan, &bytes)
            .and_then(|()| fs::copy(std::env::current_exe()?, &binary))
            .with_context(|| format!("cannot write to {}", folder.display()))?;
        let id = scheduler::submit(&name, tasks, settings, &folder, [&binary, &plan])?;
        tracing::info!("{title}: submitted {jobs} jobs as the {tasks} tasks of array {id}");
        Ok(name)
    }

    /// Waits for the jobs. Those that a time limit or a lost node cut off are submitted again, for
    /// as long as each round gets somewhere. An interruption cancels the arrays in `own`.
    pub(crate) fn follow(
        &self,
        experiments: &[(Experiment, SlurmSettings)],
        mut own: Vec<String>,
    ) -> anyhow::Result<()> {
        let all = || experiments.iter().flat_map(|(experiment, _)| &experiment.jobs);
        let progress = Progress::standalone("jobs on the cluster", all().count() as u64);
        let mut open: HashSet<&str> = all().map(|job| job.id.as_str()).collect();
        loop {
            let before = self.advance(&open);
            let waited = self.wait(&mut open, &progress, all().count());
            if interrupt::requested() {
                own.iter().try_for_each(|name| scheduler::cancel(name))?;
                bail!(Interrupted);
            }
            let folders = waited?;
            if open.is_empty() {
                return Ok(());
            }
            let cancelled = own.iter().any(|name| {
                scheduler::states(name)
                    .is_ok_and(|states| states.iter().any(|state| state == "CANCELLED"))
            });
            ensure!(
                !cancelled,
                "{} jobs were cancelled on the cluster; the same command resumes",
                open.len()
            );
            ensure!(
                self.advance(&open) != before,
                "{} jobs ended on the cluster with no progress\n  help: see the logs in {}; they may need more time or memory",
                open.len(),
                folders.last().unwrap_or(&self.store.root.join(".slurm")).display()
            );
            for (experiment, settings) in experiments {
                let mut rest = experiment.clone();
                rest.jobs.retain(|job| open.contains(job.id.as_str()));
                if !rest.jobs.is_empty() {
                    own.push(self.submit(rest, settings)?);
                }
            }
        }
    }

    /// What changes when open jobs get somewhere: their number, or the time of a checkpoint.
    fn advance(&self, open: &HashSet<&str>) -> (usize, Option<SystemTime>) {
        let saved = open.iter().filter_map(|id| {
            self.store.dir(id).join(store::CHECKPOINT).metadata().ok()?.modified().ok()
        });
        (open.len(), saved.max())
    }

    /// Waits until no array holds an open job, and gives the folders of those that did.
    fn wait(
        &self,
        open: &mut HashSet<&str>,
        progress: &Progress,
        total: usize,
    ) -> anyhow::Result<Vec<PathBuf>> {
        let (mut folders, mut failures) = (Vec::new(), 0);
        for round in 1_u32.. {
            match live(self.store) {
                Ok(mut arrays) => {
                    open.retain(|id| !self.store.is_settled(id));
                    progress.set((total - open.len()) as u64);
                    arrays.retain(|array| {
                        array.experiment.jobs.iter().any(|job| open.contains(job.id.as_str()))
                    });
                    if arrays.is_empty() {
                        break;
                    }
                    (folders, failures) =
                        (arrays.into_iter().map(|array| array.folder).collect(), 0);
                }
                // A busy controller times out now and then.
                Err(_) if failures < 10 => failures += 1,
                Err(error) => return Err(error),
            }
            // From every half second to every half minute, as Slurm's manual asks for few calls.
            for _ in 0..(5 + round / 2).min(300) {
                if interrupt::requested() {
                    return Ok(folders);
                }
                std::thread::sleep(Duration::from_millis(100));
            }
        }
        Ok(folders)
    }
}

/// Runs one task of an array. Jobs that an earlier attempt settled are passed over.
pub(crate) fn work(runner: &Runner, plan: &Path, task: usize) -> anyhow::Result<()> {
    interrupt::install();
    let bytes = fs::read(plan).with_context(|| format!("cannot read {}", plan.display()))?;
    let Submission { out, data, mut experiment, packs, .. } = serde_json::from_slice(&bytes)?;
    let store = Store { root: out };
    let jobs = packs
        .get(task)
        .context("the array has no such task")?
        .iter()
        .map(|&at| experiment.jobs[at].clone());
    experiment.jobs = jobs.filter(|job| !store.is_settled(&job.id)).collect();
    // A node may have more CPUs than the task was given, with nothing to hold it to them.
    let cpus = std::env::var("SLURM_CPUS_ON_NODE").ok().and_then(|count| count.parse().ok());
    let local = Local {
        runner,
        store: &store,
        shared: &Shared::new(data.folder()),
        side_by_side: None,
        gpu: experiment.backend.probe()?,
    };
    rayon::ThreadPoolBuilder::new()
        .num_threads(cpus.unwrap_or(0))
        .build()?
        .install(|| local.run(&experiment))?;
    ensure!(!interrupt::requested(), Interrupted);
    Ok(())
}
