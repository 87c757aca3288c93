//! `ncnn regress predict`.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;
use convex_inc::Model;
use ncnn_report::spreadsheet_text;

use super::ReadingArgs;
use crate::cli::{check_output, write_file};

#[derive(clap::Args)]
pub(crate) struct Predict {
    /// CSV, TSV, whitespace-separated, ARFF or Parquet. Columns are matched by name
    table: PathBuf,
    /// A model from `ncnn regress fit` or from an experiment
    #[arg(long)]
    model: PathBuf,
    /// Columns to copy to the output
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    keep: Vec<String>,
    #[command(flatten)]
    reading: ReadingArgs,
    /// The CSV file [default: standard output]
    #[arg(short, long, value_name = "OUT.csv")]
    output: Option<PathBuf>,
}

impl Predict {
    pub(super) fn run(&self) -> anyhow::Result<()> {
        let shown = self.model.display();
        let bytes = std::fs::read(&self.model).with_context(|| format!("cannot read {shown}"))?;
        let model = Model::from_bytes(&bytes).with_context(|| shown.to_string())?;
        if let Some(path) = &self.output {
            check_output(path, &[&self.table, &self.model])?;
            return write_file(path, |file| self.write(&model, file));
        }
        match self.write(&model, &mut io::stdout().lock()) {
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

    fn write(&self, model: &Model, out: &mut dyn Write) -> anyhow::Result<()> {
        let (mut first, mut number) = (true, String::new());
        self.reading.predict(model, &self.table, |batch, predictions| {
            let kept = self
                .keep
                .iter()
                .map(|name| batch.header().select(name))
                .collect::<Result<Vec<_>, _>>();
            let (kept, mut csv) = (
                kept.with_context(|| self.table.display().to_string())?,
                csv::Writer::from_writer(Vec::new()),
            );
            if std::mem::take(&mut first) {
                for name in kept.iter().map(|&column| &batch.header().names()[column]) {
                    csv.write_field(&*spreadsheet_text(if name == "prediction" {
                        "prediction_kept"
                    } else {
                        name
                    }))?;
                }
                csv.write_record(["prediction"])?;
            }
            for (row, prediction) in predictions.iter().enumerate() {
                kept.iter().try_for_each(|&column| {
                    csv.write_field(&*spreadsheet_text(&batch.column(column).get(row).text()))
                })?;
                number.clear();
                write!(number, "{prediction:?}")?;
                csv.write_record([&number])?;
            }
            Ok(out.write_all(&csv.into_inner()?)?)
        })
    }
}
