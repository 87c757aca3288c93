//! Running jobs as Slurm arrays over a shared folder.
//!
//! A submission is a folder with the resolved jobs, beside one copy of the binary for all. Workers
//! write to the store like a local run, and the submitter only watches it.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant, SystemTime};

use super::local::prepare;
use super::queue::{self, Array, CLUSTER, PLAN, Queue};
use super::submission::Submission;
use super::{provenance, scheduler};
use crate::error::require;
use crate::plan::{Experiment, SlurmSettings};
use crate::store::{self, Store};
use crate::{Cores, DataSettings, Error, Host};

/// One-thread jobs in an array task, for each of its CPUs.
const PACKED: usize = 100;
/// The time between two calls of `squeue` doubles from the first to the second, since Slurm's
/// manual asks for few.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(30)];
/// A busy controller times out now and then.
const MOST_FAILED_CALLS: usize = 10;

/// Jobs to run, and what their tasks ask for.
pub(crate) struct Assignment {
    pub(crate) experiment: Experiment,
    pub(crate) settings: SlurmSettings,
}

#[derive(Clone, Copy)]
pub(crate) struct Slurm<'a> {
    pub(crate) host: &'a Host,
    pub(crate) store: &'a Store,
    pub(crate) data: &'a DataSettings,
    /// How many jobs run side by side in a task, if the user said.
    pub(crate) side_by_side: Option<NonZeroUsize>,
}

/// One run's dealings with the cluster.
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
    /// somewhere. A cancellation leaves what was submitted in the queue, unless it withdraws it.
    pub(crate) fn run(
        &'a self,
        queue: Queue<'a>,
        work: &[Assignment],
        detach: bool,
    ) -> Result<(), Error> {
        let open = HashSet::from_iter(
            work.iter().flat_map(|it| &it.experiment.jobs).map(|job| job.id.clone()),
        );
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
        let cancellation = &self.host.control.cancellation;
        let _hold = cancellation.hold();
        let outcome = if detach { campaign.detach(work) } else { campaign.follow(work) };
        if self.is_cancelled() && cancellation.withdraws_queued.load(Ordering::SeqCst) {
            campaign.queue.cancel_own()?;
            return Err(Error::Cancelled);
        }
        require!(
            !self.is_cancelled(),
            "stopped waiting; the jobs stay on the cluster, and running again collects them"
        );
        outcome
    }

    fn is_cancelled(&self) -> bool {
        self.host.control.cancellation.is_requested()
    }

    fn root(&self) -> Result<PathBuf, Error> {
        std::path::absolute(&self.store.root).map_err(Error::cannot("find", &self.store.root))
    }

    /// The copy that this build's tasks run, in place of any that no array needs.
    fn copy_binary(&self, queue: &Queue) -> Result<PathBuf, Error> {
        let folder = self.root()?.join(".slurm/builds");
        let checksum = provenance::build_checksum()
            .ok_or_else(|| Error::Refused("cannot read the running program".into()))?;
        let copy = folder.join(format!("ncnn-{checksum}"));
        for old in fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            if old != copy && !queue.uses(&old) {
                ncnn_report::remove_if_present(&old)?;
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
            write().map_err(Error::cannot("write", &copy))?;
        }
        Ok(copy)
    }
}

impl Campaign<'_> {
    fn detach(&mut self, work: &[Assignment]) -> Result<(), Error> {
        self.submit_open(work)?;
        let queued = self.queue.jobs();
        let waiting = self.open.iter().filter(|id| !queued.contains(id.as_str())).count();
        if waiting > 0 {
            tracing::warn!("{waiting} jobs wait for room in the queue; running again submits them");
        }
        Ok(())
    }

    fn follow(&mut self, work: &[Assignment]) -> Result<(), Error> {
        let (store, total) = (self.slurm.store, self.open.len());
        let progress = self.slurm.host.control.progress("jobs on the cluster", total as u64);
        let (mut pause, mut failed_calls) = (PAUSES[0], 0);
        while !self.open.is_empty() && !self.slurm.is_cancelled() {
            pause = if self.submit_open(work)? { PAUSES[0] } else { PAUSES[1].min(2 * pause) };
            let (start, is_done) =
                (Instant::now(), || self.open.iter().all(|id| store.is_settled(id)));
            while start.elapsed() < pause && !self.slurm.is_cancelled() && !is_done() {
                std::thread::sleep(Duration::from_millis(250));
            }
            if is_done() || self.slurm.is_cancelled() {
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
        if self.losses.is_empty() { Ok(()) } else { Err(Error::Slurm(self.losses.join("\n"))) }
    }

    /// The jobs that an array has left stay open, and so are submitted again, unless somebody has
    /// cancelled it or it got nowhere.
    fn give_up_if_lost(&mut self, array: &Array) {
        if array.was_cancelled || array.is_own && !array.has_advanced(self.slurm.store) {
            let count = array.open.iter().filter(|id| self.open.remove(*id)).count();
            self.losses.extend((count > 0).then(|| match array.was_cancelled {
                true => format!("{count} jobs were cancelled on the cluster; running again resumes"),
                false => format!(
                    "{count} jobs ended on the cluster with no progress\n  help: see the logs in {}; they may need more time or memory",
                    array.folder.display()
                ),
            }));
        }
    }

    /// Submits the open jobs that no array holds, as far as there is room, and says whether it did.
    fn submit_open(&mut self, work: &[Assignment]) -> Result<bool, Error> {
        let before = self.queue.arrays.len();
        let slurm = self.slurm;
        for Assignment { experiment, settings } in work.iter().take_while(|_| !slurm.is_cancelled())
        {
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
    ) -> Result<(), Error> {
        let Slurm { host, data, side_by_side, .. } = *self.slurm;
        let options = settings.options()?;
        let prepared = prepare(&experiment, &host.tasks)?;
        let (small, large): (Vec<_>, Vec<_>) = std::mem::take(&mut experiment.jobs)
            .into_iter()
            .partition(|job| prepared[job.setup].description.cores != Cores::All);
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

        let out = self.slurm.root()?;
        let name =
            format!("ncnn-{}", &store::checksum(format!("{out:?} {:?}", SystemTime::now()))[..12]);
        let folder = out.join(".slurm").join(&name);
        let plan = folder.join(PLAN);
        let tasks = packs.len();
        let submission = Submission {
            name: name.clone(),
            user: scheduler::own_user(),
            binary: self.binary.clone(),
            out,
            data: DataSettings { offline: true, ..data.clone() },
            side_by_side,
            experiment,
            packs,
        };
        store::write_durably(&plan, &store::json(&submission))?;
        let submitted = scheduler::submit(&name, tasks, &options, &folder, [&self.binary, &plan]);
        if let Some(cluster) = submitted.as_ref().ok().and_then(|it| it.cluster.as_ref()) {
            fs::write(folder.join(CLUSTER), cluster).map_err(Error::cannot("write to", &folder))?;
        }
        // Ctrl-C may end `sbatch` after Slurm has taken the array, which must then be cancelled too.
        if submitted.is_ok() || self.slurm.is_cancelled() {
            let unreadable = || Error::Slurm(format!("cannot read {}", plan.display()));
            self.queue.arrays.push(Array::read(folder.clone(), true).ok_or_else(unreadable)?);
        } else {
            queue::close(&folder)?;
        }
        let id = submitted?.id;
        let Experiment { name, jobs, .. } = submission.experiment;
        tracing::info!("{name}: submitted {} jobs as the {tasks} tasks of array {id}", jobs.len());
        Ok(())
    }
}
