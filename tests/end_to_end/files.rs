//! Experiment files: their expansion, and their faults.

use std::collections::BTreeSet;

use rand::{RngExt, SeedableRng};

use super::{Place, SWEEP, TRAINING, printed, workspace};

#[test]
fn a_fault_is_reported_with_its_line_before_any_job_runs() {
    for (text, expected) in [
        (
            SWEEP.replace("train =", "trian ="),
            &["bad.toml:6:", "`trian`", "nearest is `train`"][..],
        ),
        (SWEEP.replace("repeats", "repeat"), &["bad.toml:2:", "nearest is `repeats`"]),
        (SWEEP.replace("0.5, 2", "\n0.5,\n-1"), &["bad.toml:13:", "`p` must be above -1"]),
        (SWEEP.replace("0, 0.5, 2", ""), &["bad.toml:11:", "is empty"]),
        (SWEEP.replace("method.p", "method.sweeps"), &["bad.toml:11:", "no method here has"]),
        (SWEEP.replace("\"convex\"", "\"convx\""), &["bad.toml:8:", "nearest is `convex`"]),
        (SWEEP.replace("neurons\" = 2", "neurons\" = 0"), &["bad.toml:14:", "`neurons` must be"]),
        (SWEEP.replace("train = 200", "train = 9000"), &["bad.toml:6:", "5000 rows"]),
        (SWEEP.replace("= 100", "= "), &["bad.toml:7:"]),
        (SWEEP.replace("repeats = 2", "repeats = 400000"), &["bad.toml:2:", "a million"]),
        (
            format!("{SWEEP}[[chart]]\nname = 'c'\nx = 'method.p'\ny = 'tset_rmse'"),
            &["bad.toml:18:", "test_rmse"],
        ),
        (
            TRAINING.replace("epochs = 400", "epochs = 0"),
            &["bad.toml:11:", "`epochs` must be from 1"],
        ),
        (TRAINING.replace("widths", "kernels = [3, 20], widths"), &["bad.toml:11:", "cover 60"]),
        (TRAINING.replace("stages", "stagse"), &["bad.toml:12:", "nearest is `stages`"]),
        (
            TRAINING.replace("measurements = 40", "sensing_matrix = 'a.npy'"),
            &["bad.toml:7:", "`noise_std` must be given"],
        ),
    ] {
        let place = Place::with(&[("good.toml", SWEEP), ("bad.toml", &text)]);
        place.fails("run good.toml bad.toml", expected);
        assert!(!place.path("results/jobs").exists());
    }
    let place = Place::with(&[("a/x.toml", SWEEP), ("b/x.toml", TRAINING)]);
    place.fails(
        "run a/x.toml --set method.trails=3",
        &["--set method.trails", "nearest is `trials`"],
    );
    place.fails("run a/x.toml --only method=art", &["no job has"]);
    place.fails("run a/x.toml b/x.toml", &["stem `x`"]);
    place.succeeds("run a/x.toml");
    place.fails("run b/x.toml", &["same stem"]);
}

#[test]
fn a_huge_matrix_is_refused_without_being_expanded() {
    let axes: String = (0..40).map(|axis| format!("axis{axis} = [1, 2, 3]\n")).collect();
    Place::with(&[("huge.toml", &format!("task = 'theory'\n[matrix]\n{axes}"))])
        .fails("run huge.toml", &["a million"]);
}

#[test]
fn random_matrices_expand_to_what_nested_loops_give() {
    let (place, mut rng) = (Place::with(&[]), rand_pcg::Pcg64::seed_from_u64(0));
    for _ in 0..25 {
        let [trains, trials] =
            [100, 1].map(|first| Vec::from_iter(first..first + rng.random_range(1..4)));
        let (repeats, banned) =
            (rng.random_range(2..4), (rng.random_range(100..103), rng.random_range(1..4)));
        place.write("m.toml", format!(
            "task = 'regression'\nrepeats = {repeats}\nexclude = [{{ train = {}, method.trials = {} }}]\n[params]\ndataset = 'friedman2'\n\
             [matrix]\nmethod = ['linear', 'convex']\ntrain = {trains:?}\nmethod-trials = {trials:?}",
            banned.0, banned.1
        ).replace("method-trials", "'method.trials'"));
        let mut expected = Vec::new();
        for (train, repeat) in
            trains.iter().flat_map(|&train| (0..repeats).map(move |repeat| (train, repeat)))
        {
            expected.push(format!("linear train={train} #{repeat}"));
            let allowed = trials.iter().filter(|&&trials| (train, trials) != banned);
            expected
                .extend(allowed.map(|trials| {
                    format!("convex train={train} method.trials={trials} #{repeat}")
                }));
        }
        let listed = place.succeeds("run m.toml --dry-run");
        let (ids, mut found): (BTreeSet<_>, Vec<_>) =
            listed.lines().filter_map(|line| line.split_once(" pending m / friedman2 ")).unzip();
        found.sort();
        expected.sort();
        assert!(found == expected && ids.len() == found.len(), "{listed}");
    }
    assert!(!place.path("results").exists());
}

#[test]
fn namesakes_are_labelled_by_the_fields_in_which_they_differ() {
    let methods = "method = [{ name = 'convex', p = 1, neurons = 3 }, { name = 'convex', p = 2, neurons = 3 }, { name = 'linear', label = 'plane' }]";
    let place = Place::with(&[(
        "x.toml",
        &format!("task = 'regression'\nparams.dataset = 'friedman3'\n[matrix]\n{methods}"),
    )]);
    place.succeeds("run x.toml");
    assert_eq!(
        Vec::from_iter(place.results("results/x").iter().map(|row| &row["method"])),
        ["convex (p=1)", "convex (p=2)", "plane"]
    );
}

#[test]
fn the_environment_overrides_the_file_and_set_overrides_both() {
    let place = Place::with(&[("x.toml", SWEEP)]);
    let jobs =
        |args| printed(place.command(args).env("NCNN_SET_REPEATS", "5").output().unwrap(), 0);
    assert!(jobs("run x.toml --dry-run").contains("x: 15 jobs"));
    assert!(
        jobs("run x.toml --dry-run --set repeats=1 --set matrix.train=[50,60]")
            .contains("x: 6 jobs")
    );
    // A new method inherits nothing, and the dotted axis no longer applies.
    assert!(jobs("run x.toml --dry-run --set method=linear").contains("x: 5 jobs"));
}

/// A misspelt key makes the binary list the valid ones.
#[test]
fn the_manual_names_every_key() {
    let (place, manual) = (
        Place::with(&[]),
        std::fs::read_to_string(workspace().join("docs/experiments.md")).unwrap(),
    );
    let valid = |text: String| -> Vec<String> {
        place.write("x.toml", text);
        let message = printed(place.command("run x.toml --dry-run").output().unwrap(), 1);
        message
            .split_once("there are ")
            .map_or_else(Vec::new, |(_, list)| list.trim().split(", ").map(str::to_owned).collect())
    };
    let mut keys = valid("zzz = 1".to_owned());
    for table in ["[slurm]", "[[table]]", "[[chart]]", "[[grid]]", "[[published]]", "[[claim]]"] {
        keys.extend(valid(format!("task = 'theory'\n{table}\nzzz = 1")));
    }
    for task in valid("task = 'zzz'".to_owned()) {
        keys.extend(valid(format!("task = '{task}'\nparams.zzz = 1")));
        for name in valid(format!("task = '{task}'\nparams.method = 'zzz'")) {
            keys.extend(valid(format!(
                "task = '{task}'\nparams.method = {{ name = '{name}', zzz = 1 }}"
            )));
            keys.push(name);
        }
    }
    assert!(keys.len() > 150, "{keys:?}");
    keys.retain(|key| {
        !["`{}`", "`[{}]`", "`[[{}]]`"].iter().any(|form| manual.contains(&form.replace("{}", key)))
    });
    assert!(keys.is_empty(), "docs/experiments.md lacks {keys:?}");
}
