//! `ncnn cs measure`.

use std::path::PathBuf;

use ncnn_datasets::Size;
use ncnn_jobs::Control;
use ncnn_report::spreadsheet_text;
use ncnn_workflows::sensing::{self, MeasureReport};

use super::images::ImageArgs;
use super::matrix::MatrixArgs;
use crate::console::{self, print, print_table};

/// How many rows' files are printed. The list beside the readings has all.
const PRINTED_ROWS: usize = 20;

#[derive(clap::Args)]
pub(crate) struct Measure {
    /// A folder, a zip, an image, an IDX file or an array, or mnist, celeba or phantoms
    #[arg(value_name = "IMAGES")]
    path: PathBuf,
    #[command(flatten)]
    images: ImageArgs,
    /// The model whose patterns measure
    #[arg(long, required_unless_present = "matrix", conflicts_with = "patterns")]
    model: Option<PathBuf>,
    /// The size that the images must have; with 1xN, each row of an array is a signal
    #[arg(long, value_name = "HxW")]
    shape: Option<Size>,
    /// Measure red, green and blue, each with the same patterns
    #[arg(long, alias = "color")]
    colour: bool,
    /// The noise's standard deviation [default: the model's, or 0]
    #[arg(long, value_name = "S")]
    noise_std: Option<f32>,
    /// Fixes the noise, and random patterns [default: 1 with a model, and else 0]
    #[arg(long)]
    seed: Option<u64>,
    /// The (count, measurements) readings, as .npy, .mat or .csv. X.npy.rows.csv says which row is which file
    #[arg(short, long, value_name = "X.npy")]
    output: PathBuf,
    #[command(flatten)]
    matrix: MatrixArgs,
}

impl Measure {
    pub(super) fn run(&self, control: &Control) -> anyhow::Result<()> {
        console::make_way_for(&self.output);
        let seed = self.seed.unwrap_or(self.model.is_some().into());
        let request = sensing::Measure {
            images: self.images.input(&self.path),
            source: self.matrix.source(self.model.as_ref(), seed),
            shape: self.shape,
            colour: self.colour,
            noise_std: self.noise_std,
            // The noise must not repeat the draws of a matrix.
            seed: if self.model.is_some() { seed } else { !seed },
            output: self.output.clone(),
        };
        let MeasureReport { rows, shape, measurements, noise_std, white, files, list, warnings } =
            request.run(control)?;
        console::warn(&warnings);
        if !files.is_empty() {
            let row = |(row, name): (usize, &String)| {
                vec![row.to_string(), spreadsheet_text(name).into()]
            };
            print_table(
                &["row", "image_file"],
                files.iter().enumerate().take(PRINTED_ROWS).map(row),
            );
        }
        if let Some(list) = list {
            print(format_args!("{} lists all {} rows.", list.display(), files.len()));
        }
        if let Some(white) = white.filter(|&white| white != 255.0) {
            print(format_args!("The whole number {white} is measured as the level 1."));
        }
        let channels = if self.colour { "3 x " } else { "" };
        print(format_args!(
            "Wrote {rows} rows of {channels}{measurements} measurements, with noise of {noise_std}, to {}. The images are {shape}.",
            self.output.display()
        ));
        Ok(())
    }
}
