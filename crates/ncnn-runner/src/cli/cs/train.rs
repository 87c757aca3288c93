//! `ncnn cs train`.

use std::path::PathBuf;

use anyhow::ensure;
use ncnn_cs::Method;
use ncnn_datasets::Size;
use ncnn_jobs::Control;
use ncnn_workflows::Backend;
use ncnn_workflows::sensing::{self, Problem};

use super::images::ImageArgs;
use super::matrix::MatrixArgs;
use super::wording::print_qualities;
use crate::cli::options;
use crate::cli::settings::{method, parse_set};
use crate::console::{self, print};

#[derive(clap::Args)]
#[command(mut_group("patterns", |group| group.required(true)))]
pub(crate) struct Train {
    /// A folder, a zip, an image, an IDX file or an array, or mnist, celeba or phantoms
    #[arg(value_name = "IMAGES")]
    path: PathBuf,
    #[command(flatten)]
    images: ImageArgs,
    /// Train on random crops of this size, from images of any sizes [default: the patterns' size, a few blocks, or the images' size]
    #[arg(long, value_name = "HxW")]
    shape: Option<Size>,
    /// The noise's standard deviation, in the measurements' units [required with your own matrix; default: 0.01 of white]
    #[arg(long, value_name = "S")]
    noise_std: Option<f32>,
    /// unrolled, linear or ncnn
    #[arg(long, default_value = "unrolled")]
    method: String,
    /// A field of the method, such as steps=500
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_set)]
    set: Vec<(String, toml::Value)>,
    /// Fixes random patterns, the validation images and the training
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Where tensors are computed
    #[arg(long, value_parser = options::backend(), default_value_t)]
    backend: Backend,
    /// The model file. A picture goes to MODEL.png, and checkpoints to MODEL.checkpoint
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    #[command(flatten)]
    matrix: MatrixArgs,
}

impl Train {
    pub(super) fn run(&self, control: &Control) -> anyhow::Result<()> {
        console::make_way_for(&self.output);
        let request = sensing::Train {
            images: self.images.input(&self.path),
            matrix: self.matrix.options(),
            shape: self.shape,
            noise_std: self.noise_std,
            method: self.method()?,
            seed: self.seed,
            output: self.output.clone(),
        };
        let report = request.run(self.backend, control, &mut print_problem)?;
        print(format_args!(
            "On {} validation images, with {}:",
            report.validation_images, report.scale
        ));
        print_qualities("method", report.scores.into_iter());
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

fn print_problem(problem: &Problem) {
    let Problem { images, crops, size, measurements, noise_std, signal_to_noise } = problem;
    let crops = crops.map_or_else(String::new, |count| format!(", as {count} crops"));
    print(format_args!(
        "{images} images{crops} of {size}, {measurements} measurements. Noise of {noise_std} is a signal-to-noise ratio of {signal_to_noise:.1} dB."
    ));
}
