//! One data frame, saved in each format.

use jiff::civil::{Date, date};
use polars::prelude::{
    Column, DataFrame, DataType, Int64Chunked, IntoColumn, KeyValueMetadata, NamedFrom,
    NewChunkedArray, ParquetWriter, Series, TimeUnit, TimeZone,
};
use rand::{RngExt, SeedableRng};
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook, Worksheet};

use super::Place;
use super::table_files::predictions;

#[derive(Clone)]
enum Values {
    Floats(Vec<Option<f64>>),
    Whole(Vec<Option<i64>>),
    Texts(Vec<Option<String>>),
    Flags(Vec<Option<bool>>),
    Dates(Vec<Option<Date>>),
}

type Frame = Vec<(String, Values)>;

impl Values {
    fn texts(&self) -> Vec<String> {
        fn each<T: ToString>(values: &[Option<T>]) -> Vec<String> {
            values
                .iter()
                .map(|value| value.as_ref().map_or_else(String::new, T::to_string))
                .collect()
        }
        match self {
            Self::Floats(values) => each(values),
            Self::Whole(values) => each(values),
            Self::Texts(values) => each(values),
            Self::Flags(values) => each(values),
            Self::Dates(values) => each(values),
        }
    }

    fn column(&self, name: &str) -> Column {
        match self {
            Self::Floats(values) => Column::new(name.into(), values),
            Self::Whole(values) => Column::new(name.into(), values),
            Self::Texts(values) => Column::new(name.into(), values),
            Self::Flags(values) => Column::new(name.into(), values),
            Self::Dates(values) => {
                let days =
                    |day: &Date| (day.duration_since(date(1970, 1, 1)).as_secs() / 86_400) as i32;
                let days = Vec::from_iter(values.iter().map(|day| day.as_ref().map(days)));
                Column::new(name.into(), days).cast(&DataType::Date).unwrap()
            }
        }
    }

    fn write(&self, sheet: &mut Worksheet, top: u32, column: u16) {
        for (row, text) in (top..).zip(self.texts()).filter(|(_, text)| !text.is_empty()) {
            match self {
                Self::Floats(_) | Self::Whole(_) => {
                    sheet.write(row, column, text.parse::<f64>().unwrap())
                }
                Self::Texts(_) => sheet.write(row, column, text),
                Self::Flags(_) => sheet.write(row, column, text == "true"),
                Self::Dates(_) => {
                    let (day, format) = (
                        ExcelDateTime::parse_from_str(&text).unwrap(),
                        Format::new().set_num_format("dd/mm/yy"),
                    );
                    sheet.write_with_format(row, column, &day, &format)
                }
            }
            .unwrap();
        }
    }
}

fn save_parquet(place: &Place, name: &str, columns: Vec<Column>, pandas: &str) {
    let metadata = KeyValueMetadata::from_static(vec![("pandas".into(), pandas.into())]);
    let writer = ParquetWriter::new(std::fs::File::create(place.path(name)).unwrap());
    writer
        .with_key_value_metadata(Some(metadata))
        .finish(&mut DataFrame::new_infer_height(columns).unwrap())
        .unwrap();
}

fn fill(sheet: &mut Worksheet, frame: &Frame, top: u32) {
    for (column, (name, values)) in (0..).zip(frame) {
        sheet.write(top, column, name).unwrap();
        values.write(sheet, top + 1, column);
    }
}

fn save(place: &Place, frame: &Frame) {
    let texts = Vec::from_iter(frame.iter().map(|(_, values)| values.texts()));
    for (name, separator) in [("t.csv", b','), ("t.tsv", b'\t')] {
        let mut file =
            csv::WriterBuilder::new().delimiter(separator).from_path(place.path(name)).unwrap();
        file.write_record(frame.iter().map(|(name, _)| name)).unwrap();
        (0..texts[0].len())
            .for_each(|row| file.write_record(texts.iter().map(|column| &column[row])).unwrap());
    }
    save_parquet(
        place,
        "t.parquet",
        frame.iter().map(|(name, values)| values.column(name)).collect(),
        "{}",
    );
    let mut workbook = Workbook::new();
    fill(workbook.add_worksheet(), frame, 0);
    workbook.save(place.path("t.xlsx")).unwrap();
}

/// Columns of any kind with gaps, and rows that are all gaps. A sheet cannot end in such a row.
fn any_frame(rng: &mut rand_pcg::Pcg64) -> (Frame, usize) {
    let rows = rng.random_range(12..300);
    let is_empty = Vec::from_iter((0..rows).map(|row| row + 1 < rows && rng.random_bool(0.04)));
    let mut frame = Frame::new();
    for index in (0..rng.random_range(2..7)).rev() {
        let (kind, gaps) = if index == 0 {
            (0, 0.0)
        } else {
            (rng.random_range(0..8), rng.random_range(-0.3..0.3))
        };
        let draws = is_empty.iter().map(|&is_empty| {
            (!is_empty && rng.random::<f64>() >= gaps).then(|| rng.random_range(0..100_000_i64))
        });
        let draws = Vec::from_iter(draws);
        let words = ["NA", "Total", "# 1", "Paris, FR", "say \"hi\"", "two\nlines", "É;è", "None"];
        let each = draws.iter();
        let values = match kind {
            0 => Values::Floats(each.map(|it| it.map(|it| it as f64 / 1000.0)).collect()),
            1 => Values::Floats(each.map(|it| it.map(|it| (it - 50_000) as f64 * 1e-9)).collect()),
            2 => Values::Whole(each.map(|it| it.map(|it| it % 40)).collect()),
            3 => Values::Texts(each.map(|it| it.map(|it| words[it as usize % 8].into())).collect()),
            4 => Values::Texts(each.map(|it| it.map(|it| format!("{:05}", it % 4 * 77))).collect()),
            5 => Values::Texts(
                each.map(|it| it.map(|it| format!("{:02}:{:02}", it % 24, it % 59))).collect(),
            ),
            6 => Values::Flags(each.map(|it| it.map(|it| it % 2 == 0)).collect()),
            _ => Values::Dates(
                each.map(|it| {
                    it.map(|it| {
                        date(2020 + it as i16 % 4, 1 + (it % 11) as i8, 1 + (it % 27) as i8)
                    })
                })
                .collect(),
            ),
        };
        frame.push((if index == 0 { "y".into() } else { format!("input {index}") }, values));
    }
    (frame, rows)
}

#[test]
fn any_frame_gives_the_same_predictions_in_every_format() {
    let place = Place::with(&[]);
    let names = ["t.csv", "t.tsv", "t.parquet", "t.xlsx"];
    let seeds = std::env::var("NCNN_TEST_FRAMES").map_or(40, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let (frame, rows) = any_frame(&mut rand_pcg::Pcg64::seed_from_u64(seed));
        save(&place, &frame);
        let mut expected = None;
        for (fitted, other) in names.into_iter().zip(names.into_iter().cycle().skip(1)) {
            place.succeeds(&format!(
                "regress fit {fitted} --target y --method linear --split none -o model"
            ));
            let found = predictions(&place, other);
            assert!(
                found.len() == rows && found == *expected.get_or_insert(found.clone()),
                "seed {seed}, {fitted} and {other}:\n{}",
                place.read("t.csv")
            );
        }
    }
}

#[test]
fn a_time_with_a_zone_is_on_its_own_clock_in_every_format() {
    let text = |hour: i64, offset: i64| {
        format!(
            "2024-01-{:02} {:02}:00:00{offset:+03}:00",
            1 + (hour + offset) / 24,
            (hour + offset) % 24
        )
    };
    let hours = Vec::from_iter(12..200_i64);
    let loads = Vec::from_iter(
        hours.iter().map(|&hour| (hour as f64 * std::f64::consts::TAU / 24.0).sin()),
    );
    let place = Place::with(&[]);
    for (name, offset) in [("local.csv", -5), ("utc.csv", 0)] {
        let rows = hours
            .iter()
            .zip(&loads)
            .map(|(&hour, load)| format!("{},{load}\n", text(hour, offset)));
        place.write(name, format!("time,load\n{}", String::from_iter(rows)));
    }
    // 2024 starts this many seconds after 1970.
    let moments = Int64Chunked::from_iter_values(
        "time".into(),
        hours.iter().map(|hour| (1_704_067_200 + 3600 * hour) * 1000),
    );
    let zoned = moments.into_datetime(
        TimeUnit::Milliseconds,
        TimeZone::opt_try_new(Some("America/New_York")).unwrap(),
    );
    save_parquet(
        &place,
        "t.parquet",
        vec![zoned.into_column(), Column::new("load".into(), &loads)],
        "{}",
    );
    for fitted in ["local.csv", "t.parquet", "utc.csv"] {
        place.succeeds(&format!("regress fit {fitted} --target load --method linear -o model"));
        for name in ["local.csv", "t.parquet", "utc.csv"] {
            let found = predictions(&place, name);
            assert!(
                found.iter().zip(&loads).all(|(found, load)| (found - load).abs() < 1e-3),
                "{fitted}, {name}"
            );
        }
    }
}

#[test]
fn parquets_index_and_nested_columns_are_named_and_not_used() {
    let numbers = |name: &str, step: i64| {
        Column::new(name.into(), Vec::from_iter((0..30).map(|row| row * step % 31)))
    };
    let lists = Column::new("tags".into(), vec![Series::new("".into(), [1, 2]); 30]);
    let columns = vec![
        numbers("x", 3),
        lists,
        Column::new("uuid".into(), vec![&b"\xFF\0"[..]; 30]),
        numbers("shop", 31).cast(&DataType::Float16).unwrap(),
        numbers("y", 5),
        numbers("sample", 7),
    ];
    let place = Place::with(&[]);
    save_parquet(&place, "t.parquet", columns, r#"{"index_columns": ["sample"]}"#);
    let text = place.succeeds("regress fit t.parquet --target last --method linear -o model");
    let words = Vec::from_iter(text.split_whitespace()).join(" ");
    for part in [
        "sample not used: it is an index",
        "tags not used: its type, list,",
        "uuid not used: its type, binary,",
        "shop not used: it is constant",
        "y the target",
    ] {
        assert!(words.contains(part), "{text}");
    }
    place.fails("regress predict t.parquet --model model --keep tags", &["`tags`", "not read"]);
    place.write("cut.parquet", &std::fs::read(place.path("t.parquet")).unwrap()[..300]);
    place.fails("regress predict cut.parquet --model model", &["cut.parquet"]);
}

#[test]
fn a_workbooks_sheet_is_chosen_and_read_as_it_is_shown() {
    let mut workbook = Workbook::new();
    workbook
        .add_worksheet()
        .set_name("Hidden")
        .unwrap()
        .set_hidden(true)
        .write(0, 0, "secret")
        .unwrap();
    for (name, slope) in [("North", 1.0), ("South", 2.0)] {
        let sheet = workbook.add_worksheet().set_name(name).unwrap().set_active(slope == 1.0);
        let values = |slope: f64| {
            Values::Floats((0..20).map(|row| Some(slope * (1.125 + f64::from(row)))).collect())
        };
        sheet.write(0, 0, "A title").unwrap();
        fill(sheet, &vec![("x".into(), values(1.0)), ("y".into(), values(slope))], 2);
        sheet.write(2, 2, "kind").unwrap();
        sheet
            .merge_range(3, 2, 12, 2, "a", &Format::new())
            .unwrap()
            .merge_range(13, 2, 22, 2, "b", &Format::new())
            .unwrap();
    }
    let place = Place::with(&[("new.csv", "x,kind\n10,a\n")]);
    workbook.save(place.path("t.xlsx")).unwrap();
    for (option, expected) in
        [("--decimal comma", 10.0), ("--sheet south", 20.0), ("--sheet 3", 20.0)]
    {
        let text = place
            .succeeds(&format!("regress fit t.xlsx --target y --method linear {option} -o model"));
        assert!(
            !text.contains("missing")
                && (predictions(&place, "new.csv")[0] - expected).abs() < 0.01,
            "{text}"
        );
    }
    place.fails(
        "regress fit t.xlsx --target y --sheet West -o model",
        &["`West`", "`North`, `South`"],
    );
}
