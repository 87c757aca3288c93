//! Running jobs as Slurm arrays over a shared folder.
//!
//! A submission is a folder with the resolved jobs, beside one copy of the binary for all. Workers
//! write to the store like a local run, and the submitter only watches it.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};

use super::local::{Local, prepare};
use super::queue::{self, Array, CLUSTER, PLAN, Queue};
use super::{provenance, scheduler};
use crate::cli::DataArgs;
use crate::interrupt::{Hold, Interrupted};
use crate::plan::{Experiment, SlurmSettings};
use crate::store::{self, Store};
use crate::task::Shared;
use crate::{Cores, Progress, Runner, interrupt};

/// One-thread jobs in an array task, for each of its CPUs.
const PACKED: usize = 100;
/// The time between two calls of `squeue` doubles from the first to the second, since Slurm's
/// manual asks for few.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(30)];
/// A busy controller times out now and then.
const MOST_FAILED_CALLS: usize = 10;

#[derive(Serialize, Deserialize)]
struct Submission {
    name: String,
    user: Option<u32>,
    binary: PathBuf,
    out: PathBuf,
    data: DataArgs,
    side_by_side: Option<NonZeroUsize>,
    experiment: Experiment,
    /// Each array task's jobs, by their places in the experiment.
    packs: Vec<Vec<usize>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Slurm<'a> {
    pub(crate) runner: &'a Runner,
    pub(crate) store: &'a Store,
    pub(crate) data: &'a DataArgs,
    /// How many jobs run side by side in a task, if the user said.
    pub(crate) side_by_side: Option<NonZeroUsize>,
}

/// One command's dealings with the cluster.
struct Campaign<'a> {
    slurm: &'a Slurm<'a>,
    queue: Queue<'a>,
    binary: PathBuf,
    /// The most tasks of an array, by the options that it is submitted with.
    array_limits: HashMap<Vec<String>, usize>,
    /// The jobs that are still awaited.
    open: HashSet<String>,
    /// Why others have been given up.
    losses: Vec<String>,
}

impl<'a> Slurm<'a> {
    /// Submits the jobs that are not in `queue` yet, and unless `detach` waits for all. Those that a
    /// time limit or a lost node cut off are submitted again, for as long as each round gets
    /// somewhere. Ctrl-C cancels what was submitted; any other signal leaves it queued.
    pub(crate) fn run(
        &'a self,
        queue: Queue<'a>,
        work: &[(Experiment, SlurmSettings)],
        detach: bool,
    ) -> anyhow::Result<()> {
        let open =
            HashSet::from_iter(work.iter().flat_map(|(it, _)| &it.jobs).map(|job| job.id.clone()));
        if open.is_empty() {
            return Ok(());
        }
        let binary = self.copy_binary(&queue)?;
        let mut campaign = Campaign {
            slurm: self,
            queue,
            binary,
            array_limits: HashMap::new(),
            open,
            losses: Vec::new(),
        };
        let _hold = Hold::new();
        let outcome = if detach { campaign.detach(work) } else { campaign.follow(work) };
        if interrupt::by_ctrl_c() {
            campaign.queue.cancel_own()?;
            bail!(Interrupted);
        }
        ensure!(
            !interrupt::requested(),
            "stopped waiting; the jobs stay on the cluster, and the same command collects them"
        );
        outcome
    }

    /// The copy that this build's tasks run, in place of any that no array needs.
    fn copy_binary(&self, queue: &Queue) -> anyhow::Result<PathBuf> {
        let folder = std::path::absolute(&self.store.root)?.join(".slurm/builds");
        let checksum = provenance::build_checksum().context("cannot read the running program")?;
        let copy = folder.join(format!("ncnn-{checksum}"));
        for old in fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            if old != copy && !queue.uses(&old) {
                store::remove(&old)?;
            }
        }
        let write = || {
            let (mut own, (draft, mut file)) =
                (fs::File::open(provenance::own_binary()?)?, ncnn_report::Draft::new(&copy)?);
            file.set_permissions(own.metadata()?.permissions())?;
            std::io::copy(&mut own, &mut file)?;
            file.sync_data()?;
            drop(file);
            draft.commit()
        };
        if !copy.exists() {
            write().with_context(|| format!("cannot write {}", copy.display()))?;
        }
        Ok(copy)
    }
}

impl Campaign<'_> {
    fn detach(&mut self, work: &[(Experiment, SlurmSettings)]) -> anyhow::Result<()> {
        self.submit_open(work)?;
        let queued = self.queue.jobs();
        let waiting = self.open.iter().filter(|id| !queued.contains(id.as_str())).count();
        if waiting > 0 {
            tracing::warn!(
                "{waiting} jobs wait for room in the queue; the same command submits them"
            );
        }
        Ok(())
    }

    fn follow(&mut self, work: &[(Experiment, SlurmSettings)]) -> anyhow::Result<()> {
        let (store, total) = (self.slurm.store, self.open.len());
        let progress = Progress::standalone("jobs on the cluster", total as u64);
        let (mut pause, mut failed_calls) = (PAUSES[0], 0);
        while !self.open.is_empty() && !interrupt::requested() {
            pause = if self.submit_open(work)? { PAUSES[0] } else { PAUSES[1].min(2 * pause) };
            let (start, is_done) =
                (Instant::now(), || self.open.iter().all(|id| store.is_settled(id)));
            while start.elapsed() < pause && !interrupt::requested() && !is_done() {
                std::thread::sleep(Duration::from_millis(250));
            }
            if is_done() || interrupt::requested() {
                break;
            }
            match self.queue.poll() {
                Ok(over) => {
                    over.iter().for_each(|array| self.give_up_if_lost(array));
                    failed_calls = 0;
                }
                Err(_) if failed_calls < MOST_FAILED_CALLS => failed_calls += 1,
                Err(error) => return Err(error),
            }
            self.open.retain(|id| !store.is_settled(id));
            progress.set((total - self.open.len()) as u64);
        }
        self.queue.look()?;
        ensure!(self.losses.is_empty(), "{}", self.losses.join("\n"));
        Ok(())
    }

    /// The jobs that an array has left stay open, and so are submitted again, unless somebody has
    /// cancelled it or it got nowhere.
    fn give_up_if_lost(&mut self, array: &Array) {
        if array.was_cancelled || array.is_own && !array.has_advanced(self.slurm.store) {
            let count = array.open.iter().filter(|id| self.open.remove(*id)).count();
            self.losses.extend((count > 0).then(|| match array.was_cancelled {
                true => format!("{count} jobs were cancelled on the cluster; the same command resumes"),
                false => format!(
                    "{count} jobs ended on the cluster with no progress\n  help: see the logs in {}; they may need more time or memory",
                    array.folder.display()
                ),
            }));
        }
    }

    /// Submits the open jobs that no array holds, as far as there is room, and says whether it did.
    fn submit_open(&mut self, work: &[(Experiment, SlurmSettings)]) -> anyhow::Result<bool> {
        let before = self.queue.arrays.len();
        for (experiment, settings) in work.iter().take_while(|_| !interrupt::requested()) {
            let queued = self.queue.jobs();
            let jobs = experiment
                .jobs
                .iter()
                .filter(|it| self.open.contains(&it.id) && !queued.contains(&*it.id));
            let jobs = Vec::from_iter(jobs.cloned());
            let room = settings
                .max_queued
                .map_or(usize::MAX, |most| most.get().saturating_sub(self.queue.live_tasks()));
            if !jobs.is_empty() && room > 0 {
                self.submit(Experiment { jobs, ..experiment.clone() }, settings, room)?;
            }
        }
        Ok(self.queue.arrays.len() > before)
    }

    /// Submits one array of at most `room` tasks. Jobs that need more are left for later.
    fn submit(
        &mut self,
        mut experiment: Experiment,
        settings: &SlurmSettings,
        room: usize,
    ) -> anyhow::Result<()> {
        let (Slurm { runner, store, data, side_by_side }, options) =
            (*self.slurm, settings.options()?);
        let prepared = prepare(&experiment, runner)?;
        let (small, large): (Vec<_>, Vec<_>) = std::mem::take(&mut experiment.jobs)
            .into_iter()
            .partition(|job| prepared[job.setup].1.cores != Cores::All);
        let size = PACKED * settings.cpus.unwrap_or(1).max(1) as usize;
        let wanted = Vec::from_iter(small.chunks(size).chain(large.chunks(1)).take(room));
        if !self.array_limits.contains_key(&options) {
            self.array_limits.insert(options.clone(), scheduler::array_limit(&options)?);
        }
        let mut packs = vec![Vec::new(); wanted.len().min(self.array_limits[&options])];
        for (pack, jobs) in (0..packs.len()).cycle().zip(wanted) {
            packs[pack].extend(experiment.jobs.len()..experiment.jobs.len() + jobs.len());
            experiment.jobs.extend_from_slice(jobs);
        }

        let out = std::path::absolute(&store.root)?;
        let name =
            format!("ncnn-{}", &store::checksum(format!("{out:?} {:?}", SystemTime::now()))[..12]);
        let folder = out.join(".slurm").join(&name);
        let (plan, tasks, jobs, title) =
            (folder.join(PLAN), packs.len(), experiment.jobs.len(), experiment.name.clone());
        let submission = Submission {
            name: name.clone(),
            user: scheduler::own_user(),
            binary: self.binary.clone(),
            out,
            data: DataArgs { offline: true, ..data.clone() },
            side_by_side,
            experiment,
            packs,
        };
        let cannot_write = || format!("cannot write to {}", folder.display());
        ncnn_report::write_atomic(&plan, &serde_json::to_vec(&submission)?)
            .with_context(cannot_write)?;
        let submitted = scheduler::submit(&name, tasks, &options, &folder, [&self.binary, &plan]);
        if let Some(cluster) = submitted.as_ref().ok().and_then(|it| it.cluster.as_ref()) {
            fs::write(folder.join(CLUSTER), cluster).with_context(cannot_write)?;
        }
        // Ctrl-C may end `sbatch` after Slurm has taken the array, which must then be cancelled too.
        if submitted.is_ok() || interrupt::requested() {
            self.queue.arrays.push(Array::read(folder.clone(), true).with_context(cannot_write)?);
        } else {
            queue::close(&folder)?;
        }
        let id = submitted?.id;
        tracing::info!("{title}: submitted {jobs} jobs as the {tasks} tasks of array {id}");
        Ok(())
    }
}

/// Runs one task of an array. Jobs that an earlier attempt settled are passed over.
pub(crate) fn work(runner: &Runner, plan: &Path, task: usize) -> anyhow::Result<()> {
    let bytes = fs::read(plan).with_context(|| format!("cannot read {}", plan.display()))?;
    let Submission { out, data, side_by_side, mut experiment, packs, .. } =
        serde_json::from_slice(&bytes)?;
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
        side_by_side,
        gpu: experiment.backend.probe()?,
    };
    rayon::ThreadPoolBuilder::new()
        .num_threads(cpus.unwrap_or(0))
        .build()?
        .install(|| local.run(&experiment))?;
    ensure!(!interrupt::requested(), Interrupted);
    Ok(())
}
