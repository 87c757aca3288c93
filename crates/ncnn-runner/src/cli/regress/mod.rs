//! `ncnn regress`: regression on the user's own tables.

mod fit;
mod holdout;
mod predict;
mod score;

use std::path::Path;

use anyhow::Context;
use convex_inc::{Model, Notices};
use ncnn_columns::{Convention, RawTable};

use crate::backend::with_backend;
use crate::tables::AnyTable;

#[derive(clap::Subcommand)]
pub(super) enum RegressCommand {
    /// Fit a model, and score it on rows that chose nothing
    Fit(Box<fit::Fit>),
    /// Write a column named `prediction`, with one row for each of the table's
    Predict(predict::Predict),
}

impl RegressCommand {
    pub(super) fn run(&self) -> anyhow::Result<()> {
        match self {
            Self::Fit(command) => {
                command.backend.probe()?;
                with_backend!(command.backend, |B, device| command.run::<B>(&device))
            }
            Self::Predict(command) => command.run(),
        }
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Decimal {
    Point,
    Comma,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Dates {
    DayFirst,
    MonthFirst,
}

/// What the user may say of a file whose cells do not show it.
#[derive(clap::Args)]
struct ReadingArgs {
    /// Whether the first row names the columns
    #[arg(long, value_name = "yes|no", value_parser = clap::builder::BoolishValueParser::new())]
    header: Option<bool>,
    /// The decimal mark
    #[arg(long)]
    decimal: Option<Decimal>,
    /// How 01/02/2024 is read
    #[arg(long)]
    dates: Option<Dates>,
}

impl ReadingArgs {
    fn conventions(&self) -> Vec<Convention> {
        let decimal = self
            .decimal
            .map(|mark| [Convention::DecimalPoint, Convention::DecimalComma][mark as usize]);
        decimal
            .into_iter()
            .chain(
                self.dates
                    .map(|order| [Convention::DayFirst, Convention::MonthFirst][order as usize]),
            )
            .collect()
    }

    /// Calls `visit` with each batch of a file's rows and their predictions, and then tells the user
    /// of the rows that are unlike the training rows.
    fn predict(
        &self,
        model: &Model,
        path: &Path,
        mut visit: impl FnMut(&RawTable, &[f64]) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let (mut reader, mut conventions) =
            (AnyTable::open(path, self.header)?, self.conventions());
        let (mut notices, mut rows, mut size) = (Notices::default(), 0, 4096);
        loop {
            let batch = reader.next_rows(size)?;
            let predictions = model
                .predict_table(&batch, &mut conventions, &mut notices)
                .with_context(|| path.display().to_string())?;
            if rows > 0 && batch.rows() == 0 {
                break;
            }
            anyhow::ensure!(batch.rows() > 0, "{}: the table has no rows of data", path.display());
            visit(&batch, &predictions)?;
            (rows, size) = (rows + batch.rows(), (1 << 20) / batch.header().names().len() + 1);
        }
        reader.notes().iter().for_each(|note| tracing::warn!("{}: {note}", path.display()));
        let Notices { outside, unseen, missing } = notices;
        for (count, what) in [
            (outside, "a value outside the training range"),
            (unseen, "an unseen category, taken as an average one"),
            (missing, "a missing value"),
        ] {
            if count > 0 {
                tracing::warn!("{}: {count} of {rows} rows have {what}", path.display());
            }
        }
        Ok(())
    }
}
