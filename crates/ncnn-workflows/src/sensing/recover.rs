//! Turning readings into images. They are read twice, a batch at a time: to check them, and to
//! recover them.

use std::path::{Path, PathBuf};

use ncnn_columns::setting;
use ncnn_cs::{Levels, Method, Model, Recovery, Screening, Stop};
use ncnn_datasets::{MatrixFormat, Size};
use ncnn_jobs::{Control, memory};
use ncnn_kernels::Kernels;
use ncnn_report::Outputs;
use rand::SeedableRng;

use super::images::{image_size, shape_of};
use super::matrix::MatrixSource;
use super::model_file::read_model;
use super::pictures::Pictures;
use super::readings::Readings;
use crate::Error;
use crate::backend::{Backend, on_device};
use crate::error::{At, refuse, require, require_going_on};
use crate::names::array_format;

/// A solver has failed if its images leave this share of the readings' energy unexplained.
const MOST_UNEXPLAINED: f64 = 0.25;

/// What recovers the images.
#[derive(Clone, Debug)]
pub enum Decoding {
    /// The model in this file.
    Model(PathBuf),
    /// A method that needs no training.
    Solver {
        /// The file of the (measurements, pixels) matrix.
        matrix: String,
        /// The size of the images.
        shape: Size,
        /// The method.
        method: Method,
        /// The noise's standard deviation, for a method that [uses it](Method::uses_noise).
        noise_std: Option<f32>,
    },
}

/// Recovers images from a file of readings.
#[derive(Clone, Debug)]
pub struct Recover {
    /// The (count, measurements) readings, as `.npy` or CSV.
    pub readings: PathBuf,
    /// What recovers them.
    pub decoding: Decoding,
    /// Whether the images are written even if they cannot be trusted.
    pub force: bool,
    /// An `.npy` or `.csv` file, or a folder for PNG files.
    pub output: PathBuf,
}

/// What [`Recover`] has written.
#[derive(Clone, Debug)]
pub struct RecoverReport {
    /// How many images.
    pub count: usize,
    /// Their size.
    pub size: Size,
    /// What is black and what is white, if they are pictures.
    pub scale: Option<Levels>,
    /// Why they cannot be trusted, if they were written by force.
    pub objection: Option<String>,
    /// What else the user should know.
    pub warnings: Vec<String>,
}

/// What is written, and how it is to be shown.
struct Work<'a> {
    readings: Readings<'a>,
    count: usize,
    /// The levels that images usually have.
    levels: Levels,
    gain: f32,
}

/// One run of a [`Recover`].
struct Recovering<'a> {
    request: &'a Recover,
    control: &'a Control,
    /// The output's format, or none for a folder of pictures.
    format: Option<MatrixFormat>,
    outputs: Outputs,
}

impl Recover {
    /// Writes the images.
    pub fn run(&self, backend: Backend, control: &Control) -> Result<RecoverReport, Error> {
        backend.probe()?;
        on_device!(backend, Self::run_on, self, control)
    }

    fn run_on<B: Kernels>(
        &self,
        control: &Control,
        device: &B::Device,
    ) -> Result<RecoverReport, Error> {
        let source = match &self.decoding {
            Decoding::Model(path) => path,
            Decoding::Solver { matrix, .. } => Path::new(matrix),
        };
        let outputs = Outputs::new([&self.readings, source]);
        let is_file =
            MatrixFormat::of(&self.output).is_some() || ncnn_report::is_stream(&self.output);
        let format = is_file.then(|| array_format(&self.output)).transpose()?;
        match format {
            Some(_) => outputs.check(&self.output)?,
            None => Pictures::check(&self.output, &outputs)?,
        }
        let mut run = Recovering { request: self, control, format, outputs };
        let report = match &self.decoding {
            Decoding::Model(path) => run.with_model::<B>(path, device)?,
            Decoding::Solver { matrix, shape, method, noise_std } => {
                run.with_solver::<B>(matrix, *shape, method, *noise_std, device)?
            }
        };
        if let Some(objection) = report.objection.clone().filter(|_| !self.force) {
            return Err(Error::Untrusted { readings: self.readings.clone(), objection });
        }
        run.outputs.commit()?;
        Ok(report)
    }
}

impl Recovering<'_> {
    fn with_model<B: Kernels>(
        &mut self,
        path: &Path,
        device: &B::Device,
    ) -> Result<RecoverReport, Error> {
        let model = read_model(path, |bytes| Model::<B>::from_bytes(bytes, device))?;
        let readings = Readings { path: &self.request.readings, sensing: model.sensing() };
        let survey = readings.survey()?;
        let gain = model.gain(&survey.sample).in_file(readings.path)?;
        let work = Work { readings, count: survey.rows, levels: model.levels(), gain };
        let mut screening = Screening::at_gain(gain);
        let mut report = self.write(work, |batch| model.screen(batch, &mut screening))?;
        report.objection = screening.objection();
        if report.objection.is_none() {
            report.warnings.extend((gain != 1.0).then(|| {
                format!("the images are recovered at a gain of {gain:.3e}, which suits these readings better than the model's own")
            }));
            report.warnings.extend(screening.warning());
        }
        Ok(report)
    }

    fn with_solver<B: Kernels>(
        &mut self,
        matrix: &str,
        size: Size,
        method: &Method,
        noise_std: Option<f32>,
        device: &B::Device,
    ) -> Result<RecoverReport, Error> {
        method.check(None)?;
        require!(
            !method.needs_images(),
            "this needs training images\n  help: train a model for a learned method, or give `lambda` a number"
        );
        require!(
            noise_std.is_none() || method.uses_noise(),
            "`{}` does not use {}\n  help: leave it out; more noise calls for a larger `lambda` or fewer `sweeps` in the method",
            method.name(),
            setting!("noise_std")
        );
        let shape = shape_of(size);
        let matrix = MatrixSource::open(matrix)?;
        let Some(rows) = matrix.rows() else {
            refuse!("{} must be the file of the matrix that made the readings", setting!("matrix"))
        };
        memory::require(method.memory(shape, rows, 0))?;
        let sensing = matrix.sensing(rows, shape, &mut rand_pcg::Pcg64::seed_from_u64(0))?;
        let sensing = sensing.with_noise_std(noise_std.unwrap_or(0.0))?;
        let readings = Readings { path: &self.request.readings, sensing: &sensing };
        let work =
            Work { count: readings.survey()?.rows, readings, levels: Levels::UNIT, gain: 1.0 };
        let decoder = method.decoder::<B>(&sensing, device)?;
        let mut energy = 0.0;
        let mut unexplained = 0.0;
        let mut report = self.write(work, |batch| {
            let recovery = decoder.recover(batch)?;
            for (own, &reading) in sensing.noiseless(&recovery.images)?.into_iter().zip(batch) {
                energy += f64::from(reading).powi(2);
                unexplained +=
                    f64::from(reading - own).powi(2) - f64::from(sensing.noise_std()).powi(2);
            }
            Ok(recovery)
        })?;
        report.objection = (unexplained > MOST_UNEXPLAINED * energy && energy > 0.0).then(|| {
            format!(
                "the recovered images leave {:.0}% of the readings' energy unexplained, as when `bounds`, `clip` or `lambda` does not suit the readings' gain",
                100.0 * unexplained / energy
            )
        });
        Ok(report)
    }

    /// Drafts what `recover` makes of each batch.
    fn write(
        &mut self,
        Work { readings, count, levels, gain }: Work,
        mut recover: impl FnMut(&[f32]) -> Result<Recovery, ncnn_cs::Error>,
    ) -> Result<RecoverReport, Error> {
        let output = &self.request.output;
        let size = image_size(readings.sensing);
        let progress = self.control.progress("recovering", count as u64);
        let mut unconverged = 0;
        let mut recover_into = |put: &mut dyn FnMut(&[f32]) -> Result<(), Error>| {
            let found = readings.each_batch(|batch| {
                require_going_on(self.control)?;
                let recovery = recover(batch).in_file(readings.path)?;
                unconverged +=
                    recovery.stops.iter().filter(|&&stop| stop == Stop::NotConverged).count();
                progress.inc((recovery.images.len() / size.pixels()) as u64);
                put(&recovery.images)
            })?;
            require!(found == count, "{} changed while it was read", readings.path.display());
            Ok(())
        };
        let mut scale = None;
        match self.format {
            Some(format) => self.outputs.write(output, |file| {
                format.start(file, count, &[size.height, size.width])?;
                recover_into(&mut |images| Ok(format.append(file, images, size.pixels())?))
            })?,
            None => {
                let mut pictures = Pictures::new(output, size, count)?;
                recover_into(&mut |images| pictures.append(images))?;
                scale = Some(pictures.write(levels, gain < 0.0, &mut self.outputs)?);
            }
        }
        let warning = (unconverged > 0).then(|| {
            format!("{unconverged} of {count} images have not converged; raise the method's `max_iterations` or `sweeps`")
        });
        Ok(RecoverReport { count, size, scale, objection: None, warnings: Vec::from_iter(warning) })
    }
}
