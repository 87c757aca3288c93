//! The arrays that one output folder has on a cluster, and what has become of them.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Deserialize;

use super::scheduler::{self, State};
use crate::Error;
use crate::plan::Job;
use crate::store::Store;
use crate::task::CHECKPOINT;

pub(super) const PLAN: &str = "plan.json";
/// Names the cluster that an array went to, if there was a choice.
pub(super) const CLUSTER: &str = "cluster";
/// Marks a submission that has nothing more to give.
const CLOSED: &str = "closed";
/// How long what a task wrote may take to show. By default NFS caches a folder for up to a minute.
const GRACE: Duration = Duration::from_secs(90);

/// What every release's plans have, whatever else changes.
#[derive(Deserialize)]
struct Plan {
    name: String,
    experiment: PlannedJobs,
    packs: Vec<serde::de::IgnoredAny>,
    user: Option<u32>,
    binary: Option<PathBuf>,
}

#[derive(Deserialize)]
struct PlannedJobs {
    jobs: Vec<Job>,
}

pub(super) struct Array {
    name: String,
    pub(super) folder: PathBuf,
    cluster: Option<String>,
    user: Option<u32>,
    binary: PathBuf,
    /// Its jobs that have neither a result nor a failure, and how many it had.
    pub(super) open: Vec<String>,
    jobs: usize,
    live_tasks: usize,
    /// Whether this run submitted it.
    pub(super) is_own: bool,
    pub(super) was_cancelled: bool,
    /// Whether it is known to have been live within the grace, and when it was first seen not to be.
    was_live: bool,
    ended: Option<Instant>,
}

impl Array {
    pub(super) fn read(folder: PathBuf, is_own: bool) -> Option<Self> {
        let plan: Plan = serde_json::from_slice(&fs::read(folder.join(PLAN)).ok()?).ok()?;
        let age = folder.join(PLAN).metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        Some(Self {
            name: plan.name,
            cluster: fs::read_to_string(folder.join(CLUSTER)).ok(),
            user: plan.user.or_else(scheduler::own_user),
            binary: plan.binary.unwrap_or_else(|| folder.join("ncnn")),
            jobs: plan.experiment.jobs.len(),
            open: plan.experiment.jobs.into_iter().map(|job| job.id).collect(),
            live_tasks: plan.packs.len(),
            is_own,
            was_cancelled: false,
            was_live: is_own || age < GRACE,
            ended: None,
            folder,
        })
    }

    /// Whether it has settled a job, or saved a checkpoint.
    pub(super) fn has_advanced(&self, store: &Store) -> bool {
        let written = |path: PathBuf| path.metadata().and_then(|file| file.modified()).ok();
        let submitted = written(self.folder.join(PLAN));
        let has_saved = |id: &String| written(store.dir(id).join(CHECKPOINT)) > submitted;
        self.open.len() < self.jobs || self.open.iter().any(has_saved)
    }

    /// Takes in its tasks' states, and says whether anything more can come of it.
    fn update(&mut self, states: &[State], store: &Store) -> bool {
        self.live_tasks = states.iter().filter(|&&state| state == State::Live).count();
        self.was_cancelled |= states.contains(&State::Cancelled);
        if self.live_tasks > 0 {
            (self.was_live, self.ended) = (true, None);
            return true;
        }
        let may_show_more = states.contains(&State::Completed)
            || states.is_empty() && self.was_live
            || states.contains(&State::CutOff) && !self.has_advanced(store);
        may_show_more
            && !self.open.is_empty()
            && !self.was_cancelled
            && self.ended.get_or_insert_with(Instant::now).elapsed() < GRACE
    }
}

pub(super) fn close(folder: &Path) -> Result<(), Error> {
    fs::write(folder.join(CLOSED), "").map_err(Error::cannot("write to", folder))
}

pub(crate) struct Queue<'a> {
    store: &'a Store,
    pub(super) arrays: Vec<Array>,
}

impl<'a> Queue<'a> {
    /// The folder's arrays that Slurm is still working on. It asks Slurm only if there may be any.
    pub(crate) fn open(store: &'a Store) -> Result<Self, Error> {
        let folders = fs::read_dir(store.root.join(".slurm")).into_iter().flatten().flatten();
        let folders = folders.map(|entry| entry.path()).filter(|it| !it.join(CLOSED).exists());
        let mut queue =
            Self { store, arrays: folders.filter_map(|it| Array::read(it, false)).collect() };
        queue.poll()?;
        Ok(queue)
    }

    /// The jobs that are queued or running.
    pub(crate) fn jobs(&self) -> HashSet<&str> {
        self.arrays.iter().flat_map(|array| &array.open).map(String::as_str).collect()
    }

    pub(super) fn live_tasks(&self) -> usize {
        self.arrays.iter().map(|array| array.live_tasks).sum()
    }

    pub(super) fn uses(&self, binary: &Path) -> bool {
        self.arrays.iter().any(|array| array.binary.file_name() == binary.file_name())
    }

    /// Takes in the jobs that have been settled, without asking Slurm.
    pub(super) fn look(&mut self) -> Result<(), Error> {
        for array in self.arrays.iter_mut().filter(|array| !array.open.is_empty()) {
            array.open.retain(|id| !self.store.is_settled(id));
            if array.open.is_empty() {
                close(&array.folder)?;
            }
        }
        Ok(())
    }

    /// Asks Slurm, and takes out the arrays that nothing more can come of.
    pub(super) fn poll(&mut self) -> Result<Vec<Array>, Error> {
        let mut names = BTreeMap::<_, Vec<&str>>::new();
        for array in &self.arrays {
            names.entry((array.cluster.as_deref(), array.user)).or_default().push(&array.name);
        }
        let mut states = std::collections::HashMap::new();
        for ((cluster, user), names) in names {
            states.extend(scheduler::states(cluster, user, &names)?);
        }
        self.look()?;
        let is_over = |array: &mut Array| {
            !array.update(states.get(&array.name).map_or(&[], Vec::as_slice), self.store)
        };
        let over = Vec::from_iter(self.arrays.extract_if(.., is_over));
        for array in &over {
            close(&array.folder)?;
            // A submission of format version 1 has a binary to itself.
            ncnn_report::remove_if_present(&array.folder.join("ncnn"))?;
        }
        Ok(over)
    }

    /// Cancels the arrays that this run submitted.
    pub(super) fn cancel_own(&self) -> Result<(), Error> {
        let mut own = self.arrays.iter().filter(|array| array.is_own);
        own.try_for_each(|array| scheduler::cancel(array.cluster.as_deref(), &array.name))
    }
}
