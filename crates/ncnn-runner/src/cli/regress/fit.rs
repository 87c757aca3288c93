//! `ncnn regress fit`.

use std::path::PathBuf;

use clap::builder::PossibleValue;
use ncnn_jobs::Control;
use ncnn_workflows::Backend;
use ncnn_workflows::regression::{self, Errors, FitReport, Score, ScoredOn, Split};
use ncnn_workflows::tables::Columns;

use crate::cli::options::{self, ReadingArgs};
use crate::cli::settings::{method, parse_set};
use crate::console::{self, print, print_table};

#[derive(clap::Args)]
pub(crate) struct Fit {
    /// CSV, TSV, whitespace-separated, ARFF, Parquet or a workbook
    table: PathBuf,
    /// The column to predict: its name, its number from 1, or `last`
    #[arg(long, value_name = "COLUMN")]
    target: String,
    /// Columns to leave out
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Columns that hold categories, though they look like numbers or free text
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    categorical: Vec<String>,
    /// Columns that hold numbers, though they look like ids
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    numeric: Vec<String>,
    /// One more mark for a missing value, such as -999
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    missing: Vec<String>,
    /// A value that looks like a mark for a gap, and is not one
    #[arg(long, value_name = "NUMBER", allow_hyphen_values = true)]
    real: Vec<f64>,
    #[command(flatten)]
    reading: ReadingArgs,
    /// Score on this table
    #[arg(long, value_name = "FILE", conflicts_with = "split")]
    test: Option<PathBuf>,
    /// Score on these rows; the model is then fitted again on all
    #[arg(long, value_parser = options::variant::<Split>(splits()), default_value = "random")]
    split: Split,
    /// Keep rows that share this column's value together. It is not an input
    #[arg(long, value_name = "COLUMN")]
    group: Option<String>,
    /// auto, convex or linear
    #[arg(long, default_value = "auto")]
    method: String,
    /// A field of the method, such as effort=4
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_set)]
    set: Vec<(String, toml::Value)>,
    /// Fixes the split and the fit
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Where `convex` searches for neurons; a GPU is used from 200,000 rows on
    #[arg(long, value_parser = options::backend(), default_value_t)]
    backend: Backend,
    /// Draw learning-curve.png and predicted.png in this folder
    #[arg(long, value_name = "DIR")]
    plots: Option<PathBuf>,
    /// The model file
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
}

fn splits() -> [PossibleValue; 3] {
    [
        PossibleValue::new("random").help("A fifth of the rows, at random"),
        PossibleValue::new("last").help("The last fifth, as for a time series"),
        PossibleValue::new("none").help("No rows, and no score"),
    ]
}

impl Fit {
    pub(super) fn run(&self, control: &Control) -> anyhow::Result<()> {
        console::make_way_for(&self.output);
        let request = regression::Fit {
            table: self.table.clone(),
            columns: Columns {
                target: Some(self.target.clone()),
                ignore: self.ignore.clone(),
                categorical: self.categorical.clone(),
                numeric: self.numeric.clone(),
                missing: self.missing.clone(),
                real: self.real.iter().map(f64::to_string).collect(),
                group: self.group.clone(),
            },
            reading: self.reading.reading(),
            test: self.test.clone(),
            split: self.split,
            method: method(&self.method, &self.set)?,
            seed: self.seed,
            plots: self.plots.clone(),
            output: self.output.clone(),
        };
        let FitReport { columns, notes, score, neurons, rows, warnings } =
            request.run(self.backend, control)?;
        print_table(&["column", "use"], columns.into_iter().map(|(name, role)| vec![name, role]));
        notes.iter().for_each(|note| print(format_args!("Note: {note}")));
        console::warn(&warnings);
        score.iter().for_each(print_score);
        print(format_args!(
            "Wrote {}: {neurons} neurons, fitted on all {rows} rows",
            self.output.display()
        ));
        Ok(())
    }
}

fn print_score(score: &Score) {
    match &score.on {
        ScoredOn::File(path) => {
            print(format_args!("On the {} rows of {}:", score.actual.len(), path.display()))
        }
        ScoredOn::HeldOut { held, fitted } => {
            print(format_args!(
                "On {held} held-out rows, after fitting the other {fitted} in the same way:"
            ));
        }
    }
    let row = |Errors { model, rmse, mae, explained }| {
        let explained =
            explained.map_or_else(|| "undefined".to_owned(), |share| format!("{share:.4}"));
        vec![model.to_owned(), rounded(rmse), rounded(mae), explained]
    };
    print_table(&["model", "RMSE", "MAE", "R²"], score.errors().into_iter().map(row));
}

/// Five significant digits.
fn rounded(value: f64) -> String {
    ncnn_report::Value::Number(format!("{value:.4e}").parse().unwrap_or(value)).to_string()
}
