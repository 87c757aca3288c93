//! What a cluster of one node cannot be made to do, against scripts in place of Slurm's commands.

use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use super::{Place, SWEEP, TRAINING, printed, signal, wait_until};

/// `sbatch` only queues. Each file in `queue` is an array, and holds its state.
const COMMANDS: [(&str, &str); 4] = [
    ("scontrol", "echo 'MaxArraySize = 1001'"),
    (
        "sbatch",
        r#"for it; do case $it in --job-name=*) name=${it#*=};; esac; binary=$plan; plan=$it; done
        printf '%s\n' "$binary" "$plan" >"tasks/$name"; echo PENDING >"queue/$name"
        echo "7${SBATCH_CLUSTERS:+;$SBATCH_CLUSTERS}""#,
    ),
    (
        "squeue",
        r#"case "$*" in *--clusters=$SBATCH_CLUSTERS*) echo "CLUSTER: $SBATCH_CLUSTERS";; *) [ -z "$SBATCH_CLUSTERS" ] || exit 0;; esac
        for name in $(ls queue); do echo "$name $(cat "queue/$name")"; done"#,
    ),
    ("scancel", "for name in queue/*; do echo CANCELLED >$name; done"),
];

struct Cluster(Place);

impl Cluster {
    fn new() -> Self {
        let place = Place::with(&[
            ("x.toml", SWEEP),
            ("calls", ""),
            ("queue/.keep", ""),
            ("tasks/.keep", ""),
        ]);
        for (name, script) in COMMANDS {
            place.write(
                &format!("bin/{name}"),
                format!("#!/bin/sh\necho {name} \"$@\" >>calls\n{script}\n"),
            );
            std::fs::set_permissions(
                place.path(&format!("bin/{name}")),
                PermissionsExt::from_mode(0o755),
            )
            .unwrap();
        }
        Self(place)
    }

    fn command(&self, args: &str) -> Command {
        let mut command = self.0.command(&format!("run --executor slurm {args}"));
        command.env(
            "PATH",
            format!("{}:{}", self.0.path("bin").display(), std::env::var("PATH").unwrap()),
        );
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Starts a command, and waits until it has submitted an array.
    fn submit(&self, command: &mut Command) -> Child {
        let child = command.spawn().unwrap();
        wait_until(|| !self.pending().is_empty());
        child
    }

    fn calls(&self, program: &str) -> Vec<String> {
        self.0
            .read("calls")
            .lines()
            .filter(|line| line.starts_with(program))
            .map(str::to_owned)
            .collect()
    }

    fn pending(&self) -> Vec<String> {
        let names = self.0.files("queue").into_iter();
        names.filter(|name| self.0.read(&format!("queue/{name}")) == "PENDING\n").collect()
    }

    fn set(&self, name: &str, state: &str) {
        self.0.write("state", state);
        std::fs::rename(self.0.path("state"), self.0.path(&format!("queue/{name}"))).unwrap();
    }

    /// Runs an array's first task.
    fn work(&self, name: &str) {
        let paths = self.0.read(&format!("tasks/{name}"));
        let (binary, plan) = paths.trim().split_once('\n').unwrap();
        printed(Command::new(binary).args(["worker", plan, "0"]).output().unwrap(), 0);
    }

    fn await_polls(&self, count: usize) {
        let before = self.calls("squeue").len();
        wait_until(|| self.calls("squeue").len() >= before + count);
    }
}

#[test]
fn a_record_that_shows_after_its_task_has_ended_is_awaited() {
    let cluster = Cluster::new();
    let child = cluster.submit(&mut cluster.command("x.toml"));
    let name = &cluster.pending()[0];
    cluster.set(name, "COMPLETED");
    cluster.await_polls(2);
    cluster.work(name);
    printed(child.wait_with_output().unwrap(), 0);
    assert_eq!((cluster.calls("sbatch").len(), cluster.0.results("results/x").len()), (1, 6));

    let child = cluster.submit(&mut cluster.command("x.toml --quick"));
    cluster.set(&cluster.pending()[0], "FAILED");
    assert!(printed(child.wait_with_output().unwrap(), 1).contains("no progress"));
}

#[test]
fn only_ctrl_c_cancels_and_on_the_cluster_that_took_the_array() {
    for (name, cancels) in [("TERM", 0), ("HUP", 0), ("INT", 1)] {
        let cluster = Cluster::new();
        let child = cluster.submit(cluster.command("x.toml").env("SBATCH_CLUSTERS", "far"));
        cluster.await_polls(1);
        signal(&child, name);
        printed(child.wait_with_output().unwrap(), 130);
        assert_eq!(cluster.calls("scancel --clusters=far").len(), cancels, "{name}");
        printed(
            cluster.command("x.toml --detach").env("SBATCH_CLUSTERS", "far").output().unwrap(),
            0,
        );
        assert_eq!(cluster.calls("sbatch").len(), 1 + cancels, "{name}");
        assert!(cluster.calls("squeue").iter().all(|call| call.contains("--clusters=far")));
    }
}

#[test]
fn all_experiments_share_one_binary_and_one_call_for_the_users_jobs() {
    let cluster = Cluster::new();
    cluster.0.write("y.toml", format!("{TRAINING}[slurm]\nsbatch = ['--qos=long']"));
    let args =
        "x.toml y.toml --detach --sbatch --account=lab --sbatch gres=gpu:a100:1 --sbatch -C~avx2";
    for _ in 0..2 {
        printed(cluster.command(args).output().unwrap(), 0);
    }
    let (submitted, asked) = (cluster.calls("sbatch"), cluster.calls("squeue"));
    assert!(
        submitted.len() == 2
            && submitted[1].contains("--qos=long --account=lab --gres=gpu:a100:1 -Cavx2"),
        "{submitted:?}"
    );
    assert!(asked.len() == 1 && asked[0].contains("--user="), "{asked:?}");
    let is_large = |name: &&String| {
        cluster.0.path(&format!("results/{name}")).metadata().unwrap().len() > 1 << 20
    };
    assert_eq!(cluster.0.files("results").iter().filter(is_large).count(), 1);
    assert!(
        printed(cluster.command("x.toml --sbatch --array=1").output().unwrap(), 1)
            .contains("cannot be passed on")
    );
}

#[test]
fn a_cap_holds_jobs_back_and_a_rebuild_meanwhile_does_no_harm() {
    let cluster = Cluster::new();
    cluster.0.write("x.toml", SWEEP.replace("repeats = 2", "repeats = 40"));
    // Another process makes the copy, or a test that forks meanwhile would keep it open for writing.
    printed(cluster.0.shell("cp \"$0\" built"), 0);
    let usual = cluster.command("x.toml --max-queued 1");
    let mut command = Command::new(cluster.0.path("built"));
    command
        .args(usual.get_args())
        .envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let child = cluster.submit(
        command.current_dir(cluster.0.path("")).stdout(Stdio::piped()).stderr(Stdio::piped()),
    );
    std::fs::remove_file(cluster.0.path("built")).unwrap();
    cluster.0.write("built", "another build");
    for round in 1..=2 {
        wait_until(|| !cluster.pending().is_empty());
        cluster.await_polls(1);
        let (pending, submitted) = (cluster.pending(), cluster.calls("sbatch"));
        assert!(
            submitted.len() == round && submitted.iter().all(|call| call.contains("--array=0-0"))
        );
        cluster.work(&pending[0]);
        cluster.set(&pending[0], "COMPLETED");
    }
    printed(child.wait_with_output().unwrap(), 0);
    assert_eq!(cluster.0.results("results/x").len(), 120);
}
