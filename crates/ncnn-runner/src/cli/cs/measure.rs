//! `ncnn cs measure`.

use std::path::PathBuf;

use ncnn_jobs::Control;
use ncnn_report::spreadsheet_text;
use ncnn_workflows::sensing::{self, MeasureReport};

use super::images::ImageArgs;
use crate::console::{self, print, print_table};

/// How many rows' files are printed. The list beside the readings has all.
const PRINTED_ROWS: usize = 20;

#[derive(clap::Args)]
pub(crate) struct Measure {
    #[command(flatten)]
    images: ImageArgs,
    /// The model whose matrix measures
    #[arg(long)]
    model: PathBuf,
    /// The noise's standard deviation [default: the model's]
    #[arg(long, value_name = "S")]
    noise_std: Option<f32>,
    /// Fixes the noise
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The (count, measurements) readings, as .npy or .csv. X.npy.rows.csv says which row is which file
    #[arg(short, long, value_name = "X.npy")]
    output: PathBuf,
}

impl Measure {
    pub(super) fn run(&self, control: &Control) -> anyhow::Result<()> {
        console::make_way_for(&self.output);
        let request = sensing::Measure {
            images: self.images.input(),
            model: self.model.clone(),
            noise_std: self.noise_std,
            seed: self.seed,
            output: self.output.clone(),
        };
        let MeasureReport { rows, measurements, noise_std, white, files, list, warnings } =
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
        print(format_args!(
            "Wrote {rows} rows of {measurements} measurements, with noise of {noise_std}, to {}",
            self.output.display()
        ));
        Ok(())
    }
}
