use std::fs::File;

use ncnn_report::{Experiment, Section, Status, write_index};
use polars::prelude::{ParquetReader, SerReader};

use crate::{Report, experiment, repeats};

#[test]
fn a_curve_is_pivoted_beside_the_published_figures() {
    let report = Report::of(&experiment(
        r#"
        [[table]]
        name = "t"
        where = { noise = 0.1 }
        metrics = "error"
        at = [2, 4, 20]
        rows = "method"
        columns = "neurons"
        decimals = 2

        [[published]]
        source = "Table 2"
        metric = "error"
        where = { noise = 0.1 }
        by = "method"
        at = [2, 4]
        better = "lower"
        tolerance = { relative = 0.06 }
        values = { art = [2.6, 2.3] }
        "#,
    ));
    let expected = "\
| method | neurons = 2       | neurons = 4       | neurons = 20 |
|--------|-------------------|-------------------|--------------|
| art    | 2.50 ± 0.50 (2.6) | 2.25 ± 0.50 (2.3) | –            |
| net    | 1.50 ± 0.50       | 1.25 ± 0.50       | –            |";
    assert!(report.text("study/t.md").contains(expected), "{}", report.text("study/t.md"));
    assert!(report.text("study/t.tex").contains(r"art & 2.50 $\pm$ 0.50 (2.6) & 2.25"));
    assert_eq!(report.column("study/t.csv", "neurons = 4"), ["2.25", "1.25"]);
    assert_eq!(report.column("study/t.csv", "neurons = 4 (paper)"), ["2.3", ""]);
    assert!(report.section.terminal().contains("2 reproduced"));
}

#[test]
fn an_axis_that_is_not_named_is_never_averaged() {
    let report =
        Report::of(&experiment("[[table]]\nname = 't'\nmetrics = 'base'\ncolumns = 'method'"));
    assert_eq!(report.column("study/t.csv", "noise"), ["0.1", "0.2", "0.4"]);
    assert_eq!(report.column("study/t.csv", "net"), ["1", "2", "9"]);
}

#[test]
fn notes_say_which_method_they_concern() {
    let mut study = experiment("");
    for (index, job) in study.jobs.iter_mut().enumerate() {
        job.notes.push((
            "stop".to_owned(),
            if index == 0 { "not converged" } else { "converged" }.to_owned(),
        ));
    }
    assert!(
        Report::of(&study)
            .section
            .terminal()
            .contains("stop: not converged (art); converged (art, net)")
    );
}

#[test]
fn names_stay_text_everywhere() {
    let markup = "<b>; $(x)";
    let mut study = experiment(&format!(
        "title = '{markup}'\n[[chart]]\nname = 'c'\nx = '=A1'\ny = 'base'\n[[claim]]\ntext = '=1+1'\nmetric = 'base'\nabove = 0"
    ));
    study.name = "=1+1".to_owned();
    study.jobs = ["=1+1", markup, "a\u{1b}[2J\nb"]
        .map(|name| repeats(&[("=A1", name.into())], &[1.0]))
        .concat();
    let report = Report::of(&study);

    assert_eq!(report.column("study/results.csv", "'=A1")[..2], ["'=1+1", markup]);
    assert_eq!(report.column("study/summary.csv", "'=A1")[0], "'=1+1");
    assert_eq!([report.scorecard("experiment"), report.scorecard("item")], [["'=1+1"]; 2]);
    for file in ["index.html", "study/c.svg"] {
        let text = report.text(file);
        assert!(text.contains("&lt;b&gt;; $(x)") && !text.contains("<b>"), "{file}");
    }
    assert!(
        !report.text("study/c.svg").contains('\u{1b}')
            && !report.section.terminal().contains('\u{1b}')
    );

    let parquet =
        ParquetReader::new(File::open(report.out.path().join("study/results.parquet")).unwrap());
    assert_eq!(
        parquet.finish().unwrap().column("=A1").unwrap().str().unwrap().get(0),
        Some("=1+1")
    );
}

#[test]
fn an_experiment_without_results_says_why() {
    let mut study =
        experiment("[[chart]]\nname = 'c'\nx = 'noise'\ny = 'base'\n[[grid]]\nname = 'g'");
    for job in &mut study.jobs {
        job.status = Status::Skipped("get the data first".to_owned());
        job.metrics.clear();
    }
    let report = Report::of(&study);
    assert!(report.text("index.html").contains("18 of 18 jobs skipped: get the data first"));
    assert_eq!(report.text("study/results.csv"), "dataset,method,noise,repeat,job\n");
    assert_eq!(Report::of(&Experiment::default()).section.terminal(), "");
}

#[test]
fn a_stored_section_gives_the_same_page_even_with_infinite_figures() {
    let mut study = experiment(
        "[[claim]]\ntext = 'a'\nmetric = 'base'\nbelow = 10\n[[chart]]\nname = 'c'\nx = 'noise'\ny = 'base'",
    );
    study.jobs[0].metrics[0].1 = f64::INFINITY;
    let report = Report::of(&study);
    let page = report.text("index.html");
    assert_eq!(report.scorecard("verdict"), ["fails"]);

    let stored: Section =
        serde_json::from_str(&serde_json::to_string(&report.section).unwrap()).unwrap();
    write_index(report.out.path(), &[stored]).unwrap();
    assert_eq!(report.text("index.html"), page);
}
