//! The `ncnn` command.

use std::process::ExitCode;

use include_dir::{Dir, include_dir};
use ncnn_runner::Runner;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

static EXPERIMENTS: Dir = include_dir!("$NCNN_STANDARD_EXPERIMENTS");

fn main() -> ExitCode {
    let files = EXPERIMENTS.files().filter_map(|file| {
        Some((file.path().to_str()?.strip_suffix(".toml")?, file.contents_utf8()?))
    });
    files.fold(Runner::standard(), |runner, (name, text)| runner.with_experiment(name, text)).main()
}
