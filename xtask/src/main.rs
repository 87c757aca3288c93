//! Builds a binary with the right features and calls it. It has no dependencies, so it
//! starts at once.

mod commands;
mod consumer;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use commands::{Outcome, cargo, root, run, target};

const USAGE: &str = "\
cargo xtask reproduce all|EXPERIMENT... [--quick] [--backend B] [options of `ncnn run`]
cargo xtask bench [WORK...]           time ncnn beside its peers (Python is $PYTHON, or python3)
cargo xtask bench commands            time only `ncnn cs recover` and its peers, as whole commands
cargo xtask gpu-check [--backend B]   build one stripped binary that checks a GPU
cargo xtask check-consumer            use each crate, and the installed binary, from outside
cargo xtask COMMAND ...               any other command of `ncnn`";

struct Binary {
    package: &'static str,
    name: &'static str,
}

const NCNN: Binary = Binary { package: "ncnn-runner", name: "ncnn" };
const BENCH: Binary = Binary { package: "ncnn-bench", name: "ncnn-bench" };

/// The work of `bench` that `bench/commands.py` times. `ncnn-bench` times the others.
const COMMANDS: &str = "commands";

fn option<'a>(args: &'a [String], name: &str) -> Option<&'a str> {
    let joined = args.iter().find_map(|arg| arg.strip_prefix(name)?.strip_prefix('='));
    joined.or_else(|| args.iter().skip_while(|arg| *arg != name).nth(1).map(String::as_str))
}

/// `cargo VERB` on a binary, with the feature of the backend.
fn on_binary(verb: &str, Binary { package, name }: Binary, backend: Option<&str>) -> Command {
    let mut command = cargo();
    command
        .args([verb, "--release", "--package", package, "--bin", name, "--manifest-path"])
        .arg(root().join("Cargo.toml"));
    command.args(
        backend
            .filter(|name| ["ndarray", "cuda", "wgpu"].contains(name))
            .map(|name| format!("--features={name}")),
    );
    command
}

fn built(binary: Binary) -> PathBuf {
    target().join("release").join(binary.name).with_extension(std::env::consts::EXE_EXTENSION)
}

fn call(binary: Binary, args: &[String]) -> Command {
    let mut command = on_binary("run", binary, option(args, "--backend"));
    command.arg("--").args(args);
    command
}

/// Becomes the command where it can, so that signals and the exit status are the command's own.
fn become_(command: &mut Command) -> Outcome {
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(command).into());
    #[cfg(not(unix))]
    std::process::exit(command.status()?.code().unwrap_or(1))
}

/// Runs a script of `bench/`, whose packages a user may not have.
fn time_peers(script: &str, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Outcome {
    let python = std::env::var_os("PYTHON").unwrap_or_else(|| "python3".into());
    run(Command::new(python).arg(root().join("bench").join(script)).args(args)).map_err(|_| {
        format!("bench/{script} failed. It needs `pip install -r bench/requirements.txt`.").into()
    })
}

/// The arguments of `bench`, as its works and its options.
fn works_and_options(args: &[String]) -> (Vec<&str>, Vec<&str>) {
    let mut is_value = false;
    args[1..].iter().map(String::as_str).partition(|arg| {
        let is_work = !is_value && !arg.starts_with('-');
        is_value = ["--backend", "--data", "--mirror", "--export"].contains(arg);
        is_work
    })
}

fn bench(args: &[String]) -> Outcome {
    let (works, options) = works_and_options(args);
    let wants_help = options.contains(&"--help") || options.contains(&"-h");
    if works == [COMMANDS] && !wants_help {
        return bench_commands(args);
    }
    let others = works.iter().copied().filter(|work| *work != COMMANDS);
    let in_process: Vec<_> =
        ["bench"].into_iter().chain(others).chain(options).map(String::from).collect();
    let folder = target().join("bench");
    run(call(BENCH, &in_process).arg("--export").arg(&folder))?;
    if wants_help {
        return Ok(());
    }
    let peers = time_peers("peers.py", [folder])
        .inspect_err(|error| eprintln!("The peers were not timed: {error}"));
    if works.contains(&COMMANDS) || (works.is_empty() && peers.is_ok()) {
        bench_commands(args)?;
    }
    Ok(())
}

fn bench_commands(args: &[String]) -> Outcome {
    run(&mut on_binary("build", NCNN, option(args, "--backend")))?;
    let mut options = vec![OsString::from("--ncnn"), built(NCNN).into()];
    for name in ["--backend", "--data"] {
        options.extend(option(args, name).map(|value| format!("{name}={value}").into()));
    }
    time_peers("commands.py", options)
}

fn gpu_check(args: &[String]) -> Outcome {
    let backend = option(args, "--backend").unwrap_or("cuda");
    let mut build = on_binary("rustc", BENCH, Some(backend));
    // Without it, the build asks this machine's toolkit, which the GPU's machine may not share.
    if std::env::var_os("CUDARC_CUDA_VERSION").is_none() {
        build.env("CUDARC_CUDA_VERSION", "13000");
    }
    run(build.args(["--", "-C", "strip=symbols"]))?;
    let binary = target().join(format!("ncnn-{backend}"));
    std::fs::copy(built(BENCH), &binary)?;
    println!(
        "Copy {} to the GPU's machine, and run there:\n  ./ncnn-{backend} gpu-check --backend {backend}",
        binary.display()
    );
    Ok(())
}

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let outcome = match args.first().map(String::as_str) {
        None | Some("help" | "--help" | "-h") => {
            println!("{USAGE}");
            Ok(())
        }
        Some("reproduce") => {
            become_(call(NCNN, &args).arg("--from").arg(root().join("experiments")))
        }
        Some("bench") => bench(&args),
        Some("gpu-check") => gpu_check(&args),
        Some("check-consumer") => consumer::check(),
        Some(_) => become_(&mut call(NCNN, &args)),
    };
    outcome
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
