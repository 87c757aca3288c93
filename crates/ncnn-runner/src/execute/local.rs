//! Running jobs in this process.

use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::Context as _;

use super::provenance;
use crate::interrupt::Hold;
use crate::plan::{Experiment, Job};
use crate::store::{Finished, Store};
use crate::task::erased::Work;
use crate::task::{Kind, Shared};
use crate::{
    Context, Cores, Description, Environment, Outcome, Progress, Runner, TaskError, interrupt,
    memory,
};

/// Jobs that are quicker than this are not announced one by one.
const WORTH_A_LINE: f64 = 1.0;
/// The least that a worker takes: its threads' stacks, and their shares of the allocator.
const WORKER_BYTES: u64 = 1 << 26;

pub(crate) struct Local<'a> {
    pub(crate) runner: &'a Runner,
    pub(crate) store: &'a Store,
    pub(crate) shared: &'a Arc<Shared>,
    /// How many jobs run side by side, if the user said.
    pub(crate) side_by_side: Option<NonZeroUsize>,
    pub(crate) gpu: Option<String>,
}

pub(super) type Prepared = (Box<dyn Work>, Description);

/// Each of the experiment's setups, ready to run.
pub(super) fn prepare(experiment: &Experiment, runner: &Runner) -> anyhow::Result<Vec<Prepared>> {
    let task = runner.task(&experiment.task)?;
    let prepare = |setup: &crate::plan::Setup| {
        let work = Arc::clone(&task).prepare(&setup.given)?;
        let description = work.describe();
        Ok((work, description))
    };
    experiment.setups.iter().map(prepare).collect()
}

impl Local<'_> {
    /// Runs the experiment's jobs, and stores each result or failure as it comes. Only a result that
    /// cannot be stored is an error.
    pub(crate) fn run(&self, experiment: &Experiment) -> anyhow::Result<()> {
        let prepared = prepare(experiment, self.runner)?;
        let env =
            Environment { shared: Arc::clone(self.shared), origin: experiment.origin.clone() };
        let progress = Progress::standalone(
            format!("{}: jobs", experiment.name),
            experiment.jobs.len() as u64,
        );
        let cores = rayon::current_num_threads();
        for share in [Cores::One, Cores::OneAlone, Cores::All] {
            let jobs: Vec<_> =
                experiment.jobs.iter().filter(|job| prepared[job.setup].1.cores == share).collect();
            let Some(largest) = jobs.iter().map(|job| prepared[job.setup].1.memory).max() else {
                continue;
            };
            let wanted = match (share, self.side_by_side) {
                (Cores::OneAlone, _) | (Cores::All, None) => 1,
                (_, Some(wanted)) => wanted.get(),
                (Cores::One, None) => cores,
            };
            let fitting = (memory::available() / largest.max(WORKER_BYTES)).max(1);
            let workers = wanted.min(jobs.len()).min(fitting.try_into().unwrap_or(usize::MAX));
            let threads = if share == Cores::All { (cores / workers).max(1) } else { 1 };
            let next = AtomicUsize::new(0);
            let work = || {
                // A pool for each worker: training jobs that share one can deadlock.
                rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.install(|| {
                    while let Some(job) = jobs
                        .get(next.fetch_add(1, Ordering::Relaxed))
                        .filter(|_| !interrupt::requested())
                    {
                        self.run_one(experiment, job, &prepared[job.setup], &env)
                            .inspect_err(|_| next.store(jobs.len(), Ordering::Relaxed))?;
                        progress.inc(1);
                    }
                    anyhow::Ok(())
                })
            };
            std::thread::scope(|scope| {
                let workers: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
                workers
                    .into_iter()
                    .try_for_each(|worker| worker.join().expect("a job's panic is caught"))
            })?;
        }
        Ok(())
    }

    fn run_one(
        &self,
        experiment: &Experiment,
        job: &Job,
        (work, description): &Prepared,
        env: &Environment,
    ) -> anyhow::Result<()> {
        let (dir, start, inputs) =
            (self.store.dir(&job.id), Instant::now(), &experiment.setups[job.setup].inputs);
        std::fs::create_dir_all(&dir)
            .with_context(|| format!("cannot write to {}", dir.display()))?;
        let context =
            Context { title: &job.title, ..Context::new(env, experiment.seed, job.repeat, &dir) };
        let _hold = (!description.can_be_cut_off).then(Hold::new);
        let attempt = || -> Result<Outcome, TaskError> {
            memory::require(description.memory).map_err(TaskError::failed)?;
            if work.inputs(env)? != *inputs {
                return Err(TaskError::failed("its data has changed since the job was planned"));
            }
            let outcome = work.run(experiment.backend, &context)?;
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
                let on_gpu = description.uses_backend && !context.on_cpu.into_inner();
                let gpu = self.gpu.as_deref().filter(|_| on_gpu);
                let finished = Finished {
                    title: &job.title,
                    parameters: work.parameters(),
                    provenance: provenance::of_job(inputs, gpu),
                    files: context.saved.into_inner().into_iter().flatten().collect(),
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
