//! `ncnn cs train`.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use ncnn_cs::{Fitted, ImageSet, Method, Quality, Trained, Window, mean_psnr};
use ncnn_kernels::Kernels;
use ncnn_report::ImageGrid;
use rand::SeedableRng;
use rand_pcg::Pcg64;

use super::ImageArgs;
use crate::backend::BackendChoice;
use crate::checkpoints::Checkpoints;
use crate::cli::{check_output, table, write_file};
use crate::keys::parse_set;
use crate::progress::print;
use crate::tasks::sensing::problem::{MatrixSource, NOISE_STD, shape_of};
use crate::{interrupt, memory, store};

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
    /// The noise's standard deviation, in the measurements' units [required with your own matrix; default: 0.01]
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
    #[arg(long, value_enum, default_value_t)]
    pub(super) backend: BackendChoice,
    /// The model file. A picture goes to MODEL.png, and checkpoints to MODEL.checkpoint
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
}

impl Train {
    pub(super) fn run<B: Kernels>(&self, device: &B::Device) -> anyhow::Result<()> {
        let mut method = super::method(&self.method, &self.set)?;
        ensure!(
            method.is_learned(),
            "`{0}` has nothing to train\n  help: use `ncnn cs recover X.npy --matrix A.npy --shape HxW --method {0}`",
            self.method
        );
        if let Method::Ncnn(ncnn) = &mut method {
            ncnn.holdout = true;
        }
        let name = self.matrix.as_deref().unwrap_or("gaussian");
        let noise_std = self.noise_std.or(MatrixSource::drawn(name).map(|_| NOISE_STD));
        let noise_std = noise_std.context(
            "with your own matrix, `--noise-std` must be given, in the measurements' units",
        )?;
        let [picture, checkpoint] =
            ["png", "checkpoint"].map(|extension| self.output.with_added_extension(extension));
        for output in [&self.output, &picture, &checkpoint] {
            check_output(output, &[&self.images.images, Path::new(name)])?;
        }
        let matrix = MatrixSource::open(name, Path::new(""))?;
        let measurements = match (matrix.rows(), self.measurements) {
            (Some(rows), Some(count)) if rows != count => {
                bail!("`--measurements` is {count}, but {name} has {rows} rows")
            }
            (rows, count) => {
                rows.or(count).context("a matrix that is drawn needs `--measurements`")?
            }
        };
        method.check(Some(measurements))?;
        // One image tells the size, so that a problem which is too large is refused before the rest are read.
        let shape = shape_of(ImageArgs { limit: Some(1), ..self.images.clone() }.load()?.0.size());
        let fits = |images| {
            memory::require(method.memory(shape, measurements, images)).with_context(|| {
                format!("{measurements} measurements of {}x{} pixels", shape.height, shape.width)
            })
        };
        fits(0)?;
        let mut rng = Pcg64::seed_from_u64(self.seed);
        let sensing = matrix.sensing(measurements, shape, &mut rng)?.with_noise_std(noise_std)?;
        drop(matrix);
        let images = self.images.load()?;
        fits(images.count())?;
        let some: Vec<_> = (0..images.count()).step_by(images.count().div_ceil(200)).collect();
        print(format_args!(
            "{} images of {}, {measurements} measurements. Noise of {noise_std} is a signal-to-noise ratio of {:.1} dB.",
            images.count(),
            images.0.size(),
            sensing.signal_to_noise(&images.gather(&some))?
        ));

        interrupt::install();
        let supervisor = &mut Checkpoints::new(checkpoint.clone(), "training".to_owned());
        let Fitted::Learned(trained) =
            method.fit::<B>(&sensing, &images, &mut rng, supervisor, device)?
        else {
            unreachable!("the method is learned")
        };
        write_file(&self.output, |file| Ok(file.write_all(&trained.model.to_bytes())?))?;
        store::remove(&checkpoint)?;
        self.report(&trained, &picture)
    }

    fn report<B: Kernels>(&self, trained: &Trained<B>, picture: &Path) -> anyhow::Result<()> {
        let shape = trained.model.sensing().shape();
        let mut results = vec![("linear", &trained.linear)];
        results.extend(
            (!matches!(trained.model.method(), Method::Linear(_)))
                .then_some((&*self.method, &trained.recovered)),
        );
        let mut rows = Vec::new();
        for (name, recovered) in &results {
            // Images that are too small for SSIM still have a PSNR.
            let others = Quality::of_each(&trained.truth, recovered, shape, Window::Uniform)
                .map(|each| Quality::mean(&each));
            let others = others.map_or_else(
                |_| Default::default(),
                |it| [it.ssim, it.rre].map(|value| format!("{value:.4}")),
            );
            let psnr = format!("{:.2}", mean_psnr(&trained.truth, recovered, shape.pixels()));
            rows.push([(*name).to_owned(), psnr].into_iter().chain(others).collect());
        }
        print(format_args!("On {} validation images:", trained.truth.len() / shape.pixels()));
        print(table(&["method", "PSNR (dB)", "SSIM", "RRE"], rows));
        let first = |(name, images): (&str, &Vec<f32>)| {
            (name.to_owned(), images[..images.len().min(8 * shape.pixels())].to_vec())
        };
        let rows = [("true", &trained.truth)].into_iter().chain(results).map(first).collect();
        ImageGrid { height: shape.height, width: shape.width, rows }.save(picture)?;
        print(format_args!("Wrote {} and {}", self.output.display(), picture.display()));
        Ok(())
    }
}
