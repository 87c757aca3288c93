//! Predicting a table's rows.

use std::io::Write;
use std::path::{Path, PathBuf};

use convex_inc::Model;
use ncnn_jobs::Control;
use ncnn_report::Outputs;

use super::prediction_file::PredictionFormat;
use super::predictions::Predictions;
use crate::Error;
use crate::error::{At, require_going_on};
use crate::tables::Reading;

/// Gives a column named `prediction`, with one row for each of a table's.
#[derive(Clone, Debug)]
pub struct Predict {
    /// CSV, TSV, whitespace-separated, ARFF, Parquet or a workbook. Columns are matched by name.
    pub table: PathBuf,
    /// The model's file.
    pub model: PathBuf,
    /// Columns to copy to the output.
    pub keep: Vec<String>,
    /// How the table is read.
    pub reading: Reading,
}

/// What [`Predict`] has written.
#[derive(Clone, Debug, Default)]
pub struct PredictReport {
    /// How many predictions.
    pub rows: usize,
    /// What was passed over, and how many rows are unlike the training rows.
    pub warnings: Vec<String>,
}

impl Predict {
    /// With no column kept.
    pub fn new(table: impl Into<PathBuf>, model: impl Into<PathBuf>) -> Self {
        Self {
            table: table.into(),
            model: model.into(),
            keep: Vec::new(),
            reading: Reading::default(),
        }
    }

    /// Writes a `.csv`, `.tsv`, `.csv.gz` or `.parquet` file.
    pub fn to_file(&self, output: &Path, control: &Control) -> Result<PredictReport, Error> {
        let model = self.model()?;
        let format = PredictionFormat::of(output)?;
        let mut outputs = Outputs::new([&self.table, &self.model]);
        outputs.check(output)?;
        let report = outputs.write(output, |file| self.write(&model, format, file, control))?;
        outputs.commit()?;
        Ok(report)
    }

    /// Writes CSV, a batch at a time.
    pub fn to_csv(&self, out: &mut dyn Write, control: &Control) -> Result<PredictReport, Error> {
        self.write(&self.model()?, PredictionFormat::CSV, out, control)
    }

    fn model(&self) -> Result<Model, Error> {
        Model::from_bytes(&std::fs::read(&self.model).reading(&self.model)?).in_file(&self.model)
    }

    fn write(
        &self,
        model: &Model,
        format: PredictionFormat,
        out: &mut dyn Write,
        control: &Control,
    ) -> Result<PredictReport, Error> {
        let predictions = Predictions { model, path: &self.table, reading: &self.reading };
        let reader = predictions.open()?;
        self.reading.require_use(&[&reader])?;
        let mut report = PredictReport::default();
        format.write(out, |append| {
            report.warnings = predictions.each_batch(reader, |batch, predictions| {
                require_going_on(control)?;
                let find = |name: &String| {
                    batch.header().select(name).and_then(|at| batch.require_read(at).map(|()| at))
                };
                let kept = self.keep.iter().map(find).collect::<Result<Vec<_>, _>>();
                report.rows += predictions.len();
                append(batch, &kept.in_file(&self.table)?, predictions)
            })?;
            Ok(())
        })?;
        Ok(report)
    }
}
