//! Columns of values, written as CSV and Parquet by Polars.

use indexmap::IndexMap;
use polars::prelude::{Column, CsvWriter, DataFrame, ParquetWriter, SerWriter};

use crate::data::lookup;
use crate::{Error, Experiment, Job, Status, Value, spreadsheet_text};

#[derive(Default)]
pub(crate) struct Frame {
    columns: IndexMap<String, Vec<Option<Value>>>,
}

impl Frame {
    /// One row for each finished job.
    pub fn of_results(experiment: &Experiment) -> Self {
        let jobs: Vec<_> =
            experiment.jobs.iter().filter(|job| job.status == Status::Done).collect();
        let mut frame = Self::default();
        for name in names(&experiment.jobs, |job| &job.columns) {
            frame.push(name, jobs.iter().map(|job| lookup(&job.columns, name).cloned()));
        }
        frame.push("repeat", jobs.iter().map(|job| Some(job.repeat as f64)));
        for name in names(&experiment.jobs, |job| &job.metrics) {
            frame.push(name, jobs.iter().map(|job| lookup(&job.metrics, name).copied()));
        }
        for name in names(&experiment.jobs, |job| &job.notes) {
            frame.push(name, jobs.iter().map(|job| lookup(&job.notes, name).cloned()));
        }
        if let Some(variant) = &experiment.variant {
            frame.push("variant", jobs.iter().map(|_| Some(variant.as_str())));
        }
        frame.push("job", jobs.iter().map(|job| Some(job.id.as_str())));
        frame
    }

    /// Adds a column. If its name is taken, it gets underscores at the end.
    pub fn push<T: Into<Value>>(&mut self, name: &str, values: impl Iterator<Item = Option<T>>) {
        let mut name = name.to_owned();
        while self.columns.contains_key(&name) {
            name.push('_');
        }
        self.columns.insert(name, values.map(|value| value.map(Into::into)).collect());
    }

    pub fn csv(&self) -> Result<Vec<u8>, Error> {
        let mut frame = self.data_frame(|text| spreadsheet_text(text).into_owned())?;
        let mut bytes = Vec::new();
        CsvWriter::new(&mut bytes).finish(&mut frame).map_err(Error::rendering("a CSV table"))?;
        Ok(bytes)
    }

    pub fn parquet(&self) -> Result<Vec<u8>, Error> {
        let mut frame = self.data_frame(str::to_owned)?;
        let mut bytes = Vec::new();
        ParquetWriter::new(&mut bytes)
            .finish(&mut frame)
            .map_err(Error::rendering("a Parquet table"))?;
        Ok(bytes)
    }

    fn data_frame(&self, text: impl Fn(&str) -> String) -> Result<DataFrame, Error> {
        let column = |(name, values): (&String, &Vec<Option<Value>>)| {
            let name = text(name).into();
            let whole = |value: &Value| {
                value.number().filter(|n| n.fract() == 0.0 && n.abs() < 1e15).map(|n| n as i64)
            };
            if let Some(integers) = all_as(values, whole) {
                Column::new(name, integers)
            } else if let Some(numbers) = all_as(values, Value::number) {
                Column::new(name, numbers)
            } else {
                let texts =
                    values.iter().map(|value| value.as_ref().map(|value| text(&value.to_string())));
                Column::new(name, texts.collect::<Vec<_>>())
            }
        };
        DataFrame::new_infer_height(self.columns.iter().map(column).collect())
            .map_err(Error::rendering("a table"))
    }
}

/// The column as another type, if every value that it has converts.
fn all_as<T>(
    values: &[Option<Value>],
    convert: impl Fn(&Value) -> Option<T>,
) -> Option<Vec<Option<T>>> {
    values
        .iter()
        .map(|value| value.as_ref().map_or(Some(None), |value| convert(value).map(Some)))
        .collect()
}

/// The names among the jobs' `pairs`, in order of first appearance.
pub(crate) fn names<'a, T: 'a>(
    jobs: &'a [Job],
    pairs: impl Fn(&'a Job) -> &'a [(String, T)],
) -> indexmap::IndexSet<&'a str> {
    jobs.iter().flat_map(pairs).map(|(name, _)| name.as_str()).collect()
}
