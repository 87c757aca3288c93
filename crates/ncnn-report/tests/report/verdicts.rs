use ncnn_report::Status;

use crate::{Report, experiment, repeats};

fn published(better: &str, tolerance: &str, values: &str) -> String {
    format!(
        r#"[[published]]
        source = "Table 1"
        metric = "base"
        where = {{ dataset = "digits", method = "art" }}
        by = "noise"
        better = "{better}"
        tolerance = {{ {tolerance} }}
        values = {{ {values} }}
        "#
    )
}

fn claim(rest: &str) -> String {
    format!("[[claim]]\ntext = 'It is so'\nsource = 'Section 1'\n{}\n", rest.replace("; ", "\n"))
}

#[test]
fn a_figure_is_judged_by_the_tolerance_and_the_direction() {
    let values = r#""0.1" = 2.1, "0.2" = 4.5, "0.4" = 7"#;
    for (better, tolerance, verdicts) in [
        ("lower", "relative = 0.06", ["reproduced", "better", "worse"]),
        ("higher", "relative = 0.06", ["reproduced", "worse", "better"]),
        ("lower", "absolute = 0.06", ["better", "better", "worse"]),
        ("lower", "absolute = 1", ["reproduced"; 3]),
    ] {
        let report = Report::of(&experiment(&published(better, tolerance, values)));
        assert_eq!(report.scorecard("verdict"), verdicts, "{better}, {tolerance}");
        assert_eq!(report.scorecard("ours"), ["2", "4", "8"]);
        assert_eq!(report.scorecard("spread"), ["0.5"; 3]);
        assert!(
            report.text("scorecard.csv").starts_with("experiment,item,metric,paper,ours,verdict,")
        );
    }
}

#[test]
fn other_data_unfinished_repeats_and_variants_are_not_scored() {
    let file = claim("metric = 'base'; where = { dataset = 'digits' }; above = 0")
        + &published("lower", "absolute = 1", r#""0.1" = 2"#);

    let mut other_data = experiment(&file);
    other_data.jobs.iter_mut().for_each(|job| job.columns[0].1 = "faces".into());
    let report = Report::of(&other_data);
    assert_eq!(report.scorecard("verdict"), ["not run"; 2]);
    assert_eq!(report.scorecard("ours"), [""; 2]);

    let mut unfinished = experiment(&file);
    unfinished.jobs[1].status = Status::Failed("it diverged".to_owned());
    let report = Report::of(&unfinished);
    assert_eq!(report.scorecard("verdict"), ["not run"; 2]);
    assert_eq!(report.scorecard("detail"), ["failed: it diverged"; 2]);
    assert!(report.text("study/summary.md").contains("2 of 3"));
    assert_eq!(report.column("study/results.csv", "base").len(), 17);

    let mut quick = experiment(&file);
    quick.variant = Some("quick".to_owned());
    let report = Report::of(&quick);
    assert_eq!(report.scorecard("verdict"), [""; 2]);
    assert_eq!(report.scorecard("experiment"), ["study (quick)"; 2]);
    for file in ["results.csv", "summary.csv", "summary.md", "summary.tex"] {
        assert!(report.text(&format!("study/{file}")).contains("quick"), "{file}");
    }
}

#[test]
fn claims_come_out_either_way() {
    let net = "metric = 'base'; where = { method = 'net' }";
    let art = "metric = 'base'; where = { method = 'art' }";
    let curve = "metric = 'error'; along = 'neurons'; measure = 'largest-rise'";
    let cases = [
        ("metric = 'base'; below = 9.5".to_owned(), "reproduced", 9.0),
        ("metric = 'base'; above = 1; below = 10".to_owned(), "refuted", 1.0),
        (format!("{net}; below = {{ method = 'art' }}"), "refuted", 9.0),
        // Rivals are paired by noise: unpaired, the net's 2 would tie with ART's 2.
        ("metric = 'base'; where = { method = 'net', noise = [0.1, 0.2] }; below = { method = 'art' }".to_owned(), "reproduced", 1.0),
        (format!("{art}; along = 'noise'; measure = 'change'; below = {{ method = 'net' }}"), "reproduced", 6.0),
        (format!("{net}; along = 'noise'; measure = 'ratio'; below = {{ method = 'art' }}"), "refuted", 9.0),
        (format!("{art}; along = 'noise'; measure = 'linearity'; above = 0.99"), "reproduced", 1.0),
        (format!("{art}; along = 'noise'; measure = 'exponent'; above = 1.1"), "refuted", 1.0),
        (format!("{curve}; at = [1, 2, 4]; below = 0"), "reproduced", -0.25),
    ];
    let report =
        Report::of(&experiment(&cases.iter().map(|(rest, ..)| claim(rest)).collect::<String>()));
    for (((rest, verdict, ours), found), figure) in
        cases.iter().zip(report.scorecard("verdict")).zip(report.scorecard("ours"))
    {
        assert_eq!(&found, verdict, "{rest}");
        assert!((figure.parse::<f64>().unwrap() - ours).abs() < 1e-9, "{rest}: {figure}");
    }
    assert!(report.scorecard("detail")[2].starts_with("true in 2 of 3"));
}

#[test]
fn a_claim_without_evidence_is_not_run() {
    let file = [
        "metric = 'error'; at = 11; above = 0",
        "metric = 'base'; where = { noise = [0.1, 0.2] }; along = 'noise'; measure = 'linearity'; above = 0.5",
        "metric = 'base'; where = { method = 'net' }; below = { method = 'lasso' }",
        "metric = 'base'; where = { method = 'net' }; below = { method = 'net' }",
    ];
    assert_eq!(
        Report::of(&experiment(&file.map(claim).concat())).scorecard("verdict"),
        ["not run"; 4]
    );
}

#[test]
fn rivals_may_differ_in_a_field_that_is_part_of_the_label() {
    let mut study = experiment(&claim(
        "metric = 'base'; where = { 'method.search' = 'random' }; below = { 'method.search' = 'backprop' }",
    ));
    study.jobs.clear();
    for (search, p, figure) in
        [("random", 0.0, 1.0), ("random", 0.5, 3.0), ("backprop", 0.0, 2.0), ("backprop", 0.5, 4.0)]
    {
        let mut jobs = repeats(
            &[("method", format!("convex {search}").into()), ("method.p", p.into())],
            &[figure],
        );
        jobs[0].parameters.push(("method.search".to_owned(), search.into()));
        study.jobs.extend(jobs);
    }
    let report = Report::of(&study);
    assert_eq!(report.scorecard("verdict"), ["reproduced"]);
    assert!(report.scorecard("detail")[0].starts_with("true in 2 of 2"));
}
