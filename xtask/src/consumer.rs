//! Uses the committed workspace as a stranger would: each crate alone in a new project, and the
//! binary installed from git and from the packages.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::commands::{Outcome, cargo, root, run, target};

const FLEX: &str =
    "burn-flex = \"0.21\"\nburn = { version = \"0.21\", default-features = false }\n";
const RANDOM: &str = "rand = \"0.10\"\nrand_pcg = \"0.10\"\n";
const SERDE: &str = "serde = { version = \"1\", features = [\"derive\"] }\n";
const TEMPFILE: &str = "tempfile = \"3\"\n";
const HEAVY: [&str; 5] = ["polars", "plotters", "ureq", "cudarc", "wgpu"];

/// Each crate, its options, what its example needs beside it, and what its users must not build.
const CONSUMERS: [(&str, &str, [&str; 2], &[&str]); 10] = [
    ("ncnn-kernels", "", [FLEX, ""], &HEAVY),
    ("ncnn-core", "", [FLEX, RANDOM], &HEAVY),
    ("ncnn-cs", "", [FLEX, RANDOM], &HEAVY),
    ("convex-inc", "", [RANDOM, ""], &HEAVY),
    ("convex-inc", ", default-features = false", ["", ""], &["burn"]),
    ("ncnn-columns", "", ["", ""], &["burn"]),
    ("ncnn-datasets", "", ["", ""], &["burn", "polars", "plotters"]),
    ("ncnn-report", "", ["toml = \"1\"\n", TEMPFILE], &["burn"]),
    ("ncnn-jobs", "", [SERDE, TEMPFILE], &["burn", "clap"]),
    ("ncnn-workflows", "", [TEMPFILE, ""], &["clap", "indicatif"]),
];

/// The first example of a crate's page, as a program.
fn example(name: &str) -> Outcome<String> {
    let source = fs::read_to_string(root().join("crates").join(name).join("src/lib.rs"))?;
    let page = source.lines().filter_map(|line| line.strip_prefix("//!")).map(str::trim_start);
    let code = page.skip_while(|line| *line != "```").skip(1).take_while(|line| *line != "```");
    let lines: Vec<_> = code.map(|line| line.strip_prefix("# ").unwrap_or(line)).collect();
    let ending =
        if lines.last().is_some_and(|line| line.starts_with("Ok::<")) { ".unwrap()" } else { "" };
    Ok(format!("fn main() {{\n(|| {{\n{}\n}})(){ending}\n}}\n", lines.join("\n")))
}

/// Builds share the workspace's folder, and so its compiled dependencies. Debug information would
/// only fill the disk.
fn cargo_in(folder: &Path) -> Command {
    let mut command = cargo();
    command
        .current_dir(folder)
        .env("CARGO_TARGET_DIR", target())
        .env("CARGO_PROFILE_DEV_DEBUG", "0");
    command
}

pub(crate) fn check() -> Outcome {
    let scratch = std::env::temp_dir().join(format!("ncnn-consumer-{}", std::process::id()));
    let url = format!("file://{}", root().display());
    for (index, (name, options, beside, unwanted)) in CONSUMERS.into_iter().enumerate() {
        let project = scratch.join(format!("{index}-{name}"));
        fs::create_dir_all(project.join("src"))?;
        // The examples are behind these features in their own crates.
        let features = if options.is_empty() { "default = [\"flex\", \"train\"]\n" } else { "" };
        let manifest = format!(
            "[package]\nname = \"consumer\"\nedition = \"2024\"\n[features]\n{features}flex = []\ntrain = []\n\
             [dependencies]\n{name} = {{ git = {url:?}{options} }}\n{}",
            beside.concat()
        );
        fs::write(project.join("Cargo.toml"), manifest)?;
        fs::write(project.join("src/main.rs"), example(name)?)?;
        fs::copy(root().join("Cargo.lock"), project.join("Cargo.lock"))?;
        run(cargo_in(&project).args(["run", "--quiet"]))?;
        let tree = cargo_in(&project)
            .args(["tree", "--prefix=none", "--edges=normal,build"])
            .output()?
            .stdout;
        let tree = String::from_utf8(tree)?;
        if let Some(found) = unwanted
            .iter()
            .find(|name| tree.lines().any(|line| line.split(' ').next() == Some(name)))
        {
            return Err(format!("a user of {name}{options} builds {found}").into());
        }
        println!("{name}{options}: its example runs, without {}", unwanted.join(", "));
    }
    installed(&scratch, "git", &["--git", &url, "ncnn-runner", "--locked"])?;
    installed(&scratch, "packages", &Vec::from_iter(unpack(&scratch)?.iter().map(String::as_str)))?;
    Ok(fs::remove_dir_all(scratch)?)
}

/// Packages the workspace, and gives the arguments that install the binary from those packages alone.
fn unpack(scratch: &Path) -> Outcome<Vec<String>> {
    run(cargo_in(root()).args(["package", "--workspace", "--quiet"]))?;
    let folder = |name: &str| scratch.join(format!("{name}-{}", env!("CARGO_PKG_VERSION")));
    let mut args = vec!["--path".to_owned(), folder("ncnn-runner").display().to_string()];
    // A package loses the workspace's profile, and would spend most of its build on Polars.
    let manifest = fs::read_to_string(root().join("Cargo.toml"))?;
    let profile = manifest.lines().filter(|line| line.contains(".opt-level"));
    args.extend(profile.map(|line| format!("--config=profile.release.package.{line}")));
    for entry in fs::read_dir(root().join("crates"))? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let archive = target().join(format!("package/{name}-{}.crate", env!("CARGO_PKG_VERSION")));
        run(Command::new("tar").arg("-xzf").arg(archive).arg("-C").arg(scratch))?;
        args.extend(
            (name != "ncnn-runner" && name != "ncnn-bench")
                .then(|| format!("--config=patch.crates-io.{name}.path={:?}", folder(&name))),
        );
    }
    Ok(args)
}

fn installed(scratch: &Path, origin: &str, args: &[&str]) -> Outcome {
    let home = scratch.join(origin);
    run(cargo_in(scratch).args(["install", "--quiet", "--root"]).arg(&home).args(args))?;
    for args in
        [&["reproduce", "all", "--quick"][..], &["init"], &["run", "experiment.toml", "--quick"]]
    {
        run(Command::new(home.join("bin/ncnn"))
            .args(args)
            .current_dir(&home)
            .env("NCNN_OFFLINE", "1"))?;
    }
    println!("ncnn, installed from {origin}, runs");
    Ok(())
}
