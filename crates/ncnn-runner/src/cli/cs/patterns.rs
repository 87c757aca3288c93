//! `ncnn cs patterns`.

use std::path::PathBuf;

use ncnn_datasets::Size;
use ncnn_jobs::Control;
use ncnn_workflows::sensing::{self, PatternsReport};

use super::matrix::MatrixArgs;
use super::wording::on_scale;
use crate::console::{self, print};

#[derive(clap::Args)]
pub(crate) struct Patterns {
    /// The model whose patterns are written
    #[arg(long, required_unless_present = "matrix", conflicts_with_all = ["patterns", "seed"])]
    model: Option<PathBuf>,
    /// The size of the images
    #[arg(long, value_name = "HxW")]
    shape: Option<Size>,
    /// Fixes random patterns
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The (measurements, pixels) matrix as .npy, .mat or .csv; a .tif file; or a folder for PNG files
    #[arg(short, long, value_name = "A.npy|DIR")]
    output: PathBuf,
    #[command(flatten)]
    matrix: MatrixArgs,
}

impl Patterns {
    pub(super) fn run(&self, control: &Control) -> anyhow::Result<()> {
        console::make_way_for(&self.output);
        let request = sensing::Patterns {
            source: self.matrix.source(self.model.as_ref(), self.seed),
            shape: self.shape,
            output: self.output.clone(),
        };
        let PatternsReport { count, size, scale, warnings } = request.run(control)?;
        console::warn(&warnings);
        print(format_args!(
            "Wrote {count} patterns of {size} to {}{}",
            self.output.display(),
            on_scale(scale)
        ));
        Ok(())
    }
}
