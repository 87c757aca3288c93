//! The `ncnn` command line.

mod cs;
mod data;
mod regress;
mod results;
mod run;
mod shared;
mod standard;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use clap::error::{ContextKind, ErrorKind};
pub(crate) use shared::{DataArgs, table};

use crate::plan::Source;
use crate::{Runner, interrupt, progress};

/// Compressive sensing with non-overlapping CNNs, regression with convex incremental networks, and
/// the experiments that test both.
#[derive(Parser)]
#[command(name = "ncnn", version)]
enum Command {
    /// Run experiment files; the same command resumes
    Run {
        #[arg(required = true, value_name = "FILE.toml")]
        files: Vec<PathBuf>,
        #[command(flatten)]
        args: run::RunArgs,
    },
    /// Run the standard experiments
    Reproduce {
        /// `all`, or their names
        #[arg(required = true, value_name = "EXPERIMENT")]
        names: Vec<String>,
        /// Take them from this folder, and not from the binary
        #[arg(long, value_name = "DIR")]
        from: Option<PathBuf>,
        #[command(flatten)]
        args: run::RunArgs,
    },
    /// Write a commented experiment file to start from
    Init {
        #[arg(default_value = "experiment.toml")]
        file: PathBuf,
    },
    /// Count the done, failed and pending jobs of an output folder
    Status {
        #[arg(default_value = "results")]
        dir: PathBuf,
    },
    /// Rebuild an output folder's tables, charts and page, and run nothing
    Report {
        #[arg(default_value = "results")]
        dir: PathBuf,
    },
    /// List, fetch or verify the known data sets
    Data(data::DataCommand),
    /// Compressive sensing on your own images
    #[command(subcommand)]
    Cs(cs::CsCommand),
    /// Regression on your own tables
    #[command(subcommand)]
    Regress(regress::RegressCommand),
    /// Time the work that is compared with other tools
    Bench(crate::bench::Bench),
    /// Compare a backend's results with the CPU's, and time it
    GpuCheck(crate::bench::GpuCheck),
    /// Run one task of a Slurm array
    #[command(hide = true)]
    Worker { plan: PathBuf, task: usize },
}

impl Command {
    fn run(self, runner: &Runner) -> anyhow::Result<()> {
        match self {
            Self::Run { files, args } => args.run(
                files.iter().map(|path| Source::read(path)).collect::<Result<_, _>>()?,
                false,
                runner,
            ),
            Self::Reproduce { names, from, args } => {
                args.run(standard::sources(&names, from.as_deref(), runner)?, true, runner)
            }
            Self::Init { file } => standard::init(&file),
            Self::Status { dir } => results::status(dir),
            Self::Report { dir } => results::report(dir),
            Self::Data(command) => command.run(),
            // Like jobs, these run inside a pool. From outside, each parallel step would wait for it to wake.
            Self::Cs(command) => rayon::scope(|_| command.run()),
            Self::Regress(command) => rayon::scope(|_| command.run()),
            Self::Bench(command) => rayon::scope(|_| command.run()),
            Self::GpuCheck(command) => command.run(),
            Self::Worker { plan, task } => crate::execute::slurm::work(runner, &plan, task),
        }
    }
}

/// Runs the command that the process was started with.
pub(crate) fn main(runner: &Runner) -> ExitCode {
    let command = Command::try_parse().unwrap_or_else(|error| explain_backend(error).exit());
    progress::start_logging();
    // Jobs that are nearly done get a moment to finish, and the report to be written.
    let runs_jobs =
        matches!(command, Command::Run { .. } | Command::Reproduce { .. } | Command::Worker { .. });
    interrupt::end_on_signal(Duration::from_secs(runs_jobs.into()));
    match command.run(runner) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            progress::print_error(error);
            ExitCode::from(if interrupt::requested() { interrupt::STATUS } else { 1 })
        }
    }
}

/// Says how to get a backend that is not among the possible values.
fn explain_backend(mut error: clap::Error) -> clap::Error {
    let option = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    if error.kind() == ErrorKind::InvalidValue && option.starts_with("--backend") {
        let tip = "flex, ndarray, cuda and wgpu are cargo features: build with `--features NAME`";
        error.insert(
            ContextKind::Suggested,
            clap::error::ContextValue::StyledStrs(vec![tip.into()]),
        );
    }
    error
}
