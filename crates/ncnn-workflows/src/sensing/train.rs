//! Learning a decoder from images.

use std::path::PathBuf;

use ncnn_columns::setting;
use ncnn_cs::{Fitted, ImageSet, Method, Quality, Sensing, Shape, Trained, Window};
use ncnn_datasets::Size;
use ncnn_jobs::Control;
use ncnn_kernels::Kernels;
use ncnn_report::{ImageGrid, Outputs, is_stream};
use rand::SeedableRng;

use super::checkpoints::Checkpoints;
use super::images::{ImageInput, Reading, image_size, shape_of};
use super::matrix::{Instrument, MatrixOptions, NOISE_STD};
use super::pool::Pool;
use crate::Error;
use crate::backend::{Backend, on_device};
use crate::error::{refuse, require};
use crate::names::require_no_format;

/// The most images, and pixels, that estimate the signal-to-noise ratio.
const SAMPLED_IMAGES: usize = 200;
const SAMPLED_PIXELS: usize = 1 << 24;
/// Validation images in the picture.
const DRAWN_IMAGES: usize = 8;

/// Learns a decoder. The same request resumes from its checkpoint.
#[derive(Clone, Debug)]
pub struct Train {
    /// What it learns from.
    pub images: ImageInput,
    /// The patterns.
    pub matrix: MatrixOptions,
    /// The size of image that the model is for. Larger images give random crops of it. By default it is
    /// the patterns' own, a few blocks, or the images'.
    pub shape: Option<Size>,
    /// The noise's standard deviation, in the measurements' units. A file's matrix needs it; for
    /// built-in patterns it is 0.01 of white by default.
    pub noise_std: Option<f32>,
    /// A learned method. The validation images are always held out of its training.
    pub method: Method,
    /// Fixes the matrix that is drawn, the validation images and the training.
    pub seed: u64,
    /// The model's file. A picture goes to `OUTPUT.png`, and checkpoints to `OUTPUT.checkpoint`.
    pub output: PathBuf,
}

/// What training starts from.
#[derive(Clone, Debug)]
pub struct Problem {
    /// How many images there are.
    pub images: usize,
    /// How many crops of them are trained on, if not they themselves.
    pub crops: Option<usize>,
    /// The size of those.
    pub size: Size,
    /// The readings of each.
    pub measurements: usize,
    /// The standard deviation of their noise.
    pub noise_std: f32,
    /// In decibels.
    pub signal_to_noise: f64,
}

/// What [`Train`] has made.
#[derive(Clone, Debug)]
pub struct TrainReport {
    /// How many images the scores are from.
    pub validation_images: usize,
    /// What they take for black and white, in words.
    pub scale: String,
    /// Each method's name and mean quality: the linear decoder's, and then the model's.
    pub scores: Vec<(&'static str, Quality)>,
    /// The picture of some validation images, if it was written.
    pub picture: Option<PathBuf>,
    /// What the user should know.
    pub warnings: Vec<String>,
}

impl Train {
    /// Trains, and writes the model. `on_start` hears of the problem before the long work.
    pub fn run(
        &self,
        backend: Backend,
        control: &Control,
        on_start: &mut dyn FnMut(&Problem),
    ) -> Result<TrainReport, Error> {
        backend.probe()?;
        on_device!(backend, Self::run_on, self, control, on_start)
    }

    fn run_on<B: Kernels>(
        &self,
        control: &Control,
        on_start: &mut dyn FnMut(&Problem),
        device: &B::Device,
    ) -> Result<TrainReport, Error> {
        let method = self.checked_method()?;
        let mut outputs = Outputs::new(self.matrix.files().into_iter().chain([self.images.file()]));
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

        let rng = &mut rand_pcg::Pcg64::seed_from_u64(self.seed);
        let instrument = Instrument::open(&self.matrix)?;
        let note = instrument.note();
        let (pool, shape) = self.load(&instrument, &method)?;
        let images = pool.windows(&Vec::from_iter(0..pool.count()), shape, self.seed)?;
        instrument.require_memory(shape, Some(&method), images.count())?;
        let sensing = instrument.into_sensing(shape, self.seed, rng)?;
        let levels = pool.levels();
        let sensing =
            sensing.with_noise_std(self.noise_std.unwrap_or(NOISE_STD * levels.peak()))?;
        on_start(&Problem::new(&sensing, &images, pool.count())?);

        let mut checkpoints = Checkpoints::new(checkpoint.clone(), control.clone());
        checkpoints.may_replace = false;
        let trained = match method.fit::<B>(&sensing, &images, rng, &mut checkpoints, device) {
            Ok(Fitted::Learned(trained)) => trained,
            Ok(Fitted::Solver { .. }) => unreachable!("the method is learned"),
            Err(error @ ncnn_cs::Error::OtherCheckpoint(_)) => refuse!(
                "{}: {error}\n  help: finish that training as it was started, delete the file, or choose another {}",
                checkpoint.unwrap_or_default().display(),
                setting!("output")
            ),
            Err(error) => return Err(error.into()),
        };
        outputs.write_bytes(&self.output, &trained.model.to_bytes())?;
        checkpoint.iter().filter(|_| checkpoints.is_own).for_each(|path| outputs.remove(path));

        let mut report = TrainReport::new(&trained, pool.first_run().describe(levels))?;
        report.warnings.extend(note);
        if let Some(picture) = picture {
            match outputs.check_picture(&picture) {
                Ok(()) => {
                    outputs.write_bytes(&picture, &grid(&trained).png()?)?;
                    report.picture = Some(picture);
                }
                Err(error) => {
                    report.warnings.push(format!("the validation images are not drawn: {error}"))
                }
            }
        }
        outputs.commit()?;
        Ok(report)
    }

    fn checked_method(&self) -> Result<Method, Error> {
        let mut method = self.method.clone();
        method.check(None)?;
        require!(
            method.is_learned(),
            "`{}` has nothing to train\n  help: it recovers images from their readings and the matrix alone",
            method.name()
        );
        require!(
            self.noise_std.is_some() || !self.matrix.is_file(),
            "with your own matrix, {} must be given, in the measurements' units",
            setting!("noise_std")
        );
        if let Method::Ncnn(ncnn) = &mut method {
            ncnn.holdout = true;
        }
        Ok(method)
    }

    /// The images, and the size that is trained on. One image tells that size, so that a problem which
    /// is too large is refused before the rest are read.
    fn load(&self, instrument: &Instrument, method: &Method) -> Result<(Pool, Shape), Error> {
        let stated = self.shape.map(shape_of).or(instrument.shape());
        let is_signals = stated.or(instrument.block()).is_some_and(|shape| shape.height == 1);
        let reading = Reading { is_colour: false, is_signals };
        let first = self.images.first(reading)?;
        first.require_set()?;
        let likely = stated.or(instrument.block()).unwrap_or(shape_of(first.0.size()));
        method.check(Some(instrument.measurements(likely)?))?;
        instrument.require_memory(likely, Some(method), 0)?;

        let pool = Pool::new(self.images.load_mixed(reading)?);
        if let Some(shape) = stated.or(instrument.block().map(|block| pool.crop_for(block))) {
            return Ok((pool, shape));
        }
        if let Some(other) = (0..pool.count()).find(|&image| pool.shape(image) != likely) {
            refuse!(
                "{}: {} is {}, but {} is {likely}\n  help: train on random crops with {}, or bring all to one size with {} or {}",
                self.images.path.display(),
                pool.name(other),
                pool.shape(other),
                pool.name(0),
                setting!("shape = \"HxW\""),
                setting!("resize = \"{likely}\""),
                setting!("crop")
            );
        }
        Ok((pool, likely))
    }
}

impl Problem {
    fn new(sensing: &Sensing, images: &dyn ImageSet, sources: usize) -> Result<Self, Error> {
        let sampled = SAMPLED_IMAGES.min(SAMPLED_PIXELS.div_ceil(images.pixels()));
        let some = Vec::from_iter((0..images.count()).step_by(images.count().div_ceil(sampled)));
        Ok(Self {
            images: sources,
            crops: images.sources().map(<[_]>::len),
            size: image_size(sensing),
            measurements: sensing.measurements() / sensing.parts(),
            noise_std: sensing.noise_std(),
            signal_to_noise: sensing.signal_to_noise(&images.gather(&some))?,
        })
    }
}

/// Each method's name, and what it recovers of the validation images.
fn results<B: Kernels>(trained: &Trained<B>) -> Vec<(&'static str, &Vec<f32>)> {
    let own = trained.model.method().name();
    let yardstick =
        (own != "linear" && !trained.linear.is_empty()).then_some(("linear", &trained.linear));
    yardstick.into_iter().chain([(own, &trained.recovered)]).collect()
}

impl TrainReport {
    fn new<B: Kernels>(trained: &Trained<B>, scale: String) -> Result<Self, Error> {
        let levels = trained.model.levels();
        let shape = trained.model.sensing().shape();
        let truth = levels.over_peak(&trained.truth);
        let mut scores = Vec::new();
        for (name, recovered) in results(trained) {
            let each =
                Quality::of_each(&truth, &levels.over_peak(recovered), shape, Window::Uniform)?;
            scores.push((name, Quality::mean(&each)));
        }
        let validation_images = truth.len() / shape.pixels();
        Ok(Self { validation_images, scale, scores, picture: None, warnings: Vec::new() })
    }
}

fn grid<B: Kernels>(trained: &Trained<B>) -> ImageGrid {
    let shape = trained.model.sensing().shape();
    let first = |(name, images): (&str, &Vec<f32>)| {
        let drawn = &images[..images.len().min(DRAWN_IMAGES * shape.pixels())];
        (name.to_owned(), trained.model.levels().shown(drawn))
    };
    let rows = [("true", &trained.truth)].into_iter().chain(results(trained)).map(first).collect();
    ImageGrid { height: shape.height, width: shape.width, rows }
}
