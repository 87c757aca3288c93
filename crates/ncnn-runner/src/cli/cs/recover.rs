//! `ncnn cs recover`.

use std::path::PathBuf;

use ncnn_cs::Levels;
use ncnn_datasets::Size;
use ncnn_jobs::Control;
use ncnn_workflows::Backend;
use ncnn_workflows::sensing::{self, Decoding};

use crate::cli::options;
use crate::cli::settings::{method, parse_set};
use crate::console::{self, print};

#[derive(clap::Args)]
pub(crate) struct Recover {
    /// The (count, measurements) readings, as .npy or CSV
    #[arg(value_name = "X.npy")]
    readings: PathBuf,
    /// A model from `ncnn cs train` or from an experiment
    #[arg(long, required_unless_present = "matrix", conflicts_with_all = ["matrix", "shape", "method", "set", "noise_std"])]
    model: Option<PathBuf>,
    /// The (measurements, pixels) matrix, for a method that needs no training
    #[arg(long, value_name = "A.npy", requires_all = ["shape", "method"])]
    matrix: Option<String>,
    /// The size of the images
    #[arg(long, value_name = "HxW")]
    shape: Option<Size>,
    /// art, lasso, omp or tv
    #[arg(long)]
    method: Option<String>,
    /// A field of the method, such as lambda=0.04
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_set)]
    set: Vec<(String, toml::Value)>,
    /// For omp, the noise's standard deviation, at which it stops
    #[arg(long, value_name = "S")]
    noise_std: Option<f32>,
    /// Write the images even if they cannot be trusted
    #[arg(long)]
    force: bool,
    /// Where tensors are computed
    #[arg(long, value_parser = options::backend(), default_value_t)]
    backend: Backend,
    /// An .npy or .csv file, or a folder for PNG files
    #[arg(short, long, value_name = "OUT.npy|OUT_DIR")]
    output: PathBuf,
}

impl Recover {
    pub(super) fn run(&self, control: &Control) -> anyhow::Result<()> {
        console::make_way_for(&self.output);
        let decoding = match (&self.model, &self.matrix, self.shape, &self.method) {
            (Some(model), ..) => Decoding::Model(model.clone()),
            (None, Some(matrix), Some(shape), Some(name)) => Decoding::Solver {
                matrix: matrix.clone(),
                shape,
                method: method(name, &self.set)?,
                noise_std: self.noise_std,
            },
            _ => unreachable!("clap requires a model, or a matrix with its shape and method"),
        };
        let request = sensing::Recover {
            readings: self.readings.clone(),
            decoding,
            force: self.force,
            output: self.output.clone(),
        };
        let report = request.run(self.backend, control)?;
        console::warn(report.warnings.iter().chain(&report.objection));
        let scale = report.scale.map_or_else(String::new, |Levels { black, white }| {
            format!(", on a scale where black is {black} and white is {white}")
        });
        print(format_args!(
            "Wrote {} images of {} to {}{scale}",
            report.count,
            report.size,
            self.output.display()
        ));
        Ok(())
    }
}
