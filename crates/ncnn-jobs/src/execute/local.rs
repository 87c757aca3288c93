//! Running jobs in this process.

use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use super::provenance;
use crate::plan::{Experiment, Job, Setup};
use crate::store::{Finished, Store};
use crate::task::{Kind, Shared, Work};
use crate::{
    Context, Cores, Description, Environment, Error, Host, Outcome, TaskError, Tasks, memory,
};

/// Jobs that are quicker than this are not announced one by one.
const WORTH_A_LINE: f64 = 1.0;
/// The least that a worker takes: its threads' stacks, and their shares of the allocator.
const WORKER_BYTES: u64 = 1 << 26;

pub(crate) struct Local<'a> {
    pub(crate) host: &'a Host,
    pub(crate) store: &'a Store,
    pub(crate) shared: &'a Arc<Shared>,
    /// How many jobs run side by side, if the user said.
    pub(crate) side_by_side: Option<NonZeroUsize>,
    pub(crate) gpu: Option<String>,
}

/// A setup, ready to run.
pub(super) struct Prepared {
    work: Box<dyn Work>,
    pub(super) description: Description,
}

/// Each of the experiment's setups.
pub(super) fn prepare(experiment: &Experiment, tasks: &Tasks) -> Result<Vec<Prepared>, Error> {
    let prepare = |setup: &Setup| {
        let work = tasks.named(&experiment.task)?.prepare(&setup.given)?;
        Ok(Prepared { description: work.describe(), work })
    };
    let prepared = experiment.setups.iter().map(prepare).collect::<Result<_, _>>();
    prepared.map_err(|fault| Error::Experiment {
        place: experiment.name.clone(),
        fault: Box::new(fault),
    })
}

/// Runs `work` in a new rayon pool. With 0 `threads`, it has one for each core.
pub(super) fn in_own_pool(
    threads: usize,
    work: impl FnOnce() -> Result<(), Error> + Send,
) -> Result<(), Error> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map_err(|cause| Error::Refused(format!("cannot start threads: {cause}")))?.install(work)
}

impl Local<'_> {
    /// Runs the experiment's jobs, and stores each result or failure as it comes. Only a result that
    /// cannot be stored is an error.
    pub(crate) fn run(&self, experiment: &Experiment) -> Result<(), Error> {
        let prepared = prepare(experiment, &self.host.tasks)?;
        let env =
            Environment { shared: Arc::clone(self.shared), origin: experiment.origin.clone() };
        let control = &self.host.control;
        let progress =
            control.progress(&format!("{}: jobs", experiment.name), experiment.jobs.len() as u64);
        let description = |job: &Job| &prepared[job.setup].description;
        for share in [Cores::One, Cores::OneAlone, Cores::All] {
            let jobs = Vec::from_iter(
                experiment.jobs.iter().filter(|job| description(job).cores == share),
            );
            let Some(largest) = jobs.iter().map(|job| description(job).memory).max() else {
                continue;
            };
            let workers = self.workers(share, largest).min(jobs.len());
            let threads = if share == Cores::All {
                (rayon::current_num_threads() / workers).max(1)
            } else {
                1
            };
            let next = AtomicUsize::new(0);
            let take_jobs = || {
                while !control.cancellation.is_requested()
                    && let Some(job) = jobs.get(next.fetch_add(1, Ordering::Relaxed))
                {
                    self.run_one(experiment, job, &prepared[job.setup], &env)
                        .inspect_err(|_| next.store(jobs.len(), Ordering::Relaxed))?;
                    progress.inc(1);
                }
                Ok(())
            };
            // A pool for each worker: training jobs that share one can deadlock.
            std::thread::scope(|scope| {
                let start = |_| scope.spawn(|| in_own_pool(threads, take_jobs));
                let workers = Vec::from_iter((0..workers).map(start));
                workers
                    .into_iter()
                    .try_for_each(|worker| worker.join().expect("a job's panic is caught"))
            })?;
        }
        Ok(())
    }

    /// How many jobs with this `share` run side by side, if each needs so many `bytes`.
    fn workers(&self, share: Cores, bytes: u64) -> usize {
        let wanted = match (share, self.side_by_side) {
            (Cores::OneAlone, _) | (Cores::All, None) => 1,
            (_, Some(wanted)) => wanted.get(),
            (Cores::One, None) => rayon::current_num_threads(),
        };
        let fitting = (memory::available() / bytes.max(WORKER_BYTES)).max(1);
        wanted.min(fitting.try_into().unwrap_or(usize::MAX))
    }

    fn run_one(
        &self,
        experiment: &Experiment,
        job: &Job,
        Prepared { work, description }: &Prepared,
        env: &Environment,
    ) -> Result<(), Error> {
        let start = Instant::now();
        let dir = self.store.dir(&job.id);
        let inputs = &experiment.setups[job.setup].inputs;
        std::fs::create_dir_all(&dir).map_err(Error::cannot("write to", &dir))?;
        let context = Context {
            env,
            seed: experiment.seed,
            repeat: job.repeat,
            dir: &dir,
            title: &job.title,
            backend: &experiment.backend,
            control: self.host.control.clone(),
            trace: Arc::default(),
        };
        let _hold = (!description.can_be_cut_off).then(|| self.host.control.cancellation.hold());
        let attempt = || -> Result<Outcome, TaskError> {
            memory::require(description.memory)?;
            if work.inputs(env)? != *inputs {
                return Err(TaskError::failed("its data has changed since the job was planned"));
            }
            let outcome = work.run(&context)?;
            outcome.check(description).map(|()| outcome)
        };
        let result = catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|panic| {
            let message = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref::<&str>().copied());
            Err(TaskError::failed(format!("it panicked: {}", message.unwrap_or("no message"))))
        });
        match result {
            Ok(outcome) => {
                let trace = std::mem::take(&mut *context.trace());
                let on_gpu = description.uses_backend && !trace.stayed_on_cpu;
                let gpu = self.gpu.as_deref().filter(|_| on_gpu);
                let finished = Finished {
                    title: &job.title,
                    parameters: work.parameters(),
                    provenance: provenance::of_job(inputs, gpu),
                    files: trace.saved.into_iter().collect(),
                    outcome,
                };
                self.store.finish(&job.id, finished)?;
                let seconds = start.elapsed().as_secs_f64();
                if seconds >= WORTH_A_LINE {
                    tracing::info!("{}: done in {seconds:.1} s", job.title);
                }
                Ok(())
            }
            Err(error) if error.kind == Kind::Interrupted => Ok(()),
            Err(error) => {
                tracing::error!("{} failed: {error}", job.title);
                self.store.fail(&job.id, &error.to_string())
            }
        }
    }
}
