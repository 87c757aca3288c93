//! `ncnn cs recover`. It reads its input twice, a batch at a time: to check it, and to recover it.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use ncnn_cs::{Levels, Method, Model, Recovery, Screening, Sensing, Stop};
use ncnn_datasets::{MatrixFormat, Size};
use ncnn_kernels::Kernels;
use rand::SeedableRng;

use super::pictures::Pictures;
use super::read_model;
use super::readings::Readings;
use crate::backend::BackendChoice;
use crate::keys::parse_set;
use crate::output::{Outputs, array_format};
use crate::progress::print;
use crate::tasks::sensing::problem::{MatrixSource, image_size, shape_of};
use crate::{Progress, memory};

/// A solver has failed if its images leave this share of the readings' energy unexplained.
const MOST_UNEXPLAINED: f64 = 0.25;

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
    #[arg(long, value_enum, default_value_t)]
    pub(super) backend: BackendChoice,
    /// An .npy or .csv file, or a folder for PNG files
    #[arg(short, long, value_name = "OUT.npy|OUT_DIR")]
    output: PathBuf,
}

/// What is written, and how it is to be shown.
struct Work<'a> {
    readings: Readings<'a>,
    count: usize,
    /// The levels that images usually have, and the readings' gain.
    levels: Levels,
    gain: f32,
}

impl Recover {
    /// The format of the file, or none for a folder of pictures.
    fn format(&self) -> anyhow::Result<Option<MatrixFormat>> {
        let is_file =
            MatrixFormat::of(&self.output).is_some() || ncnn_report::is_stream(&self.output);
        is_file.then(|| array_format(&self.output)).transpose()
    }

    pub(super) fn run<B: Kernels>(&self, device: &B::Device) -> anyhow::Result<()> {
        let source =
            self.model.as_deref().unwrap_or(Path::new(self.matrix.as_deref().unwrap_or_default()));
        let mut outputs = Outputs::new([&self.readings, source]);
        match self.format()? {
            Some(_) => outputs.check(&self.output)?,
            None => Pictures::check(&self.output, &outputs)?,
        }
        let (summary, objection) = match self.model {
            Some(_) => self.with_model::<B>(source, &mut outputs, device)?,
            None => self.with_solver::<B>(&mut outputs, device)?,
        };
        match objection {
            Some(objection) if self.force => tracing::warn!("{objection}"),
            Some(objection) => bail!(
                "{}: {objection}\n  help: check the readings against the matrix; `--force` goes on anyway",
                self.readings.display()
            ),
            None => {}
        }
        outputs.commit()?;
        print(summary);
        Ok(())
    }

    /// Drafts the images, and gives a summary and any reason not to trust them.
    fn with_model<B: Kernels>(
        &self,
        path: &Path,
        outputs: &mut Outputs,
        device: &B::Device,
    ) -> anyhow::Result<(String, Option<String>)> {
        let model = read_model(path, |bytes| Model::<B>::from_bytes(bytes, device))?;
        let readings = Readings { path: &self.readings, sensing: model.sensing() };
        let survey = readings.survey()?;
        let gain =
            model.gain(&survey.sample).with_context(|| self.readings.display().to_string())?;
        let (work, mut screening) = (
            Work { readings, count: survey.rows, levels: model.levels(), gain },
            Screening::at_gain(gain),
        );
        let summary = self.write(work, outputs, |batch| model.screen(batch, &mut screening))?;
        let objection = screening.objection();
        if objection.is_none() {
            if gain != 1.0 {
                tracing::warn!(
                    "the images are recovered at a gain of {gain:.3e}, which suits these readings better than the model's own"
                );
            }
            screening.warning().into_iter().for_each(|warning| tracing::warn!("{warning}"));
        }
        Ok((summary, objection))
    }

    /// As [`with_model`](Self::with_model).
    fn with_solver<B: Kernels>(
        &self,
        outputs: &mut Outputs,
        device: &B::Device,
    ) -> anyhow::Result<(String, Option<String>)> {
        let name = self.method.as_deref().unwrap_or_default();
        let method = super::method(name, &self.set)?;
        ensure!(
            !method.needs_images(),
            "this needs training images\n  help: use `ncnn cs train` for a learned method, or give `lambda` a number"
        );
        ensure!(
            self.noise_std.is_none() || matches!(method, Method::Omp(_)),
            "`{name}` does not use `--noise-std`\n  help: leave it out; more noise calls for a larger `lambda` or fewer `sweeps`, which `--set` gives"
        );
        let shape = shape_of(self.shape.context("`--shape` is missing")?);
        let matrix = MatrixSource::open(self.matrix.as_deref().unwrap_or_default())?;
        let rows = matrix
            .rows()
            .context("`--matrix` must be the file of the matrix that made the readings")?;
        memory::require(method.memory(shape, rows, 0))?;
        let sensing: Sensing = matrix
            .sensing(rows, shape, &mut rand_pcg::Pcg64::seed_from_u64(0))?
            .with_noise_std(self.noise_std.unwrap_or(0.0))?;
        let readings = Readings { path: &self.readings, sensing: &sensing };
        let work =
            Work { count: readings.survey()?.rows, readings, levels: Levels::UNIT, gain: 1.0 };
        let (decoder, mut energy, mut unexplained) =
            (method.decoder::<B>(&sensing, device)?, 0.0, 0.0);
        let summary = self.write(work, outputs, |batch| {
            let recovery = decoder.recover(batch)?;
            for (own, &reading) in sensing.noiseless(&recovery.images)?.into_iter().zip(batch) {
                energy += f64::from(reading).powi(2);
                unexplained +=
                    f64::from(reading - own).powi(2) - f64::from(sensing.noise_std()).powi(2);
            }
            Ok(recovery)
        })?;
        let objection = (unexplained > MOST_UNEXPLAINED * energy && energy > 0.0).then(|| {
            format!(
                "the recovered images leave {:.0}% of the readings' energy unexplained, as when `bounds`, `clip` or `lambda` does not suit the readings' gain",
                100.0 * unexplained / energy
            )
        });
        Ok((summary, objection))
    }

    /// Drafts what `recover` makes of each batch, and says what that is.
    fn write(
        &self,
        Work { readings, count, levels, gain }: Work,
        outputs: &mut Outputs,
        mut recover: impl FnMut(&[f32]) -> Result<Recovery, ncnn_cs::Error>,
    ) -> anyhow::Result<String> {
        let size = image_size(readings.sensing);
        let (progress, mut unconverged) = (Progress::standalone("recovering", count as u64), 0);
        let mut recover_into = |put: &mut dyn FnMut(&[f32]) -> anyhow::Result<()>| {
            let found = readings.each_batch(|batch| {
                let recovery =
                    recover(batch).with_context(|| self.readings.display().to_string())?;
                unconverged +=
                    recovery.stops.iter().filter(|&&stop| stop == Stop::NotConverged).count();
                progress.inc((recovery.images.len() / size.pixels()) as u64);
                put(&recovery.images)
            })?;
            ensure!(found == count, "{} changed while it was read", self.readings.display());
            Ok(())
        };
        let mut summary = format!("Wrote {count} images of {size} to {}", self.output.display());
        match self.format()? {
            Some(format) => outputs.write(&self.output, |file| {
                format.start(file, count, &[size.height, size.width])?;
                recover_into(&mut |images| Ok(format.append(file, images, size.pixels())?))
            })?,
            None => {
                let mut pictures = Pictures::new(&self.output, size, count)?;
                recover_into(&mut |images| pictures.append(images))?;
                let Levels { black, white } = pictures.write(levels, gain < 0.0, outputs)?;
                summary += &format!(", on a scale where black is {black} and white is {white}");
            }
        }
        if unconverged > 0 {
            tracing::warn!(
                "{unconverged} of {count} images have not converged; raise `max_iterations` or `sweeps` with `--set`"
            );
        }
        Ok(summary)
    }
}
