//! `ncnn regress predict`.

use std::io;
use std::path::PathBuf;

use ncnn_jobs::Control;
use ncnn_workflows::{Error, regression};

use crate::cli::options::ReadingArgs;
use crate::console;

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
    reading: ReadingArgs,
    /// A .csv, .tsv, .csv.gz or .parquet file [default: CSV on standard output]
    #[arg(short, long, value_name = "OUT.csv")]
    output: Option<PathBuf>,
}

impl Predict {
    pub(super) fn run(&self, control: &Control) -> anyhow::Result<()> {
        let request = regression::Predict {
            table: self.table.clone(),
            model: self.model.clone(),
            keep: self.keep.clone(),
            reading: self.reading.reading(),
        };
        let report = match &self.output {
            Some(path) => request.to_file(path, control)?,
            None => match request.to_csv(&mut io::stdout().lock(), control) {
                // A reader such as `head` has had enough.
                Err(Error::Io(error)) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(()),
                result => result?,
            },
        };
        console::warn(&report.warnings);
        Ok(())
    }
}
