//! The real binary, as a user runs it. No test touches the network. Those named `real_data_*`
//! and those of Slurm, which need `scripts/with-slurm`, are run with `--ignored`.
#![cfg(unix)]

mod devices;
mod downloads;
mod durability;
mod files;
mod frames;
mod image_files;
mod instruments;
mod outputs;
mod readings;
mod regress;
mod runs;
mod sensing;
mod slurm;
mod slurm_stand_ins;
mod standard;
mod stored;
mod table_files;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use ncnn_datasets::{MatrixFormat, MatrixReader};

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

/// A relative path starts from the workspace, where the test command is run.
fn real_data() -> PathBuf {
    workspace().join(std::env::var_os("NCNN_DATA").expect("NCNN_DATA must name the data folder"))
}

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

    /// A command's standard output alone.
    #[track_caller]
    fn output(&self, args: &str) -> String {
        let output = self.command(args).output().unwrap();
        printed(output.clone(), 0);
        String::from_utf8(output.stdout).unwrap()
    }

    /// Runs a line of the shell, in which `ncnn` is the binary.
    fn shell(&self, line: &str) -> Output {
        let own = self.command("");
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(format!("ncnn() {{ \"$0\" \"$@\"; }}; {line}")).arg(own.get_program());
        shell.envs(own.get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell.current_dir(self.0.path()).output().unwrap()
    }

    /// Saves `f32` values as an array whose rows have this shape.
    fn write_array(&self, name: &str, values: &[f32], row_shape: &[usize]) {
        let (mut bytes, columns) = (Vec::new(), row_shape.iter().product::<usize>());
        let format = MatrixFormat::of(Path::new(name)).unwrap();
        format.start(&mut bytes, values.len() / columns, row_shape).unwrap();
        format.append(&mut bytes, values, columns).unwrap();
        self.write(name, bytes);
    }

    fn array(&self, name: &str) -> Vec<f32> {
        MatrixReader::open(&self.path(name)).and_then(MatrixReader::read_all).unwrap()
    }

    /// Every file below a folder, hidden ones too.
    fn files(&self, folder: &str) -> Vec<String> {
        let listed = printed(self.shell(&format!("cd '{folder}' && find . ! -type d | sort")), 0);
        listed.lines().map(|line| line[2..].to_owned()).collect()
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

/// The start of an `.npy` file.
fn npy_header(kind: &str, shape: &str) -> Vec<u8> {
    let text = format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': {shape}, }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{text:117}\n").as_bytes()].concat()
}

/// Generated images of 12x12, with levels from 0 to 1.
fn phantoms(count: usize) -> Vec<f32> {
    use ncnn_datasets::{DataFolder, ImageOptions, ImageSource, Size};
    let options = ImageOptions { crop: None, resize: Some(Size::square(12)), limit: Some(count) };
    let images =
        ImageSource::Phantoms.load(&DataFolder::new(None, PathBuf::new()), &options).unwrap();
    let mut levels = vec![0.0; count * 144];
    levels.chunks_mut(144).enumerate().for_each(|(index, out)| images.write_f32(index, out));
    levels
}

fn number(row: &Row, key: &str) -> f64 {
    row[key].parse().unwrap()
}
