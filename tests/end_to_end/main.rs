//! The real binary, as a user runs it. No test touches the network; one that needs real data runs
//! if `NCNN_DATA` names its folder, and those of Slurm run under `scripts/with-slurm`.
#![cfg(unix)]

mod durability;
mod files;
mod regress;
mod runs;
mod sensing;
mod slurm;
mod standard;
mod stored;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

/// Six small regression jobs.
const SWEEP: &str = r#"task = "regression"
repeats = 2

[params]
dataset = "friedman1"
train = 200
test = 100
method = { name = "convex", neurons = 20 }

[matrix]
"method.p" = [0, 0.5, 2]

[quick]
"method.neurons" = 2
"#;

/// Two jobs that train for about a second each.
const TRAINING: &str = r#"task = "sensing"

[params]
dataset = "phantoms"
resize = 12
limit = 300
measurements = 40

[matrix]
method = [
  { name = "ncnn", widths = [16, 32], epochs = 400, batch_size = 50 },
  { name = "unrolled", stages = 2, channels = 4, steps = 600, batch_size = 8 },
]
"#;

type Row = BTreeMap<String, String>;

fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// A working directory of its own, with no data.
struct Place(tempfile::TempDir);

impl Place {
    fn with(files: &[(&str, &str)]) -> Self {
        let place = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| place.write(name, text));
        place
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The arguments are split at spaces, and `~` stands for a space within one.
    fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ncnn"));
        command.args(args.split(' ').map(|arg| arg.replace('~', " "))).current_dir(self.0.path());
        command
            .envs([("NCNN_OFFLINE", "1"), ("NCNN_DATA", "")])
            .envs([("HOME", self.0.path()), ("XDG_CACHE_HOME", self.0.path())]);
        command
    }

    fn start(&self, args: &str) -> Child {
        self.command(args)
            .env("NCNN_CHECKPOINT_SECONDS", "0.02")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    }

    /// All that a command prints.
    #[track_caller]
    fn succeeds(&self, args: &str) -> String {
        printed(self.command(args).output().unwrap(), 0)
    }

    #[track_caller]
    fn fails(&self, args: &str, expected: &[&str]) {
        let text = printed(self.command(args).output().unwrap(), 1);
        assert!(
            expected.iter().all(|part| text.contains(part)) && !text.contains("panicked"),
            "{text}"
        );
    }

    fn rows(&self, name: &str) -> Vec<Row> {
        csv::Reader::from_path(self.path(name)).unwrap().deserialize().map(Result::unwrap).collect()
    }

    /// An experiment's results, without their times.
    fn results(&self, folder: &str) -> Vec<Row> {
        let mut rows = self.rows(&format!("{folder}/results.csv"));
        rows.iter_mut().for_each(|row| {
            row.retain(|key, _| !key.ends_with("seconds") && key != "ms_per_image")
        });
        rows
    }

    /// The files of this name in the jobs' folders.
    fn job_files(&self, out: &str, name: &str) -> Vec<PathBuf> {
        let folders = self.path(out).join("jobs").read_dir().into_iter().flatten();
        let mut files: Vec<_> = folders
            .map(|folder| folder.unwrap().path().join(name))
            .filter(|path| path.exists())
            .collect();
        files.sort();
        files
    }
}

#[track_caller]
fn printed(output: Output, status: i32) -> String {
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{text}");
    text
}

#[track_caller]
fn wait_until(happened: impl Fn() -> bool) {
    let start = Instant::now();
    while !happened() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn signal(child: &Child, name: &str) {
    let sent = Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).status();
    assert!(sent.unwrap().success());
}

fn number(row: &Row, key: &str) -> f64 {
    row[key].parse().unwrap()
}
