//! `ncnn cs train`.

use std::path::PathBuf;

use anyhow::ensure;
use ncnn_cs::{Method, Quality};
use ncnn_jobs::Control;
use ncnn_workflows::Backend;
use ncnn_workflows::sensing::{self, Problem};

use super::images::ImageArgs;
use crate::cli::options;
use crate::cli::settings::{method, parse_set};
use crate::console::{self, print, print_table};

#[derive(clap::Args)]
pub(crate) struct Train {
    #[command(flatten)]
    images: ImageArgs,
    /// Draw a matrix of this many rows
    #[arg(long, value_name = "N", required_unless_present = "matrix")]
    measurements: Option<usize>,
    /// Your own (measurements, pixels) matrix as .npy or CSV, or gaussian or bernoulli
    #[arg(long, value_name = "A.npy")]
    matrix: Option<String>,
    /// The noise's standard deviation, in the measurements' units [required with your own matrix; default: 0.01 of white]
    #[arg(long, value_name = "S")]
    noise_std: Option<f32>,
    /// unrolled, linear or ncnn
    #[arg(long, default_value = "unrolled")]
    method: String,
    /// A field of the method, such as steps=500
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_set)]
    set: Vec<(String, toml::Value)>,
    /// Fixes the matrix that is drawn, the validation images and the training
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Where tensors are computed
    #[arg(long, value_parser = options::backend(), default_value_t)]
    backend: Backend,
    /// The model file. A picture goes to MODEL.png, and checkpoints to MODEL.checkpoint
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
}

impl Train {
    pub(super) fn run(&self, control: &Control) -> anyhow::Result<()> {
        console::make_way_for(&self.output);
        let request = sensing::Train {
            images: self.images.input(),
            matrix: self.matrix.clone().unwrap_or_else(|| "gaussian".to_owned()),
            measurements: self.measurements,
            noise_std: self.noise_std,
            method: self.method()?,
            seed: self.seed,
            output: self.output.clone(),
        };
        let report = request.run(self.backend, control, &mut print_problem)?;
        let row = |&(name, Quality { psnr, ssim, rre }): &(&str, Quality)| {
            let ssim = if ssim.is_nan() { String::new() } else { format!("{ssim:.4}") };
            vec![name.to_owned(), format!("{psnr:.2}"), ssim, format!("{rre:.4}")]
        };
        print(format_args!(
            "On {} validation images, with {}:",
            report.validation_images, report.scale
        ));
        print_table(&["method", "PSNR (dB)", "SSIM", "RRE"], report.scores.iter().map(row));
        console::warn(&report.warnings);
        let picture =
            report.picture.map_or_else(String::new, |path| format!(" and {}", path.display()));
        print(format_args!("Wrote {}{picture}", self.output.display()));
        Ok(())
    }

    fn method(&self) -> anyhow::Result<Method> {
        let method: Method = method(&self.method, &self.set)?;
        ensure!(
            method.is_learned(),
            "`{0}` has nothing to train\n  help: use `ncnn cs recover X.npy --matrix A.npy --shape HxW --method {0}`",
            self.method
        );
        ensure!(
            !self
                .set
                .iter()
                .any(|(key, value)| key.ends_with("holdout") && value.as_bool() == Some(false)),
            "`holdout` cannot be turned off here: the validation images give the model's score"
        );
        Ok(method)
    }
}

fn print_problem(Problem { images, size, measurements, noise_std, signal_to_noise }: &Problem) {
    print(format_args!(
        "{images} images of {size}, {measurements} measurements. Noise of {noise_std} is a signal-to-noise ratio of {signal_to_noise:.1} dB."
    ));
}
