//! The Slurm executor, against the real one that `scripts/with-slurm` starts.

use std::process::Command;

use super::{Place, SWEEP, TRAINING, signal, wait_until};

/// The cluster's command, after checking that it is the script's own cluster.
fn slurm(args: &[&str]) -> String {
    assert!(std::env::var_os("NCNN_TEST_CLUSTER").is_some(), "run this under scripts/with-slurm");
    let output = Command::new(args[0]).args(&args[1..]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn drain() {
    wait_until(|| slurm(&["squeue", "--noheader"]).is_empty());
}

#[test]
#[ignore = "needs scripts/with-slurm"]
fn results_equal_the_local_executors() {
    drain();
    let place = Place::with(&[
        ("x.toml", &SWEEP.replace("repeats = 2", "repeats = 200")),
        ("y.toml", TRAINING),
    ]);
    place.succeeds("run x.toml y.toml --out local");
    let text = place.succeeds("run x.toml y.toml --executor slurm --time 5 --memory 500M --partition main --out <b>;~$(x)~100%a");
    // The cluster allows arrays of 4.
    assert!(text.contains("600 jobs as the 4 tasks"), "{text}");
    for name in ["x", "y"] {
        assert_eq!(
            place.results(&format!("<b>; $(x) 100%a/{name}")),
            place.results(&format!("local/{name}"))
        );
    }
    place.fails("run x.toml --executor slurm --partition none", &["sbatch", "partition"]);
}

#[test]
#[ignore = "needs scripts/with-slurm"]
fn detached_jobs_are_submitted_once_and_later_edits_do_not_reach_them() {
    drain();
    let place = Place::with(&[("x.toml", SWEEP)]);
    slurm(&["scontrol", "update", "PartitionName=main", "State=DOWN"]);
    let [first, second] = [(); 2].map(|()| place.succeeds("run x.toml --executor slurm --detach"));
    place.fails("run x.toml", &["queued on Slurm"]);
    place.write("x.toml", "ruined");
    slurm(&["scontrol", "update", "PartitionName=main", "State=UP"]);
    assert!(
        first.contains("submitted")
            && !second.contains("submitted")
            && second.contains("6 jobs are on the cluster")
    );
    drain();
    place.write("x.toml", SWEEP);
    assert!(!place.succeeds("run x.toml --executor slurm --detach").contains("submitted"));
    assert_eq!(place.results("results/x").len(), 6);
}

#[test]
#[ignore = "needs scripts/with-slurm"]
fn preempted_or_timed_out_jobs_resume_and_ctrl_c_cancels() {
    drain();
    let place = Place::with(&[("y.toml", &TRAINING.replace("epochs = 400", "epochs = 20000"))]);
    let args = "run y.toml --only method=ncnn --executor slurm";
    let running = || {
        wait_until(|| !slurm(&["squeue", "--noheader", "--states=RUNNING"]).is_empty());
        let saved = || {
            place
                .job_files("results", "checkpoint.safetensors")
                .first()
                .and_then(|path| path.metadata().ok()?.modified().ok())
        };
        let before = saved();
        wait_until(|| saved() > before);
        slurm(&["squeue", "--noheader", "--states=RUNNING", "--format=%i"]).trim().to_owned()
    };
    let mut child = place.start(args);
    running();
    signal(&child, "INT");
    assert_eq!(child.wait().unwrap().code(), Some(130));
    drain();
    assert!(place.job_files("results", "record.json").is_empty());

    let mut child = place.start(args);
    let task = running();
    slurm(&["scontrol", "requeue", &task]);
    wait_until(|| !slurm(&["squeue", "--noheader", "--states=PENDING"]).is_empty());
    slurm(&["scontrol", "update", &format!("JobId={task}"), "StartTime=now"]);
    // A time limit ends a task with this signal.
    slurm(&["scancel", "--batch", "--signal=TERM", &running()]);
    assert!(child.wait().unwrap().success());
    place.succeeds("run y.toml --only method=ncnn --out local");
    assert_eq!(place.results("results/y"), place.results("local/y"));
}

#[test]
#[ignore = "needs scripts/with-slurm"]
fn a_closed_terminal_cancels_nothing_and_a_cancelled_job_stays_cancelled() {
    drain();
    let place = Place::with(&[("x.toml", SWEEP)]);
    let (args, queued) = ("run x.toml --executor slurm --sbatch --hold", || {
        slurm(&["squeue", "--noheader", "--format=%A"])
    });
    let mut child = place.start(args);
    wait_until(|| !queued().is_empty());
    let array = queued();
    signal(&child, "HUP");
    assert!(child.wait().unwrap().code() == Some(130) && queued() == array);

    // This command follows an array that it did not submit.
    let mut child = place.start(args);
    std::thread::sleep(std::time::Duration::from_secs(3));
    slurm(&["scancel", array.trim()]);
    assert!(child.wait().unwrap().code() == Some(1) && queued().is_empty());
    place.succeeds("run x.toml --executor slurm --max-queued 1");
    assert_eq!(place.results("results/x").len(), 6);
}
