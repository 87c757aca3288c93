use std::path::Path;

use ncnn_columns::{Column, Table, Typing, setting};
use ncnn_datasets::{Error, TableReader, TableSource};

use super::{offline, put, real_data};

const CLEAN: &str = "soil,rain,yield\nloam,86.5,6.25\nheavy clay,41,4\nloam,1204.5,7\nsand,9,1.5\n";

pub(super) fn read(bytes: impl AsRef<[u8]>) -> Result<Table, Error> {
    let folder = tempfile::tempdir().unwrap();
    TableReader::open(&put(folder.path(), "table.csv", bytes), None)?.read_all(&Typing::default())
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let german = CLEAN.replace(',', ";").replace('.', ",");
    let texts = [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\n\n"),
        CLEAN.replace('\n', "\r\r\n"),
        format!("{CLEAN},,\nTotal,1341,18.75\nAverage,335,4.7\n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " | "),
        CLEAN.replace("heavy clay", "\"heavy clay\"").replace(',', "   "),
        CLEAN.replace("heavy clay", "\"heavy\nclay\"").replace(",1204.5", ", \"1,204.5\""),
        CLEAN.replace("yield\n", "yield\n,mm,t/ha\n"),
        CLEAN.replace("sand", "# a comment\nsoil,rain,yield\nsand"),
        format!("Field trial\nExported,2024\n\n{CLEAN}\nSource: the farm\n"),
        format!("\u{FEFF}Field trial;;\n;;\n{}", german.to_uppercase()),
        format!("sep=;\n{}", german.replace("1204", "1.204")),
        format!(
            "% note\n@RELATION x\n@attribute 'soil' {{loam, 'heavy clay', sand}}\n@attribute rain real\n@attribute yield numeric\n@data\n{}",
            &CLEAN[16..].replace("heavy clay", "'heavy clay'")
        ),
    ];
    let wide = ["\u{FEFF}", CLEAN].concat().encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in texts.map(String::into_bytes).into_iter().chain([wide]) {
        let shown = String::from_utf8_lossy(&bytes).into_owned();
        let table = read(bytes).unwrap_or_else(|error| panic!("{shown}\n{error}"));
        let numeric = table.to_numeric(table.header().find("yield").expect(&shown)).expect(&shown);
        assert_eq!(numeric.inputs, [0.0, 86.5, 1.0, 41.0, 0.0, 1204.5, 2.0, 9.0], "{shown}");
        assert_eq!(numeric.targets, [6.25, 4.0, 7.0, 1.5], "{shown}");
    }
}

#[test]
fn faults_name_their_place_and_cause() {
    for (bytes, expected) in [
        (
            CLEAN.replace("41", "12..5").replace('\n', "\r\n").into_bytes(),
            "line 3 (row 2), column `rain`: `12..5`",
        ),
        (CLEAN.replace("86.5", "8x6").into_bytes(), "line 2 (row 1), column `rain`"),
        (CLEAN.replace("41", "4,1").into_bytes(), "line 3 (row 2) has 4 cells"),
        (CLEAN.replace("sand", "\"sand").into_bytes(), "line 5: a quote is opened"),
        ([CLEAN.as_bytes(), b"l\xF6ss,1,2"].concat(), "line 6 is not UTF-8"),
        (b"a;b\n1.234;5\n2.345;6\n".to_vec(), "can be read in two ways"),
        (b"day,b\n01/02/2024,5\n03/04/2024,6\n".to_vec(), setting!(const "dates = \"day-first\"")),
        (b"\n\n".to_vec(), "empty"),
        (b"a,b\n".to_vec(), "no rows"),
    ] {
        let error = read(bytes).unwrap_err().to_string();
        assert!(error.contains("table.csv") && error.contains(expected), "{error}");
    }
}

fn rows(text: &str) -> (Vec<String>, usize, String) {
    let table = read(text).unwrap_or_else(|error| panic!("{text}\n{error}"));
    (table.header().names().to_vec(), table.rows(), table.notes().join("\n"))
}

#[test]
fn every_row_is_read_and_no_more() {
    let lines =
        |line: &dyn Fn(usize) -> String| String::from_iter((0..30).map(|at| line(at) + "\n"));
    let hashes = lines(&|at| format!("# {at},\"Paris, FR\",{}.5", at * 7 % 30));
    assert_eq!(rows(&format!("unit,city,price\n{hashes}")).1, 30);
    let values = lines(&|at| format!("{}.5,{}.25,{}.1", at * 7 % 30, at * 11 % 30, at * 13 % 30));
    for header in
        ["2020,2021,2023", "0,1,2", "400,450,500", "2024-01,2024-02,2024-03", "1stFlrSF,2ndFlrSF,y"]
    {
        let (names, count, notes) = rows(&format!("{header}\n{values}"));
        assert_eq!((names.join(","), count), (header.to_owned(), 30));
        assert!(!header.contains("Flr") || notes.is_empty(), "{notes}");
    }
    assert_eq!(rows(&format!("3.5,2.25,1.1\n{values}")).1, 31);
    assert!(
        read(format!("3.5,oops,1.1\n{values}"))
            .unwrap_err()
            .to_string()
            .contains(&setting!("header = true"))
    );

    let (_, count, notes) =
        rows(&format!("Title\na,b,c\n\n{values},,\n# note\n{values}Total,9,9\nSource: us\n"));
    assert_eq!(count, 61);
    for part in
        ["1 line above", "1 blank line", "1 comment", "1 row of totals (line 66)", "1 remark"]
    {
        assert!(notes.contains(part), "{notes}");
    }
    for (text, count) in [
        ("a,b\n,\n1,2\n,\n", 3),
        ("x\n1\n\n\"\"\n2\n\n", 4),
        ("x\n1,5\n2,25\n", 2),
        ("brand,price\nShell,1.5\nEsso,1.6\nTotal,1.4\n", 3),
        ("city,rooms\nNice,1\nLyon,2\nParis,\n", 3),
        ("rooms,city\nStudio,Nice\n1,Nice\n1,Lyon\n1,Nice\nStudio,Lyon\n", 5),
    ] {
        assert_eq!(rows(text).1, count, "{text}");
    }
}

#[test]
fn arff_is_read_as_it_is_declared() {
    let header = "@relation r\n@attribute c {NA, null, a, A, 'x\\ty', '?'}\n\
                  @attribute day date \"dd/MM/yyyy\"\n@attribute code numeric\n@data\n";
    let data = "NA,01/02/1970,007,{2}\nnull,?,010 % note\na,02/01/1970,1\nA,?,1,{0}\n'x\\ty',?,1\n'?',?,1\n?,?,1\n{0 a, 2 5} {3}\n";
    let table = read(format!("{header}{data}")).unwrap();
    let Column::Categories { codes, .. } = &table.columns()[0] else { panic!("it is not nominal") };
    assert_eq!(codes, &[0, 1, 2, 3, 4, 5, ncnn_columns::NO_CATEGORY, 2]);
    let days = table.numbers(1).unwrap();
    assert_eq!([days[0], days[2], days[7]], [31.0, 1.0, 0.0]);
    assert_eq!(table.numbers(2).unwrap()[..2], [7.0, 10.0]);
    assert_eq!(table.repeated_by_weight(&[0, 1, 3, 7]), [0, 0, 1, 7, 7, 7]);
    for (row, cause) in
        [("b,?,1", "not among"), ("a,1970-01-01,1", "dd/MM/yyyy"), ("a,?,1,{-1}", "weight")]
    {
        let error = read(format!("{header}{row}\n")).unwrap_err().to_string();
        assert!(error.contains("line 6") && error.contains(cause), "{error}");
    }
}

#[test]
fn a_late_decimal_and_missing_marks_leave_a_column_numeric() {
    let table = read(format!("x,y\n{}1.5,2\n,3\nNA,4\n?,5\n7,\n", "1,1\n".repeat(300)))
        .unwrap()
        .with_target(1)
        .unwrap();
    let Column::Numbers { values, .. } = &table.columns()[0] else { panic!("it is not numeric") };
    assert!(
        values.len() == 304
            && values[300] == 1.5
            && values[301..].iter().all(|value| value.is_nan())
    );
    assert_eq!(table.notes(), ["1 row has no target and is left out"]);
}

#[test]
fn friedmans_first_function_has_its_known_mean() {
    let table = TableSource::Friedman(1).load(&offline(Path::new("")), &Typing::default()).unwrap();
    assert!((table.numbers(10).unwrap().iter().sum::<f64>() / 5000.0 - 14.413).abs() < 0.2);
}

#[test]
#[ignore = "needs the data sets, in the folder that NCNN_DATA names"]
fn real_data_sets_have_the_papers_rows_and_ucis_values() {
    let root = real_data();
    let load = |text| {
        let table =
            TableSource::parse(text, &root).load(&offline(&root), &Typing::default()).unwrap();
        table.to_numeric(table.columns().len() - 1).unwrap()
    };
    let names = [
        "abalone",
        "ailerons",
        "airplane",
        "bank",
        "boston",
        "california",
        "computer",
        "delta-ailerons",
        "delta-elevators",
        "kinematics",
    ];
    assert_eq!(
        names.map(|name| load(name).targets.len()),
        [4177, 13_750, 950, 8192, 506, 20_640, 8192, 7129, 9517, 8192]
    );
    for (name, file) in [("abalone", "uci/abalone.data"), ("boston", "uci/housing.data")] {
        assert!(!root.join(file).exists() || load(name) == load(file), "{name}");
    }
}
