//! What each way of writing a column becomes.

use ncnn_columns::{Column, Kind, NO_CATEGORY};

use super::tables::read;

/// A column of these cells, three times over.
fn column(cells: &[&str]) -> Column {
    let rows = cells.iter().cycle().take(3 * cells.len()).map(|cell| format!("\"{cell}\"\t1.5\n"));
    let table = read(format!("c\ty\n{}", String::from_iter(rows)));
    table.unwrap_or_else(|error| panic!("{cells:?}: {error}")).columns()[0].clone()
}

#[test]
fn amounts_dates_and_times_have_their_values() {
    for (cells, expected) in [
        (&["261 bhp", "0", "0", "0", "90 bhp"][..], &[261.0, 0.0, 0.0, 0.0, 90.0][..]),
        (&[" $-   ", " $(1,344.5)", " $12.25 "], &[0.0, -1344.5, 12.25]),
        (&["€1.25M", "€42K", "€0", "€950"], &[1.25e6, 42e3, 0.0, 950.0]),
        (&["07:30", "22:45", "6:00 PM"], &[7.5, 22.75, 18.0]),
        (&["45:00", "1:30:00"], &[0.75, 1.5]),
        (&["1970-Q1", "1970-Q2", "1971-Q1"], &[0.0, 90.0, 365.0]),
        (&["19700102", "19710101"], &[1.0, 365.0]),
        (&["1970-01-01 18:00:00-05:00", "1970-01-02 06:00:00-04:00"], &[0.75, 1.25]),
    ] {
        let Column::Numbers { values, .. } = column(cells) else {
            panic!("{cells:?} are categories")
        };
        assert_eq!(&values[..expected.len()], expected, "{cells:?}");
    }
    let counts = Vec::from_iter((1..30).map(|at| format!("{at}{}", ["", "K", "M"][at % 3])));
    let found = column(&Vec::from_iter(counts.iter().map(String::as_str)));
    assert!(matches!(found, Column::Numbers { values, .. } if values[..3] == [1e3, 2e6, 3.0]));
    let kelvin = column(&["300K", "295K"]);
    assert!(
        matches!(kelvin, Column::Numbers { format, .. } if format.kind == Kind::Unit("K".into()))
    );
}

#[test]
fn codes_and_steps_are_categories_and_a_name_is_no_gap() {
    for (cells, expected) in [
        (&["06279", "10115", "06279"][..], &[0, 1, 0][..]),
        (&["0", "1", "2", "3+"], &[0, 1, 2, 3]),
        (&["1", "2", "Studio"], &[0, 1, 2]),
        (&["EU", "NA", "", "None"], &[0, 1, NO_CATEGORY, 2]),
        (&["EU", "NA", "AS"], &[0, NO_CATEGORY, 1]),
    ] {
        let Column::Categories { codes, .. } = column(cells) else {
            panic!("{cells:?} are numbers")
        };
        assert_eq!(&codes[..expected.len()], expected, "{cells:?}");
    }
}

#[test]
fn one_error_names_every_column_with_a_bad_cell() {
    let rows = String::from_iter((0..40).map(|at| format!("{at}.5,{at} kg,{at}%\n")));
    let error = read(format!("a,b,c\n{rows}1..5,7,0.5\n")).unwrap_err().to_string();
    assert!(
        ["`a`: `1..5`", "`b`: `7` lacks", "`c`: `0.5` lacks"].iter().all(|it| error.contains(it)),
        "{error}"
    );
}

#[test]
fn an_index_of_row_numbers_is_no_input_and_one_of_dates_is() {
    let is_read = |header: &str, index: &dyn Fn(usize) -> String| {
        let rows =
            String::from_iter((0..30).map(|at| format!("{},{at}.5,2.5\n", index(at * 7 % 30))));
        read(format!("{header}\n{rows}")).unwrap().columns()[0] != Column::Ignored
    };
    for header in [",x,y", "\"\",x,y", "x,y", "Unnamed: 0,x,y", "index,x,y"] {
        assert!(!is_read(header, &|row| (3 * row).to_string()), "{header}");
    }
    assert!(is_read(",x,y", &|row| format!("2024-01-{:02}", row + 1)));
    assert!(is_read(",x,y", &|row| (1990 + row).to_string()));
    assert!(is_read("temperature,x,y", &|row| row.to_string()));
}
