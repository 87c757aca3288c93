//! Parquet files, through Polars. Cells come out as a text file of the same frame would have them.

use std::fs::File;
use std::panic::{AssertUnwindSafe, PanicHookInfo, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use ncnn_columns::{Cells, Declared, RawTable, quoted};
use ncnn_datasets::duration_text;
use polars::prelude::{ArrowDataType, Column, DataType, ParquetReader, SerReader, TimeUnit};
use serde::Deserialize;

use crate::Error;
use crate::error::At;

/// How a file is read. A model reads new rows as it read its training rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Edition {
    /// As a text file of the same frame: times on their zone's clock, and the index first.
    Current,
    /// For regression models of format version 1: times in UTC, and columns as they are stored.
    First,
}

pub(crate) struct Parquet {
    path: PathBuf,
    edition: Edition,
    fields: Vec<Field>,
    /// An index that has a name, and that pandas has stored as a range and not as a column.
    ranges: Vec<RangeIndex>,
    rows: usize,
    rows_read: usize,
}

struct Field {
    /// Its name in the file, and in the table.
    stored_name: String,
    name: String,
    declared: Option<Declared>,
    zone: Option<String>,
}

/// What pandas keeps under the metadata key `pandas`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Pandas {
    index_columns: Vec<serde_json::Value>,
    columns: Vec<PandasColumn>,
}

#[derive(Deserialize)]
struct PandasColumn {
    field_name: Option<String>,
    pandas_type: String,
}

#[derive(Deserialize)]
struct RangeIndex {
    name: String,
    start: i64,
    step: i64,
}

/// Any error of Polars, jiff or the system, of which only the message is kept.
type Failure = Box<dyn std::error::Error>;

/// Calls of [`guarded`] that are under way.
static READERS: AtomicUsize = AtomicUsize::new(0);

/// Whether this panic is Polars' on a damaged Parquet file, which the reader turns into an error. A
/// program's panic hook can ask, and then need not print it.
pub fn is_caught(panic: &PanicHookInfo) -> bool {
    READERS.load(Ordering::SeqCst) > 0
        && panic.location().is_some_and(|place| place.file().contains("polars"))
}

fn guarded<T>(path: &Path, read: impl FnOnce() -> Result<T, Failure>) -> Result<T, Error> {
    READERS.fetch_add(1, Ordering::SeqCst);
    let outcome = catch_unwind(AssertUnwindSafe(read));
    READERS.fetch_sub(1, Ordering::SeqCst);
    let damaged = "it is damaged, or of a kind that Polars does not read";
    outcome.unwrap_or_else(|_| Err(damaged.into())).map_err(Error::foreign).reading(path)
}

/// The name of a type that holds no single number, time or text.
fn unread_type(kind: &ArrowDataType) -> Option<&str> {
    use ArrowDataType::*;
    match kind {
        Null | Boolean | Int8 | Int16 | Int32 | Int64 | UInt8 | UInt16 | UInt32 | UInt64
        | Float16 | Float32 | Float64 | Decimal(..) | Decimal32(..) | Decimal64(..)
        | Timestamp(..) | Date32 | Date64 | Time32(_) | Time64(_) | Duration(_) | Utf8
        | LargeUtf8 | Utf8View => None,
        Dictionary(_, values, _) => unread_type(values),
        Extension(extension) => Some(&extension.name),
        List(_) | LargeList(_) | FixedSizeList(..) => Some("list"),
        Struct(_) => Some("struct"),
        Map(..) => Some("map"),
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Some("binary"),
        _ => Some("other"),
    }
}

impl Parquet {
    pub(super) fn open(path: &Path, edition: Edition) -> Result<Self, Error> {
        guarded(path, || {
            let mut reader = ParquetReader::new(File::open(path)?);
            let entries = reader.get_metadata()?.key_value_metadata.iter().flatten();
            let pandas =
                entries.filter(|entry| entry.key == "pandas").find_map(|it| it.value.clone());
            let pandas: Pandas =
                pandas.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
            let declared = |name: &str, kind: &ArrowDataType| {
                let is_categorical = |it: &PandasColumn| {
                    it.field_name.as_deref() == Some(name) && it.pandas_type == "categorical"
                };
                if let Some(kind) = unread_type(kind) {
                    Some(Declared::Unread(kind.to_owned()))
                } else if matches!(kind, ArrowDataType::Dictionary(..))
                    || pandas.columns.iter().any(is_categorical)
                {
                    Some(Declared::Categories(Vec::new()))
                } else {
                    pandas
                        .index_columns
                        .iter()
                        .any(|index| index == name)
                        .then_some(Declared::Index)
                }
            };
            let schema = reader.schema()?;
            let mut fields = Vec::from_iter(schema.iter_values().map(|field| Field {
                stored_name: field.name.to_string(),
                name: field.name.to_string(),
                declared: declared(&field.name, &field.dtype),
                zone: match &field.dtype {
                    ArrowDataType::Timestamp(_, zone) => zone.as_ref().map(ToString::to_string),
                    _ => None,
                },
            }));
            if edition == Edition::Current {
                let level = |field: &Field| {
                    pandas.index_columns.iter().position(|it| *it == field.stored_name)
                };
                fields.sort_by_key(|field| level(field).unwrap_or(usize::MAX));
                // An index of dates or labels is an input, and has no name in a text file.
                for field in fields.iter_mut().filter(|it| it.name.starts_with("__index_level_")) {
                    if schema.get(&field.name).is_some_and(|it| it.dtype != ArrowDataType::Int64) {
                        field.name.clear();
                    }
                }
            }
            let ranges =
                pandas.index_columns.iter().filter_map(|index| RangeIndex::deserialize(index).ok());
            let ranges = ranges
                .filter(|it| edition == Edition::Current && !schema.contains(&it.name))
                .collect();
            Ok(Self {
                path: path.to_owned(),
                edition,
                fields,
                ranges,
                rows: reader.num_rows()?,
                rows_read: 0,
            })
        })
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let zoned =
            self.fields.iter().filter(|it| it.zone.is_some() && self.edition == Edition::First);
        let note = |field: &Field| {
            format!(
                "column {} is read on the UTC clock, as by the release that fitted this model; if it was fitted on a text file, fit it again",
                quoted(&field.name)
            )
        };
        zoned.map(note).collect()
    }

    pub(super) fn next_rows(&mut self, rows: usize) -> Result<RawTable, Error> {
        let (start, rows) = (self.rows_read, rows.min(self.rows - self.rows_read));
        self.rows_read += rows;
        guarded(&self.path, || {
            let is_read = |field: &Field| !matches!(field.declared, Some(Declared::Unread(_)));
            let wanted =
                self.fields.iter().filter(|it| is_read(it)).map(|it| it.stored_name.clone());
            let reader =
                ParquetReader::new(File::open(&self.path)?).with_columns(Some(wanted.collect()));
            let frame = reader.with_slice(Some((start, rows))).finish()?;
            let numbered = |range: &RangeIndex| {
                let numbers = (start..start + rows)
                    .map(|row| range.start as f64 + range.step as f64 * row as f64);
                (range.name.clone(), Cells::numbers(numbers.collect()))
            };
            let mut columns = Vec::from_iter(self.ranges.iter().map(numbered));
            for field in &self.fields {
                let cells = match is_read(field) {
                    true => self
                        .cells(field, frame.column(&field.stored_name)?)
                        .map_err(|cause| format!("column {}: {cause}", quoted(&field.name)))?,
                    false => Cells::numbers(vec![f64::NAN; rows]),
                };
                columns.push((field.name.clone(), cells));
            }
            let mut table = RawTable::from_columns(columns)?.after(start as u64);
            let declared = self.fields.iter().map(|field| field.declared.clone());
            for (column, declared) in
                self.ranges.iter().map(|_| Some(Declared::Index)).chain(declared).enumerate()
            {
                declared.into_iter().for_each(|declared| table.declare(column, declared));
            }
            Ok(table)
        })
    }

    /// Whole numbers go by way of text, so that a long id keeps every digit.
    fn cells(&self, field: &Field, column: &Column) -> Result<Cells, Failure> {
        let spelt = |unit: TimeUnit, spell: &dyn Fn(SignedDuration) -> Result<String, Failure>| {
            let duration = match unit {
                TimeUnit::Nanoseconds => SignedDuration::from_nanos,
                TimeUnit::Microseconds => SignedDuration::from_micros,
                TimeUnit::Milliseconds => SignedDuration::from_millis,
            };
            let counts = column.cast(&DataType::Int64)?;
            let texts = counts
                .i64()?
                .iter()
                .map(|count| count.map_or(Ok(String::new()), |it| spell(duration(it))));
            Ok(Cells::texts(texts.collect::<Result<Vec<_>, Failure>>()?))
        };
        let floats = |exact: &dyn Fn(f64) -> f64| {
            let values = column.cast(&DataType::Float64)?;
            Ok(Cells::numbers(
                values.f64()?.iter().map(|value| value.map_or(f64::NAN, exact)).collect(),
            ))
        };
        match column.dtype() {
            DataType::Datetime(unit, _) => {
                let name = field.zone.as_deref().filter(|_| self.edition == Edition::Current);
                let zone = name
                    .map(|it| jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(it))
                    .transpose()?;
                spelt(*unit, &|since| {
                    let moment = Timestamp::from_duration(since)?;
                    let clock = zone.as_ref().unwrap_or(&TimeZone::UTC).to_datetime(moment);
                    let offset = zone.as_ref().map(|zone| {
                        let minutes = zone.to_offset(moment).seconds() / 60;
                        let sign = if minutes < 0 { '-' } else { '+' };
                        format!("{sign}{:02}:{:02}", minutes.abs() / 60, minutes.abs() % 60)
                    });
                    Ok(format!("{} {}{}", clock.date(), clock.time(), offset.unwrap_or_default()))
                })
            }
            DataType::Duration(unit) => spelt(*unit, &|duration| Ok(duration_text(duration))),
            DataType::Time => spelt(TimeUnit::Nanoseconds, &|duration| Ok(duration_text(duration))),
            // Its shortest digits are what a text file would hold.
            DataType::Float32 => {
                floats(&|value| (value as f32).to_string().parse().unwrap_or(value))
            }
            kind if kind.is_float() => floats(&|value| value),
            DataType::Decimal(..) if field.declared.is_none() => floats(&|value| value),
            _ => Ok(Cells::texts(
                column.cast(&DataType::String)?.str()?.iter().map(Option::unwrap_or_default),
            )),
        }
    }
}
