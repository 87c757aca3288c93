//! `ncnn regress`.

use super::{Place, number};

/// The crop is a tenth of the rain, and 3 more on loam.
pub(super) fn field() -> String {
    let row = |at: usize| {
        let rain = (at * 37 % 90) as f64 + 10.5;
        format!(
            "{},{},{rain},{:.2}\n",
            ["=loam", "clay", "sand"][at % 3],
            at / 10 * 7,
            rain / 10.0 + if at.is_multiple_of(3) { 3.0 } else { 0.0 }
        )
    };
    format!("soil,plot,rain,crop\n{}", String::from_iter((0..120).map(row)))
}

#[test]
fn a_table_is_fitted_scored_and_predicted_by_column_name() {
    let place = Place::with(&[
        ("field.csv", &field()),
        ("new.tsv", "note\tRAIN\tSoil\n=a\t50\t=loam\nb\t1,234\tclay\nc\tNA\tpeat\n"),
    ]);
    let text =
        place.succeeds("regress fit field.csv --target crop --group plot --plots charts -o model");
    assert!(
        ["3 categories", "On 30 held-out rows", "constant", "linear", "auto"]
            .iter()
            .all(|part| text.contains(part)),
        "{text}"
    );
    assert!(
        place.path("charts/predicted.png").exists()
            && place.path("charts/learning-curve.png").exists()
    );
    let text = place.succeeds("regress predict new.tsv --model model --keep note -o out.csv");
    assert!(
        ["outside the training range", "unseen category", "missing value"]
            .iter()
            .all(|part| text.contains(part)),
        "{text}"
    );
    let rows = place.rows("out.csv");
    assert!(
        rows.len() == 3
            && rows[0]["note"] == "'=a"
            && (number(&rows[0], "prediction") - 8.0).abs() < 0.05
            && number(&rows[1], "prediction") > 10.0,
        "{rows:?}"
    );

    let model =
        convex_inc::Model::from_bytes(&std::fs::read(place.path("model")).unwrap()).unwrap();
    assert_eq!(
        model.predict_row(&[("soil", "=loam".into()), ("rain", 50.0.into())]).unwrap(),
        number(&rows[0], "prediction")
    );

    place.write("lacking.csv", "soil,wind\nclay,3\n");
    place.fails(
        "regress predict lacking.csv --model model -o out.csv",
        &["lacking.csv", "no column `rain`"],
    );
    assert_eq!(place.rows("out.csv"), rows);
    place.fails("regress predict new.tsv --model field.csv", &["not a regression model"]);
    place.fails("regress fit field.csv --target crpo -o model", &["no column `crpo`"]);
    place.fails("regress fit field.csv --target crop -o field.csv", &["also an input"]);
}

#[test]
fn a_spreadsheets_export_gives_the_same_predictions() {
    let saved = format!(
        "\u{FEFF}Trial;;;\r\n;;;\r\n{}",
        field().to_uppercase().replace(',', ";").replace('.', ",").replace('\n', "\r\n")
    );
    let place = Place::with(&[("clean.csv", &field()), ("saved.csv", &saved)]);
    let predictions = ["clean", "saved"].map(|name| {
        assert!(
            place
                .succeeds(&format!(
                    "regress fit {name}.csv --target crop --test clean.csv -o {name}"
                ))
                .contains("On the 120 rows")
        );
        ["clean", "saved"]
            .map(|table| place.output(&format!("regress predict {table}.csv --model {name}")))
    });
    assert!(
        predictions.as_flattened().iter().all(|text| *text == predictions[0][0])
            && predictions[0][0].lines().count() == 121
    );
}

#[test]
fn the_score_of_noise_is_no_better_than_a_constants() {
    let row = |at: u64| {
        format!(
            "{},{},{}\n",
            at / 8,
            at / 8 * 7919 % 101,
            (at / 8).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(17).wrapping_pow(3) >> 54
        )
    };
    let place = Place::with(&[(
        "twins.csv",
        &format!("person,x,y\n{}", String::from_iter((0..800).map(row))),
    )]);
    let text = place.succeeds("regress fit twins.csv --target y --group person -o model");
    let line = text.lines().find(|line| line.trim_start().starts_with("auto")).unwrap();
    assert!(line.split_whitespace().last().unwrap().parse::<f64>().unwrap() < 0.1, "{text}");
}

/// The last fifth of the targets is 100 above the line that the others lie on.
#[test]
fn a_score_on_the_last_rows_has_seen_none_of_them() {
    let row = |at: u32| format!("{},{}\n", at % 7, 2 * (at % 7) + 100 * u32::from(at >= 80));
    let place =
        Place::with(&[("t.csv", &format!("x,y\n{}", String::from_iter((0..100).map(row))))]);
    let rmse = |split: &str| {
        let text = place.succeeds(&format!(
            "regress fit t.csv --target y --method linear --split {split} -o model"
        ));
        assert!(text.contains("On 20 held-out rows, after fitting the other 80"), "{text}");
        let line = text.lines().find(|line| line.trim_start().starts_with("linear")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap()
    };
    assert!((rmse("last") - 100.0).abs() < 0.1);
    assert!(rmse("random") < 70.0);
}

#[test]
fn parquet_gives_the_same_model_as_csv() {
    let place = Place::with(&[("x.toml", &super::SWEEP.replace("repeats = 2", "repeats = 9"))]);
    place.succeeds("run x.toml");
    let [csv, parquet] = ["csv", "parquet"].map(|format| {
        place.succeeds(&format!(
            "regress fit results/x/results.{format} --target test_rmse -o model"
        ));
        place.succeeds(&format!(
            "regress predict results/x/results.{format} --model model --keep job"
        ))
    });
    assert!(csv == parquet && csv.lines().count() == 28);
}
