//! Builds a binary with the right features and calls it. It has no dependencies, so it
//! starts at once.

mod commands;
mod consumer;

use std::process::{Command, ExitCode};

use commands::{Outcome, cargo, root, run, target};

const USAGE: &str = "\
cargo xtask reproduce all|EXPERIMENT... [--quick] [--backend B] [options of `ncnn run`]
cargo xtask bench [WORK...]           time ncnn beside its peers (Python is $PYTHON, or python3)
cargo xtask gpu-check [--backend B]   build one stripped binary that checks a GPU
cargo xtask check-consumer            use each crate, and the installed binary, from outside
cargo xtask COMMAND ...               any other command of `ncnn`";

struct Binary {
    package: &'static str,
    name: &'static str,
}

const NCNN: Binary = Binary { package: "ncnn-runner", name: "ncnn" };
const BENCH: Binary = Binary { package: "ncnn-bench", name: "ncnn-bench" };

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

fn bench(args: &[String]) -> Outcome {
    let folder = target().join("bench");
    run(call(BENCH, args).arg("--export").arg(&folder))?;
    let python = std::env::var_os("PYTHON").unwrap_or_else(|| "python3".into());
    if run(Command::new(python).arg(root().join("bench/peers.py")).arg(folder)).is_err() {
        eprintln!("The peers were not timed. They need `pip install -r bench/requirements.txt`.");
    }
    Ok(())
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
    std::fs::copy(
        target().join("release/ncnn-bench").with_extension(std::env::consts::EXE_EXTENSION),
        &binary,
    )?;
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
