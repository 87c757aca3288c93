//! The standard experiments.

use super::{Place, number, printed};

#[test]
fn with_no_data_the_generated_sets_run_and_the_rest_are_listed() {
    let place = Place::with(&[]);
    let text = place.succeeds("reproduce all --quick");
    assert!(
        text.contains("mnist is not available") && text.contains("img_align_celeba.zip"),
        "{text}"
    );
    assert_eq!(place.results("results/generated-sensing@quick").len(), 6);
    let verdicts = place.rows("results/scorecard.csv");
    assert!(verdicts.len() > 160 && verdicts.iter().all(|row| row["verdict"] != "reproduced"));
}

#[test]
fn the_convergence_theorem_holds_from_zero_and_is_refuted_below() {
    let place = Place::with(&[]);
    place.succeeds("reproduce theory-convergence");
    for row in place.rows("results/scorecard.csv") {
        let negative = row["item"].contains("below 0") || row["item"].contains("-0.75");
        assert_eq!(row["verdict"], if negative { "refuted" } else { "reproduced" }, "{row:?}");
    }
}

#[test]
#[ignore = "needs the data sets, in the folder that NCNN_DATA names"]
fn real_data_gives_the_papers_figures() {
    let place = Place::with(&[]);
    for args in [
        "reproduce mnist --only method=art --only method=lasso",
        "reproduce convex-sigmoid --only dataset=abalone",
    ] {
        printed(
            place
                .command(args)
                .arg("--strict")
                .env("NCNN_DATA", super::real_data())
                .output()
                .unwrap(),
            0,
        );
    }
    let rows = place.results("results/mnist");
    assert!(
        (number(&rows[0], "rre") - 0.7021).abs() < 0.02
            && (number(&rows[1], "rre") - 0.2808).abs() < 0.04
    );
    let cells = place
        .rows("results/scorecard.csv")
        .into_iter()
        .filter(|row| row["item"].contains("abalone"));
    assert_eq!(cells.filter(|row| row["verdict"] == "reproduced").count(), 8);
}
