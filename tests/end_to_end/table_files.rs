//! Tables as people bring them to `regress` and to experiments.

use super::regress::field;
use super::{Place, number};

pub(super) fn predictions(place: &Place, table: &str) -> Vec<f64> {
    let text = place.output(&format!("regress predict {table} --model model"));
    text.lines().skip(1).map(|line| line.parse().unwrap()).collect()
}

fn lines(header: &str, count: usize, line: impl Fn(usize) -> String) -> String {
    format!("{header}\n{}", String::from_iter((0..count).map(|at| line(at) + "\n")))
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], slack: f64) {
    let is_near =
        found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < slack);
    assert!(found.len() == expected.len() && is_near, "{found:?}");
}

#[test]
fn an_experiment_has_every_column_option_and_says_how_columns_were_used() {
    let row = |at: usize| {
        format!(
            "{at};{};{};{},5",
            at / 4,
            at + 1000,
            if at % 9 == 4 { -999 } else { 2 * at as i32 }
        )
        .replace("-999,5", "-999")
    };
    let mut table = lines("temperature;batch;id;pressure", 101, row).into_bytes();
    table.splice(..0, *b"Essai \xE9\n");
    let experiment = "task = 'regression'\n[params]\ndataset = 't.csv'\ntarget = 'pressure'\nmethod = 'linear'\nencoding = 'latin1'\n";
    let place = Place::with(&[("x.toml", experiment)]);
    place.write("t.csv", table);
    place.fails("run x.toml", &["-999", "missing = [-999]"]);
    place.write("x.toml", format!("{experiment}missing = [-999]\ngroup = 'batch'\nheader = true\ndecimal = 'comma'\ndates = 'day-first'"));
    place.succeeds("run x.toml");
    let result = &place.results("results/x")[0];
    assert!(number(result, "test_rmse") < 0.01);
    assert_eq!([&result["inputs"], &result["not_used"]], ["temperature (number)", "batch, id"]);
    assert!(result["reading"].contains("11 rows have no target"));
    assert!(place.succeeds("run x.toml --set numeric=['id']").contains("id (number)"));
    place.fails("run x.toml --set sheet=2", &["only to a workbook"]);
}

#[test]
fn a_row_of_empty_cells_keeps_its_place() {
    let place = Place::with(&[
        ("field.csv", &field()),
        ("new.csv", "soil,plot,rain\n,,\nclay,7,20\n\n,,\nclay,7,80\n,,\n"),
    ]);
    place.succeeds("regress fit field.csv --target crop --method linear -o model");
    let found = predictions(&place, "new.csv");
    assert_near(&found, &[found[0], 2.0, found[0], 8.0, found[0]], 0.01);
    assert!(
        place.succeeds("regress predict new.csv --model model").contains("1 blank line (line 4)")
    );
}

#[test]
fn one_order_of_dates_serves_a_whole_file_or_pipe() {
    let training = lines("day,y", 336, |at| {
        format!("{:02}/{:02}/2023,{}", at % 28 + 1, at / 28 + 1, at / 28 + 1)
    });
    let late_evidence =
        lines("day", 9000, |at| if at < 8999 { "03/01/2023" } else { "03/13/2023" }.into());
    let place = Place::with(&[("t.csv", &training), ("new.csv", &late_evidence)]);
    place.succeeds("regress fit t.csv --target y --method linear -o model");
    assert_near(&predictions(&place, "new.csv"), &[3.0; 9000], 0.6);
    let piped = place.shell("cat new.csv | ncnn regress predict /dev/stdin --model model").stdout;
    assert_eq!(
        String::from_utf8(piped).unwrap(),
        place.output("regress predict new.csv --model model")
    );
    place.write("new.csv", late_evidence.replacen("03/01", "13/01", 1));
    place.fails("regress predict new.csv --model model", &["row 9000", "the month first"]);
}

#[test]
fn a_category_called_na_is_no_gap() {
    let row = |at: usize| ["NA,50", ",0", "None,-30", "EU,10"][at % 4].to_owned();
    let place = Place::with(&[
        ("t.csv", &lines("region,y", 80, row)),
        ("new.csv", "region\nNA\n\"\"\nNone\nEU\nn/a\n"),
    ]);
    place.succeeds("regress fit t.csv --target y --method linear -o model");
    assert_near(&predictions(&place, "new.csv"), &[50.0, 0.0, -30.0, 10.0, 0.0], 0.1);
}

#[test]
fn arffs_weights_count() {
    let rows = lines("@data", 60, |at| format!("{},{}", at / 2 % 2, ["0,{3}", "8"][at % 2]));
    let place = Place::with(&[(
        "t.arff",
        &format!("@relation r\n@attribute x real\n@attribute y real\n{rows}"),
    )]);
    place.succeeds("regress fit t.arff --target y --method linear -o model");
    assert_near(&predictions(&place, "t.arff"), &[2.0; 60], 1e-3);
}

#[test]
fn what_cannot_be_a_target_or_a_value_is_named() {
    let row = |at: usize| {
        format!(
            "{at}%,{},{}",
            ["yes", "no"][at % 2],
            if at.is_multiple_of(5) { -200 } else { at as i32 }
        )
    };
    let place = Place::with(&[
        ("t.csv", &lines("share,sold,y", 50, row)),
        ("new.csv", "share,sold\n50%,no\n0.5,no\n"),
    ]);
    place.fails("regress fit t.csv --target sold -o model", &["regression", "`yes`", "classifier"]);
    place.fails(
        "regress fit t.csv --target y -o model",
        &["10 of 50 rows", "--missing -200", "--real -200"],
    );
    assert!(
        place.succeeds("regress fit t.csv --target y --real -200 -o model").contains("all 50 rows")
    );
    assert!(
        place
            .succeeds("regress fit t.csv --target y --missing -200 -o model")
            .contains("all 40 rows")
    );
    place.fails("regress predict new.csv --model model", &["row 2", "`0.5` lacks the %"]);
}

#[test]
fn kept_text_is_as_it_was() {
    let notes = ["said, \"no\", \"yes\"", "one\rtwo\r\nthree\n", " padded ", "a,\" \",b"];
    let rows = notes.map(|note| format!("clay,7,20,\"{}\"\r\n", note.replace('"', "\"\"")));
    let place = Place::with(&[
        ("field.csv", &field()),
        ("new.csv", &format!("soil,plot,rain,note\r\n{}", rows.concat())),
    ]);
    place.succeeds("regress fit field.csv --target crop --method linear -o model");
    place.succeeds("regress predict new.csv --model model --keep note -o out.csv");
    assert_eq!(Vec::from_iter(place.rows("out.csv").iter().map(|row| &row["note"])), notes);
}

#[test]
fn another_encoding_is_refused_until_it_is_named() {
    let place = Place::with(&[("new.csv", "city\nNîmes\n")]);
    place.write("t.csv", [&b"city,y\n"[..], &b"N\xEEmes,1\nLyon,5\n".repeat(10)].concat());
    place.fails("regress fit t.csv --target y -o model", &["line 2", "--encoding"]);
    place.fails("regress fit t.csv --target y --encoding klingon -o model", &["`klingon`"]);
    place.succeeds("regress fit t.csv --target y --method linear --encoding windows-1252 -o model");
    assert_near(&predictions(&place, "new.csv"), &[1.0], 0.01);
}

#[test]
fn experiments_in_two_folders_each_read_their_own_file_of_one_name() {
    let experiment =
        "task = 'regression'\n[params]\ndataset = 't.csv'\ntarget = 'y'\nmethod = 'linear'";
    let place = Place::with(&[
        ("a/first.toml", experiment),
        ("a/t.csv", &lines("u,y", 30, |at| format!("{at}.5,{at}"))),
        ("b/second.toml", experiment),
        ("b/t.csv", &lines("v,y", 30, |at| format!("{at}.5,{at}"))),
    ]);
    place.succeeds("run a/first.toml b/second.toml");
    assert_eq!(place.results("results/first")[0]["inputs"], "u (number)");
    assert_eq!(place.results("results/second")[0]["inputs"], "v (number)");
}
