//! The `ncnn` command line.

mod cs;
mod data;
mod options;
mod regress;
mod results;
mod run;
mod settings;
mod standard;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::error::{ContextKind, ErrorKind};
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};
use ncnn_jobs::{Control, Host, Source, Tasks};
use ncnn_workflows::Backend;

use crate::{bars, console, interrupt, panics};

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
    /// Run one task of a Slurm array
    #[command(hide = true)]
    Worker { plan: PathBuf, task: usize },
}

impl Command {
    fn run(self, host: &Host, experiments: &BTreeMap<String, String>) -> anyhow::Result<()> {
        match self {
            Self::Run { files, args } => {
                let sources = files.iter().map(|path| Source::read(path));
                args.run(sources.collect::<Result<_, _>>()?, false, host)
            }
            Self::Reproduce { names, from, args } => {
                args.run(standard::sources(&names, from.as_deref(), experiments)?, true, host)
            }
            Self::Init { file } => standard::init(&file),
            Self::Status { dir } => results::status(&dir),
            Self::Report { dir } => results::report(&dir),
            Self::Data(command) => command.run(),
            // Like jobs, these run inside a pool. From outside, each parallel step would wait for it to wake.
            Self::Cs(command) => rayon::scope(|_| command.run(&host.control)),
            Self::Regress(command) => rayon::scope(|_| command.run(&host.control)),
            Self::Worker { plan, task } => Ok(ncnn_jobs::work(host, &plan, task)?),
        }
    }
}

/// Runs the command that the process was started with.
pub(crate) fn main(tasks: &Tasks, experiments: &BTreeMap<String, String>) -> ExitCode {
    let mut grammar = Command::command();
    let matches = grammar.try_get_matches_from_mut(std::env::args_os());
    let matches = matches.unwrap_or_else(|error| explain_backend(error).exit());
    let command = Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    console::start(long_options(&grammar, &matches));
    panics::install_hook();
    // Jobs that are nearly done get a moment to finish, and the report to be written.
    let runs_jobs =
        matches!(command, Command::Run { .. } | Command::Reproduce { .. } | Command::Worker { .. });
    interrupt::end_on_signal(Duration::from_secs(runs_jobs.into()));
    let host = Host {
        tasks: tasks.clone(),
        control: control(),
        probe: |backend| Ok(backend.parse::<Backend>()?.probe()?),
    };
    let Err(error) = command.run(&host, experiments) else { return ExitCode::SUCCESS };
    let is_cancelled = matches!(error.downcast_ref(), Some(ncnn_jobs::Error::Cancelled))
        || matches!(error.downcast_ref(), Some(ncnn_workflows::Error::Cancelled));
    match is_cancelled {
        true => console::print_error(interrupt::MESSAGE),
        false => console::print_error(error),
    }
    ExitCode::from(if interrupt::requested() { interrupt::STATUS } else { 1 })
}

/// Progress goes to the bars, and signals cancel.
fn control() -> Control {
    let usual = Control::default();
    let seconds = std::env::var("NCNN_CHECKPOINT_SECONDS").ok().and_then(|text| text.parse().ok());
    let every = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    Control {
        on_progress: Arc::new(bars::show),
        cancellation: interrupt::CANCELLATION.clone(),
        checkpoint_every: every.unwrap_or(usual.checkpoint_every),
    }
}

/// The long options of the innermost subcommand that was given.
fn long_options(grammar: &clap::Command, matches: &ArgMatches) -> Vec<String> {
    let inner = matches
        .subcommand()
        .and_then(|(name, matches)| Some((grammar.find_subcommand(name)?, matches)));
    match inner {
        Some((grammar, matches)) => long_options(grammar, matches),
        None => grammar.get_arguments().filter_map(|it| it.get_long()).map(str::to_owned).collect(),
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
