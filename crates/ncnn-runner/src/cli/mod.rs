//! The `ncnn` command line.

mod shared;

use std::process::ExitCode;

use clap::Parser;
use clap::error::{ContextKind, ErrorKind};
pub(crate) use shared::{DataArgs, check_output};

use crate::{Runner, interrupt, progress};

/// Compressive sensing with non-overlapping CNNs, regression with convex incremental networks, and
/// the experiments that test both.
#[derive(Parser)]
#[command(name = "ncnn", version)]
enum Command {
    /// Placeholder
    Nothing,
}

impl Command {
    fn run(self, runner: &Runner) -> anyhow::Result<()> {
        match self {
            Self::Nothing => Ok(()),
        }
    }
}

/// Runs the command that the process was started with.
pub(crate) fn main(runner: &Runner) -> ExitCode {
    let command = Command::try_parse().unwrap_or_else(|error| explain_backend(error).exit());
    progress::start_logging();
    match command.run(runner) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(if interrupt::requested() { interrupt::STATUS } else { 1 })
        }
    }
}

/// Says how to get a backend that is not among the possible values.
fn explain_backend(mut error: clap::Error) -> clap::Error {
    let option = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    if error.kind() == ErrorKind::InvalidValue && option.starts_with("--backend") {
        let tip = "flex, ndarray, cuda and wgpu are cargo features: build with `--features NAME`";
        error.insert(ContextKind::Suggested, clap::error::ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}
