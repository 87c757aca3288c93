//! What runs, what is reused, and what the tables then hold.

use super::{Place, SWEEP, TRAINING, number};

#[test]
fn only_what_changed_runs_again() {
    let place = Place::with(&[("x.toml", SWEEP)]);
    assert!(place.succeeds("run x.toml").contains("6 of 6 jobs to run"));
    let first = place.rows("results/x/results.csv");
    assert!(!place.succeeds("run x.toml").contains("to run"));
    place.write("x.toml", SWEEP.replace("0.5, 2]", "0.5, 3]"));
    assert!(place.succeeds("run x.toml").contains("2 of 6 jobs to run"));
    let second = place.rows("results/x/results.csv");
    assert!(
        second[..4] == first[..4] && second.len() == 6 && number(&second[5], "method.p") == 3.0
    );
    assert_eq!(place.job_files("results", "record.json").len(), 8);
    assert!(
        place
            .succeeds("run x.toml --rerun method.p=0 --only repeat=1")
            .contains("1 of 3 jobs to run")
    );
    assert_eq!(place.results("results/x").len(), 6);
}

#[test]
fn an_edited_table_is_fitted_again_and_paths_start_from_the_file() {
    let table: String = (0..30).map(|row| format!("{},{}\n", row % 7, row % 7 * 3)).collect();
    let text = "task = 'regression'\n[params]\ndataset = 't.csv'\ntarget = 'y'\nmethod = 'linear'";
    let place = Place::with(&[
        ("study/x.toml", text),
        ("study/t.csv", &format!("x,y\n{table}")),
        ("other.csv", &format!("x,y\n{table}")),
    ]);
    place.succeeds("run study/x.toml");
    assert!(number(&place.results("results/x")[0], "test_rmse") < 1e-4);
    place.write("study/t.csv", format!("x,y\n{table}1,100\n2,100\n"));
    place.succeeds("run study/x.toml");
    assert!(number(&place.results("results/x")[0], "test_rmse") > 1.0);
    assert!(place.succeeds("run study/x.toml --set dataset=other.csv").contains("other"));
}

#[test]
fn quick_and_full_runs_keep_their_own_tables() {
    let place = Place::with(&[("x.toml", SWEEP)]);
    for args in ["run x.toml --quick", "run x.toml", "run x.toml --quick"] {
        place.succeeds(args);
    }
    assert!(place.results("results/x").iter().all(|row| number(row, "neurons") == 20.0));
    assert!(
        place
            .results("results/x@quick")
            .iter()
            .all(|row| number(row, "neurons") == 2.0 && row["variant"] == "quick")
    );
}

#[test]
fn a_job_gives_the_same_metrics_alone_or_among_others() {
    let place = Place::with(&[("x.toml", SWEEP), ("y.toml", TRAINING), ("twin.toml", SWEEP)]);
    assert!(!place.succeeds("run x.toml y.toml twin.toml --jobs 1 --out one").contains("twin: 6"));
    place.succeeds("run x.toml y.toml --jobs 2 --out two");
    place.succeeds("run x.toml --only method.p=0.5 --only repeat=1 --out alone");
    assert!(
        place.results("one/x") == place.results("two/x")
            && place.results("one/y") == place.results("two/y")
    );
    assert_eq!(place.results("alone/x"), place.results("one/twin")[3..4]);
    assert_eq!(
        Vec::from_iter(place.succeeds("status alone").split_whitespace())[5..],
        ["x", "1", "0", "5", "0"]
    );
}

#[test]
fn failed_jobs_are_reported_and_tried_again_and_the_rest_are_kept() {
    let rates = "method = [{ name = 'ncnn', widths = [4, 4], epochs = 3 }]\n'method.learning_rate' = [1e9, 1e-3, 1e12]";
    let place = Place::with(&[(
        "x.toml",
        &format!("{}{rates}", TRAINING.split("method = ").next().unwrap()),
    )]);
    place.fails("run x.toml", &["3 of 3", "diverged", "2 jobs failed"]);
    place.fails("run x.toml", &["2 of 3", "2 jobs failed"]);
    assert_eq!(place.results("results/x").len(), 1);
    assert_eq!(place.succeeds("status results").matches("diverged").count(), 2);
}

#[test]
fn missing_data_is_a_skip_with_instructions_and_an_error_only_if_strict() {
    let place = Place::with(&[("x.toml", &SWEEP.replace("friedman1", "boston"))]);
    assert!(place.succeeds("run x.toml").contains("regression/housing.arff"));
    place.fails("run x.toml --strict", &["--strict"]);
}

#[test]
fn a_solver_that_has_not_converged_is_marked_in_the_table() {
    let place = Place::with(&[("x.toml", TRAINING)]);
    let text = place.succeeds(
        "run x.toml --set method={name='lasso',lambda=1e-8,max_iterations=5} --set export=true",
    );
    assert!(text.contains("stop: not converged"), "{text}");
    assert_eq!(
        ["matrix.npy", "measurements.npy", "images.npy", "images.csv"]
            .map(|name| place.job_files("results", name).len()),
        [1; 4]
    );
}

#[test]
fn the_report_is_rebuilt_without_the_file_and_names_stay_text() {
    let name = "=1+1<b>;$(x)";
    let place = Place::with(&[(
        &format!("{name}.toml"),
        &SWEEP.replace("name =", "label = '=1+1<b>', name ="),
    )]);
    place.succeeds(&format!("run {name}.toml"));
    let page = place.read("results/index.html");
    std::fs::remove_file(place.path(&format!("{name}.toml"))).unwrap();
    std::fs::remove_dir_all(place.path(&format!("results/{name}"))).unwrap();
    place.succeeds("report results");
    assert!(page == place.read("results/index.html") && !page.contains("1<b>"));
    assert_eq!(place.results(&format!("results/{name}"))[0]["method"], "'=1+1<b>");
}

#[test]
fn the_starter_file_runs_and_is_never_overwritten() {
    let place = Place::with(&[]);
    place.succeeds("init");
    place.fails("init", &["experiment.toml"]);
    place.succeeds("run experiment.toml --quick --only measurements=200");
    assert_eq!(place.results("results/experiment@quick").len(), 4);
}

#[cfg(all(feature = "flex", feature = "ndarray"))]
#[test]
fn ndarray_gives_the_same_results_in_a_table_of_its_own() {
    let place = Place::with(&[("x.toml", SWEEP)]);
    place.succeeds("run x.toml");
    place.succeeds("run x.toml --backend ndarray");
    for (flex, ndarray) in place.results("results/x").iter().zip(place.results("results/x@ndarray"))
    {
        assert!((number(flex, "test_rmse") - number(&ndarray, "test_rmse")).abs() < 1e-4);
    }
}
