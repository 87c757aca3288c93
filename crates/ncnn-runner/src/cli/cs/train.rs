//! `ncnn cs train`.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use ncnn_cs::{Fitted, ImageSet, Levels, Method, Quality, Trained, Window};
use ncnn_kernels::Kernels;
use ncnn_report::{ImageGrid, is_stream};
use rand::SeedableRng;
use rand_pcg::Pcg64;

use super::ImageArgs;
use crate::backend::BackendChoice;
use crate::checkpoints::Checkpoints;
use crate::cli::table;
use crate::keys::parse_set;
use crate::memory;
use crate::output::{Outputs, require_no_format};
use crate::progress::print;
use crate::tasks::sensing::problem::{MatrixSource, NOISE_STD, shape_of};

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
            ensure!(
                ncnn.holdout || self.set.iter().all(|(key, _)| !key.ends_with("holdout")),
                "`holdout` cannot be turned off here: the validation images give the model's score"
            );
            ncnn.holdout = true;
        }
        let name = self.matrix.as_deref().unwrap_or("gaussian");
        ensure!(
            self.noise_std.is_some() || MatrixSource::drawn(name).is_some(),
            "with your own matrix, `--noise-std` must be given, in the measurements' units"
        );
        let mut outputs = Outputs::new([&self.images.images, Path::new(name)]);
        outputs.check(&self.output)?;
        require_no_format(
            &self.output,
            "a model is a safetensors file; end the name in .safetensors",
        )?;
        // A stream has no place beside it.
        let [picture, checkpoint] = ["png", "checkpoint"].map(|extension| {
            (!is_stream(&self.output)).then(|| self.output.with_added_extension(extension))
        });
        checkpoint.iter().try_for_each(|path| outputs.check(path))?;
        let first = self.images.first()?;
        first.require_set()?;
        let matrix = MatrixSource::open(name)?;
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
        let shape = shape_of(first.0.size());
        let fits = |images| {
            memory::require(method.memory(shape, measurements, images)).with_context(|| {
                format!("{measurements} measurements of {}x{} pixels", shape.height, shape.width)
            })
        };
        fits(0)?;
        let mut rng = Pcg64::seed_from_u64(self.seed);
        let sensing = matrix.sensing(measurements, shape, &mut rng)?;
        drop(matrix);
        let images = self.images.load()?;
        fits(images.count())?;
        let levels = Levels::of(&images);
        let noise_std = self.noise_std.unwrap_or(NOISE_STD * levels.peak());
        let sensing = sensing.with_noise_std(noise_std)?;
        let some: Vec<_> = (0..images.count()).step_by(images.count().div_ceil(200)).collect();
        print(format_args!(
            "{} images of {}, {measurements} measurements. Noise of {noise_std} is a signal-to-noise ratio of {:.1} dB.",
            images.count(),
            images.0.size(),
            sensing.signal_to_noise(&images.gather(&some))?
        ));

        let mut supervisor = Checkpoints::new(checkpoint.clone(), "training".to_owned());
        supervisor.may_replace = false;
        let trained = match method.fit::<B>(&sensing, &images, &mut rng, &mut supervisor, device) {
            Ok(Fitted::Learned(trained)) => trained,
            Ok(Fitted::Solver { .. }) => unreachable!("the method is learned"),
            Err(error @ ncnn_cs::Error::OtherCheckpoint(_)) => bail!(
                "{}: {error}\n  help: finish that training with its own command, delete the file, or choose another `-o`",
                checkpoint.unwrap_or_default().display()
            ),
            Err(error) => return Err(error.into()),
        };
        outputs.write_bytes(&self.output, &trained.model.to_bytes())?;
        checkpoint.iter().filter(|_| supervisor.is_own).for_each(|path| outputs.remove(path));
        let grid = self.report(&trained, &images.describe(levels))?;
        let mut written = self.output.display().to_string();
        if let Some(picture) = picture {
            match outputs.check_picture(&picture) {
                Ok(()) => {
                    outputs.write_bytes(&picture, &grid.png()?)?;
                    written += &format!(" and {}", picture.display());
                }
                Err(error) => tracing::warn!("the validation images are not drawn: {error:#}"),
            }
        }
        outputs.commit()?;
        print(format_args!("Wrote {written}"));
        Ok(())
    }

    /// Prints the quality on the validation images, and gives some of them to draw.
    fn report<B: Kernels>(&self, trained: &Trained<B>, scale: &str) -> anyhow::Result<ImageGrid> {
        let levels = trained.model.levels();
        let shape = trained.model.sensing().shape();
        let mut results = vec![("linear", &trained.linear)];
        results.extend(
            (!matches!(trained.model.method(), Method::Linear(_)))
                .then_some((&*self.method, &trained.recovered)),
        );
        let (mut rows, truth) = (Vec::new(), levels.over_peak(&trained.truth));
        for (name, recovered) in &results {
            let each =
                Quality::of_each(&truth, &levels.over_peak(recovered), shape, Window::Uniform)?;
            let Quality { psnr, ssim, rre } = Quality::mean(&each);
            let ssim = if ssim.is_nan() { String::new() } else { format!("{ssim:.4}") };
            rows.push(vec![(*name).to_owned(), format!("{psnr:.2}"), ssim, format!("{rre:.4}")]);
        }
        print(format_args!("On {} validation images, with {scale}:", truth.len() / shape.pixels()));
        print(table(&["method", "PSNR (dB)", "SSIM", "RRE"], rows));
        let first = |(name, images): (&str, &Vec<f32>)| {
            (name.to_owned(), levels.shown(&images[..images.len().min(8 * shape.pixels())]))
        };
        let rows = [("true", &trained.truth)].into_iter().chain(results).map(first).collect();
        Ok(ImageGrid { height: shape.height, width: shape.width, rows })
    }
}
