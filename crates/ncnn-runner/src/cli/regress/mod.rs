//! `ncnn regress`: regression on the user's own tables.

mod fit;
mod holdout;
mod predict;
mod prediction_file;
mod predictions;
mod score;

use crate::backend::with_backend;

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
