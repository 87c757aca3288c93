//! `ncnn regress`: regression on the user's own tables.

mod fit;
mod predict;

use ncnn_jobs::Control;

#[derive(clap::Subcommand)]
pub(super) enum RegressCommand {
    /// Fit a model, and score it on held-out rows, which neither training nor tuning saw
    Fit(Box<fit::Fit>),
    /// Write a column named `prediction`, with one row for each of the table's
    Predict(predict::Predict),
}

impl RegressCommand {
    pub(super) fn run(&self, control: &Control) -> anyhow::Result<()> {
        match self {
            Self::Fit(command) => command.run(control),
            Self::Predict(command) => command.run(control),
        }
    }
}
