//! `ncnn cs recover`.

use std::path::PathBuf;

use ncnn_cs::Quality;
use ncnn_datasets::Size;
use ncnn_jobs::Control;
use ncnn_workflows::Backend;
use ncnn_workflows::sensing::{self, Comparison, Decoding};

use super::images::ImageArgs;
use super::matrix::MatrixArgs;
use super::wording::{on_scale, print_qualities};
use crate::cli::options;
use crate::cli::settings::{method, parse_set};
use crate::console::{self, print};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("reshaping").args(["crop", "resize", "limit"]).multiple(true).requires("truth")))]
pub(crate) struct Recover {
    /// The (count, measurements) readings, or (count, 3, measurements) for colour, as .npy, .mat or CSV
    #[arg(value_name = "X.npy")]
    readings: PathBuf,
    /// A model from `ncnn cs train` or from an experiment
    #[arg(long, required_unless_present = "matrix", conflicts_with_all = ["patterns", "seed", "method", "set", "noise_std"])]
    model: Option<PathBuf>,
    /// The size of the images, unless the model, the patterns or --truth says it
    #[arg(long, value_name = "HxW")]
    shape: Option<Size>,
    /// tv, lasso, art or omp
    #[arg(long, default_value = "tv")]
    method: String,
    /// A field of the method, such as lambda=0.04
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_set)]
    set: Vec<(String, toml::Value)>,
    /// The noise's standard deviation, in the readings' units, which sets lambda and where omp stops
    #[arg(long, value_name = "S")]
    noise_std: Option<f32>,
    /// The one that random patterns were made with
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The readings are of red, green and blue in turn, in a file with no axis for that
    #[arg(long, alias = "color")]
    colour: bool,
    /// Score against these images, and draw both in OUT.truth.png
    #[arg(long, value_name = "IMAGES")]
    truth: Option<PathBuf>,
    #[command(flatten)]
    images: ImageArgs,
    /// Write the images even if they cannot be trusted
    #[arg(long)]
    force: bool,
    /// Where tensors are computed
    #[arg(long, value_parser = options::backend(), default_value_t)]
    backend: Backend,
    /// An .npy, .mat, .csv, .tif or .png file, or a folder for PNG files
    #[arg(short, long, value_name = "OUT.npy|OUT.tif|DIR")]
    output: PathBuf,
    /// 16, for PNG or TIFF files of that many bits [default: 8 for PNG, and 32-bit floats for TIFF]
    #[arg(long, value_name = "N")]
    bits: Option<u8>,
    #[command(flatten)]
    matrix: MatrixArgs,
}

impl Recover {
    pub(super) fn run(&self, control: &Control) -> anyhow::Result<()> {
        console::make_way_for(&self.output);
        let decoding = match &self.model {
            Some(model) => Decoding::Model(model.clone()),
            None => Decoding::Solver {
                matrix: self.matrix.options(),
                seed: self.seed,
                method: method(&self.method, &self.set)?,
                noise_std: self.noise_std,
            },
        };
        let request = sensing::Recover {
            readings: self.readings.clone(),
            decoding,
            shape: self.shape,
            colour: self.colour,
            truth: self.truth.as_ref().map(|path| self.images.input(path)),
            force: self.force,
            output: self.output.clone(),
            bits: self.bits,
        };
        let report = request.run(self.backend, control)?;
        console::warn(report.warnings.iter().chain(&report.objection));
        report.comparison.iter().for_each(print_comparison);
        print(format_args!(
            "Wrote {} {}images of {} to {}{}",
            report.count,
            if report.is_colour { "colour " } else { "" },
            report.size,
            self.output.display(),
            on_scale(report.scale)
        ));
        Ok(())
    }
}

fn print_comparison(Comparison { scores, scale, picture }: &Comparison) {
    let mean = Quality::mean(&Vec::from_iter(scores.iter().map(|(_, quality)| *quality)));
    let rows = scores.iter().map(|(name, quality)| (&**name, *quality));
    print(format_args!("Against the true images, with {scale}:"));
    print_qualities("image", rows.chain((scores.len() > 1).then_some(("mean", mean))));
    if let Some(picture) = picture {
        print(format_args!("{} shows the first ones beside the truth.", picture.display()));
    }
}
