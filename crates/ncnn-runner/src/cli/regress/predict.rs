//! `ncnn regress predict`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;
use convex_inc::Model;

use super::prediction_file::PredictionFormat;
use super::predictions::Predictions;
use crate::output::Outputs;
use crate::tables::Reading;

#[derive(clap::Args)]
pub(crate) struct Predict {
    /// CSV, TSV, whitespace-separated, ARFF, Parquet or a workbook. Columns are matched by name
    table: PathBuf,
    /// A model from `ncnn regress fit` or from an experiment
    #[arg(long)]
    model: PathBuf,
    /// Columns to copy to the output
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    keep: Vec<String>,
    #[command(flatten)]
    reading: Reading,
    /// A .csv, .tsv, .csv.gz or .parquet file [default: CSV on standard output]
    #[arg(short, long, value_name = "OUT.csv")]
    output: Option<PathBuf>,
}

impl Predict {
    pub(super) fn run(&self) -> anyhow::Result<()> {
        let shown = self.model.display();
        let bytes = std::fs::read(&self.model).with_context(|| format!("cannot read {shown}"))?;
        let model = Model::from_bytes(&bytes).with_context(|| shown.to_string())?;
        if let Some(path) = &self.output {
            let (mut outputs, format) =
                (Outputs::new([&self.table, &self.model]), PredictionFormat::of(path)?);
            outputs.check(path)?;
            outputs.write(path, |file| self.write(&model, format, file))?;
            return outputs.commit();
        }
        match self.write(&model, PredictionFormat::CSV, &mut io::stdout().lock()) {
            // A reader such as `head` has had enough.
            Err(error)
                if error
                    .downcast_ref::<io::Error>()
                    .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
            {
                Ok(())
            }
            result => result,
        }
    }

    fn write(
        &self,
        model: &Model,
        format: PredictionFormat,
        out: &mut dyn Write,
    ) -> anyhow::Result<()> {
        let predictions = Predictions { model, path: &self.table, reading: &self.reading };
        let reader = predictions.open()?;
        self.reading.require_use(&[&reader])?;
        format.write(out, |append| {
            predictions.each_batch(reader, |batch, predictions| {
                let find = |name: &String| {
                    batch.header().select(name).and_then(|at| batch.require_read(at).map(|()| at))
                };
                let kept = self.keep.iter().map(find).collect::<Result<Vec<_>, _>>();
                append(batch, &kept.with_context(|| self.table.display().to_string())?, predictions)
            })
        })
    }
}
