//! Kills, signals, damage and rivals.

use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};

use super::{Place, SWEEP, TRAINING, signal, wait_until};

#[test]
fn fifty_kills_leave_the_metrics_of_a_clean_run() {
    let place = Place::with(&[
        ("x.toml", &SWEEP.replace("repeats = 2", "repeats = 20")),
        ("y.toml", TRAINING),
    ]);
    let start = Instant::now();
    place.succeeds("run x.toml y.toml --out clean");
    let (whole, mut rng) = (start.elapsed(), rand_pcg::Pcg64::seed_from_u64(0));
    let mut out = 0;
    for _ in 0..50 {
        let mut child = place.start(&format!("run x.toml y.toml --out killed{out}"));
        std::thread::sleep(whole.mul_f64(rng.random_range(0.0..0.12)) + Duration::from_millis(5));
        child.kill().unwrap();
        // A sweep that got to its end is followed by a new one, so that every kill has work to cut.
        out += usize::from(child.wait().unwrap().success());
    }
    for out in 0..=out {
        place.succeeds(&format!("run x.toml y.toml --out killed{out}"));
        for name in ["x", "y"] {
            assert_eq!(
                place.results(&format!("killed{out}/{name}")),
                place.results(&format!("clean/{name}"))
            );
        }
    }
}

#[test]
fn a_signal_saves_training_and_a_second_runner_is_refused_meanwhile() {
    let place = Place::with(&[("y.toml", TRAINING)]);
    for name in ["INT", "TERM"] {
        let args = format!("run y.toml --only method=ncnn --set method.epochs=3000 --out {name}");
        let mut child = place.start(&args);
        wait_until(|| !place.job_files(name, "checkpoint.safetensors").is_empty());
        signal(&child, "STOP");
        place.fails(&args, &["another ncnn is using"]);
        signal(&child, name);
        signal(&child, "CONT");
        assert_eq!(child.wait().unwrap().code(), Some(130));
        assert!(place.succeeds(&args).contains("resuming from step"));
        assert!(place.job_files(name, "checkpoint.safetensors").is_empty());
    }
    let [first, second] = ["INT", "TERM"]
        .map(|out| std::fs::read(&place.job_files(out, "model.safetensors")[0]).unwrap());
    assert!(first == second);
}

#[test]
fn a_damaged_record_is_run_again_and_a_newer_one_is_refused() {
    let place = Place::with(&[("x.toml", SWEEP)]);
    place.succeeds("run x.toml");
    let (clean, records) = (place.results("results/x"), place.job_files("results", "record.json"));
    let edit = |at: usize, old, new| {
        std::fs::write(
            &records[at],
            std::fs::read_to_string(&records[at]).unwrap().replace(old, new),
        )
        .unwrap()
    };
    std::fs::write(&records[0], "").unwrap();
    edit(1, "\"test_rmse\",", "\"test_rmse\",1");
    std::fs::write(records[2].with_file_name("outputs.json"), "{").unwrap();
    assert!(place.succeeds("run x.toml").contains("3 of 6 jobs to run"));
    assert_eq!(place.results("results/x"), clean);
    edit(3, "\"version\":1", "\"version\":2");
    place.fails("run x.toml", &["format version 2", "upgrade"]);
}

#[test]
fn a_result_that_cannot_be_written_is_an_error_and_no_row() {
    let place = Place::with(&[("x.toml", SWEEP)]);
    let listed = place.succeeds("run x.toml --dry-run");
    // Renaming a file onto a folder fails, as writing to a full disk does.
    let obstacle = format!("results/jobs/{}/outputs.json", &listed[..24]);
    place.write(&format!("{obstacle}/file"), "");
    place.fails("run x.toml --jobs 1", &["cannot write", "outputs.json"]);
    assert!(place.results("results/x").is_empty());
    std::fs::remove_dir_all(place.path(&obstacle)).unwrap();
    assert!(place.succeeds("run x.toml").contains("6 of 6 jobs to run"));
}
