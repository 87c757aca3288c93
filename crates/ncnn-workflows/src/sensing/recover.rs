//! Turning readings into images. They are read twice, a batch at a time: to check them, and to
//! recover them.

use std::path::{Path, PathBuf};

use ncnn_columns::setting;
use ncnn_cs::{Basis, Lambda, Levels, Method, Model, Origin, Shape, Stop};
use ncnn_datasets::{Size, array_file};
use ncnn_jobs::{Control, memory};
use ncnn_kernels::Kernels;
use ncnn_report::Outputs;
use rand::SeedableRng;

use super::decoding::{Judged, WithModel, WithSolver};
use super::destination::{Destination, Expected};
use super::images::{ImageInput, Loaded, Reading, image_size, shape_of};
use super::matrix::{Instrument, MatrixOptions};
use super::model_file::read_model;
use super::offset::Offset;
use super::readings::{FirstReadings, Readings};
use super::truth::{Comparison, Truth};
use crate::Error;
use crate::backend::{Backend, on_device};
use crate::error::{At, refuse, require, require_going_on};

/// What recovers the images.
#[derive(Clone, Debug)]
pub enum Decoding {
    /// The model in this file.
    Model(PathBuf),
    /// A method that needs no training.
    Solver {
        /// The patterns. The readings may say how many they are.
        matrix: MatrixOptions,
        /// Fixes random patterns, as it did when they measured.
        seed: u64,
        /// The method.
        method: Box<Method>,
        /// The noise's standard deviation, for a method that [uses it](Method::uses_noise).
        noise_std: Option<f32>,
    },
}

/// Recovers images from a file of readings.
#[derive(Clone, Debug)]
pub struct Recover {
    /// The (count, measurements) readings, or (count, 3, measurements) for colour.
    pub readings: PathBuf,
    /// What recovers them.
    pub decoding: Decoding,
    /// The size of the images, unless the model, the patterns or the true images say it.
    pub shape: Option<Size>,
    /// Whether the readings are in colour, where the file's axes do not show it.
    pub colour: bool,
    /// The true images, which the recovered ones are scored against, and drawn below in `OUTPUT.truth.png`.
    pub truth: Option<ImageInput>,
    /// Whether the images are written even if they cannot be trusted.
    pub force: bool,
    /// An `.npy`, `.csv`, `.mat`, `.tif` or `.png` file, or a folder for PNG files.
    pub output: PathBuf,
    /// 16, for PNG or TIFF files of that many bits. By default they have 8 and 32.
    pub bits: Option<u8>,
}

/// What [`Recover`] has written.
#[derive(Clone, Debug)]
pub struct RecoverReport {
    /// How many images.
    pub count: usize,
    /// Their size.
    pub size: Size,
    /// Whether they are in colour.
    pub is_colour: bool,
    /// What is black and what is white, if they have become whole numbers.
    pub scale: Option<Levels>,
    /// How they stand to the true images.
    pub comparison: Option<Comparison>,
    /// Why they cannot be trusted, if they were written by force.
    pub objection: Option<String>,
    /// What else the user should know.
    pub warnings: Vec<String>,
}

/// One run of a [`Recover`].
struct Recovering<'a> {
    request: &'a Recover,
    control: &'a Control,
    destination: Destination<'a>,
    outputs: Outputs,
    warnings: Vec<String>,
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
        let mut inputs = match &self.decoding {
            Decoding::Model(path) => vec![path.clone()],
            Decoding::Solver { matrix, .. } => matrix.files(),
        };
        inputs.push(array_file(&self.readings).to_owned());
        let outputs =
            Outputs::new(inputs.into_iter().chain(self.truth.as_ref().map(ImageInput::file)));
        let destination = Destination::new(&self.output, self.bits, &outputs)?;
        let mut run =
            Recovering { request: self, control, destination, outputs, warnings: Vec::new() };
        let report = match &self.decoding {
            Decoding::Model(path) => run.with_model::<B>(path, device)?,
            Decoding::Solver { matrix, seed, method, noise_std } => {
                run.check_solver(method, *noise_std)?;
                run.with_solver::<B>(matrix, *seed, method, noise_std.unwrap_or(0.0), device)?
            }
        };
        if let Some(objection) = report.objection.clone().filter(|_| !self.force) {
            return Err(Error::Untrusted { readings: self.readings.clone(), objection });
        }
        run.outputs.commit()?;
        Ok(report)
    }

    /// The images' size: the request's, the patterns' `own`, or the true images'.
    fn shape(&self, own: Option<Shape>) -> Result<Shape, Error> {
        match (self.shape.map(shape_of).or(own), &self.truth) {
            (Some(shape), _) => Ok(shape),
            (None, Some(truth)) => {
                Ok(shape_of(truth.first(Reading { is_colour: true, is_signals: false })?.0.size()))
            }
            (None, None) => refuse!(
                "these patterns do not say how large the images are; give {}",
                setting!("shape = \"HxW\"")
            ),
        }
    }

    /// The true images, if there are any. A model has them on its own scale.
    fn truth(
        &self,
        readings: Readings,
        count: usize,
        on_scale: impl FnOnce(Loaded) -> Loaded,
    ) -> Result<Option<Truth>, Error> {
        let Some(input) = &self.truth else { return Ok(None) };
        let shape = readings.sensing.shape();
        let reading = Reading { is_colour: readings.channels > 1, is_signals: shape.height == 1 };
        let truth = Truth::new(on_scale(input.load(reading)?), readings.channels);
        require!(
            (truth.count(), truth.shape()) == (count, shape),
            "{}: it has {} images of {}, but the readings are of {count} of {shape}\n  help: give the {}, {} or {} that they were measured with",
            input.path.display(),
            truth.count(),
            truth.shape(),
            setting!("limit"),
            setting!("crop"),
            setting!("resize")
        );
        Ok(Some(truth))
    }
}

impl Recovering<'_> {
    fn with_model<B: Kernels>(
        &mut self,
        path: &Path,
        device: &B::Device,
    ) -> Result<RecoverReport, Error> {
        let request = self.request;
        let (mut model, origin) = read_model(path, |bytes| {
            Ok((Model::<B>::from_bytes(bytes, device)?, Origin::of_model(bytes)?))
        })?;
        let own = model.sensing().shape();
        let shape = request.shape(model.sensing().of_block().is_none().then_some(own))?;
        if shape != own {
            memory::require(model.method().memory_to_recover(shape))
                .at(|| format!("images of {shape}"))?;
            model = model.for_shape(shape, device).in_file(path)?;
        }
        let readings = Readings::new(&request.readings, model.sensing(), request.colour)?;
        let survey = readings.survey()?;
        let truth = request.truth(readings, survey.rows, |images| images.on_scale(origin))?;
        let decoder = WithModel::new(&model, readings.channels > 1, &survey.sample);
        let offset = if model.judges_readings() { None } else { Offset::new(model.sensing())? };
        self.write(readings, survey.rows, truth, offset, &mut decoder.in_file(readings.path)?)
    }

    fn check_solver(&mut self, method: &Method, noise_std: Option<f32>) -> Result<(), Error> {
        method.check(None)?;
        require!(
            !method.needs_images(),
            "this needs training images\n  help: train a model for a learned method, or leave `lambda` out"
        );
        require!(
            noise_std.is_none() || method.uses_noise(),
            "with these settings, `{}` does not use {}\n  help: leave out either that or `lambda`; for `art`, more noise calls for fewer `sweeps`",
            method.name(),
            setting!("noise_std")
        );
        if let Method::Lasso(lasso) = method
            && matches!((lasso.lambda, lasso.basis), (Lambda::Value(_), Basis::Auto))
        {
            self.warnings.push(
                "a `lambda` with no `basis` is for images whose pixels are sparse; for photographs, set `basis` to \"wavelet\"".into(),
            );
        }
        Ok(())
    }

    fn with_solver<B: Kernels>(
        &mut self,
        matrix: &MatrixOptions,
        seed: u64,
        method: &Method,
        noise_std: f32,
        device: &B::Device,
    ) -> Result<RecoverReport, Error> {
        let request = self.request;
        let mut instrument = Instrument::open(matrix)?;
        let first = FirstReadings::of(&request.readings, request.colour, instrument.marked())?;
        instrument.follow(&first.values, first.is_whole);
        self.warnings.extend(instrument.note());
        let shape = request.shape(instrument.shape())?;
        instrument.require_memory(shape, Some(method), 0)?;
        let sensing =
            instrument.into_sensing(shape, seed, &mut rand_pcg::Pcg64::seed_from_u64(seed))?;
        let sensing = sensing.with_noise_std(noise_std)?;
        let readings = Readings::new(&request.readings, &sensing, request.colour)?;
        let count = readings.each_batch(|_| Ok(()))?;
        let truth = request.truth(readings, count, |images| images)?;
        let mut decoder = WithSolver::new::<B>(method, &sensing, readings.channels > 1, device)?;
        self.write(readings, count, truth, Offset::new(&sensing)?, &mut decoder)
    }

    /// Drafts what the `decoder` makes of the readings of `count` images.
    fn write(
        &mut self,
        readings: Readings,
        count: usize,
        mut truth: Option<Truth>,
        mut offset: Option<Offset>,
        decoder: &mut dyn Judged,
    ) -> Result<RecoverReport, Error> {
        let (size, channels) = (image_size(readings.sensing), readings.channels);
        let (levels, is_negated) = decoder.scale();
        let expected = Expected { count, size, channels, levels, is_negated };
        let progress = self.control.progress("recovering", count as u64);
        let mut unconverged = 0;
        let mut done = 0;
        let scale = self.destination.write(expected, &mut self.outputs, |put| {
            let changed =
                || Error::Refused(format!("{} changed while it was read", readings.path.display()));
            readings.each_batch(|batch| {
                require_going_on(self.control)?;
                offset.iter_mut().for_each(|offset| offset.add(batch));
                let recovery = decoder.recover(batch).in_file(readings.path)?;
                unconverged +=
                    recovery.stops.iter().filter(|&&stop| stop == Stop::NotConverged).count();
                done += recovery.images.len() / (channels * size.pixels());
                if done > count {
                    return Err(changed());
                }
                progress.set(done as u64);
                truth.iter_mut().try_for_each(|truth| truth.compare(&recovery.images))?;
                put(&recovery.images)
            })?;
            if done == count { Ok(()) } else { Err(changed()) }
        })?;

        let mut warnings = std::mem::take(&mut self.warnings);
        warnings.extend((unconverged > 0).then(|| {
            format!("{unconverged} of {count} images have not converged; raise the method's `max_iterations` or `sweeps`")
        }));
        let objection = offset.as_ref().and_then(Offset::objection).or_else(|| decoder.objection());
        if objection.is_none() {
            warnings.extend(offset.as_ref().and_then(Offset::warning));
            warnings.extend(decoder.warnings());
        }
        let comparison =
            truth.map(|it| it.finish(&self.request.output, &mut self.outputs, &mut warnings));
        let comparison = comparison.transpose()?;
        Ok(RecoverReport {
            count,
            size,
            is_colour: channels > 1,
            scale,
            comparison,
            objection,
            warnings,
        })
    }
}
