//! `ncnn cs`: compressive sensing on the user's own images.

mod images;
mod measure;
mod recover;
mod train;

use ncnn_jobs::Control;

#[derive(clap::Subcommand)]
pub(super) enum CsCommand {
    /// Learn a decoder from images
    Train(train::Train),
    /// Simulate the readings of images, with a model's matrix
    Measure(measure::Measure),
    /// Turn readings into images
    Recover(recover::Recover),
}

impl CsCommand {
    pub(super) fn run(&self, control: &Control) -> anyhow::Result<()> {
        match self {
            Self::Train(command) => command.run(control),
            Self::Measure(command) => command.run(control),
            Self::Recover(command) => command.run(control),
        }
    }
}
