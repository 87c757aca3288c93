//! `ncnn cs`: compressive sensing on the user's own images.

mod images;
mod matrix;
mod measure;
mod patterns;
mod recover;
mod train;
mod wording;

use ncnn_jobs::Control;

#[derive(clap::Subcommand)]
pub(super) enum CsCommand {
    /// Learn a decoder from images
    Train(train::Train),
    /// Simulate the readings of images
    Measure(measure::Measure),
    /// Turn readings into images
    Recover(recover::Recover),
    /// Write the patterns to load into an instrument
    Patterns(patterns::Patterns),
}

impl CsCommand {
    pub(super) fn run(&self, control: &Control) -> anyhow::Result<()> {
        match self {
            Self::Train(command) => command.run(control),
            Self::Measure(command) => command.run(control),
            Self::Recover(command) => command.run(control),
            Self::Patterns(command) => command.run(control),
        }
    }
}
