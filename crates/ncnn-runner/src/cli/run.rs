//! `ncnn run` and `ncnn reproduce`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::ensure;
use ncnn_jobs::{Conclusion, Executor, Host, Listing, Request, SlurmSettings, Source};
use ncnn_workflows::Backend;
use toml::Value;

use super::options::{self, DataArgs};
use super::results::{print_failure, print_place, print_section};
use super::settings::{overrides, parse_set};
use crate::console::print;

/// How many failures are printed. `ncnn status` lists all.
const PRINTED_FAILURES: usize = 20;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Place {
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
    #[arg(long, value_parser = options::backend(), default_value_t)]
    backend: Backend,
    /// Where jobs run
    #[arg(long, value_enum, default_value = "local")]
    executor: Place,
    /// Return after submitting to Slurm; the same command later collects the results
    #[arg(long)]
    detach: bool,
    #[command(flatten)]
    slurm: SlurmArgs,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Slurm")]
struct SlurmArgs {
    /// The partition
    #[arg(long)]
    partition: Option<String>,
    /// The time limit of an array task, such as 4:00:00
    #[arg(long)]
    time: Option<String>,
    /// CPUs of an array task
    #[arg(long)]
    cpus: Option<u32>,
    /// GPUs of an array task [default: 1 with a GPU backend]
    #[arg(long)]
    gpus: Option<u32>,
    /// Memory of an array task, such as 8G
    #[arg(long)]
    memory: Option<String>,
    /// Any other option of sbatch, such as --account=lab or --gres=gpu:a100:1
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    sbatch: Vec<String>,
    /// The most array tasks that are queued or running at once
    #[arg(long, value_name = "N")]
    max_queued: Option<NonZeroUsize>,
}

impl RunArgs {
    /// With `short_first`, the experiments are put in the order of their `minutes`.
    pub(super) fn run(
        &self,
        sources: Vec<Source>,
        short_first: bool,
        host: &Host,
    ) -> anyhow::Result<()> {
        let name = self.backend.name();
        let request = Request {
            sources,
            short_first,
            out: self.out.clone(),
            data: self.data.settings(),
            quick: self.quick,
            overrides: overrides(&self.set)?,
            only: self.only.clone(),
            rerun: self.rerun.clone(),
            jobs: self.jobs,
            backend: ncnn_jobs::Backend {
                name: name.to_owned(),
                is_usual: name == "flex",
                is_gpu: self.backend.is_gpu(),
            },
            executor: self.executor()?,
        };
        if self.dry_run {
            request.list(&host.tasks)?.iter().for_each(print_listing);
            return Ok(());
        }
        let conclusion = request.run(host, &mut print_section)?;
        print_place(&self.out);
        self.conclude(&conclusion)
    }

    fn executor(&self) -> anyhow::Result<Executor> {
        let SlurmArgs { partition, time, cpus, gpus, memory, sbatch, max_queued } =
            self.slurm.clone();
        let settings = SlurmSettings { partition, time, cpus, gpus, memory, sbatch, max_queued };
        if let Place::Slurm = self.executor {
            return Ok(Executor::Slurm { settings, detach: self.detach });
        }
        ensure!(!self.detach, "`--detach` needs `--executor slurm`");
        ensure!(
            settings == SlurmSettings::default(),
            "the options for Slurm need `--executor slurm`"
        );
        Ok(Executor::Local)
    }

    /// Lists what did not run, and fails if it should have.
    fn conclude(
        &self,
        Conclusion { failures, pending, skipped }: &Conclusion,
    ) -> anyhow::Result<()> {
        failures.iter().take(PRINTED_FAILURES).for_each(print_failure);
        for (reason, jobs) in skipped {
            let counts = Vec::from_iter(
                jobs.iter().map(|jobs| format!("{} of {}", jobs.count, jobs.experiment)),
            );
            print(format_args!("Skipped jobs ({}): {reason}", counts.join(", ")));
        }
        if *pending > 0 {
            ensure!(self.detach, "{pending} jobs have no result; the same command runs them");
            print(format_args!(
                "{pending} jobs are on the cluster; the same command collects them"
            ));
        }
        ensure!(
            failures.is_empty(),
            "{} jobs failed; the same command tries them again",
            failures.len()
        );
        ensure!(
            !self.strict || skipped.is_empty(),
            "jobs were skipped, and `--strict` forbids that"
        );
        Ok(())
    }
}

fn print_listing(Listing { experiment, jobs, skipped }: &Listing) {
    for job in jobs {
        let state = if job.is_done { "done" } else { "pending" };
        print(format_args!("{} {state:7} {}", job.id, job.title));
    }
    for (reason, count) in skipped {
        print(format_args!("{experiment}: {count} jobs wait for their data: {reason}"));
    }
    print(format_args!("{experiment}: {} jobs", jobs.len() + skipped.values().sum::<usize>()));
}
