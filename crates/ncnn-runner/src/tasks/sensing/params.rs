//! A sensing job's parameters, and the images and the matrix that they choose.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ncnn_cs::{Sensing, Window};
use ncnn_datasets::{ImageOptions, ImageSource, Size, array_file};
use ncnn_jobs::{Environment, TaskError};
use ncnn_workflows::sensing::{Instrument, MatrixOptions, NOISE_STD, PixelOrder, Pool, shape_of};
use rand::Rng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::method::{Choice, UserMethod};
use crate::tasks::errors::of_sensing;

/// The parameters of a [`SensingTask`](crate::SensingTask).
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound = "U: UserMethod")]
pub struct Params<U> {
    dataset: String,
    crop: Option<Size>,
    resize: Option<Size>,
    limit: Option<usize>,
    pub(super) train: Option<usize>,
    test: Option<usize>,
    measurements: Option<usize>,
    #[serde(default = "gaussian")]
    sensing_matrix: String,
    // Left out, these have no part in a job's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    ratio: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    block: Option<Size>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mask: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    order: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pixel_order: Option<PixelOrder>,
    pub(super) noise_std: Option<f32>,
    pub(super) train_noise_std: Option<f32>,
    #[serde(default)]
    pub(super) ssim_window: Window,
    #[serde(default)]
    pub(super) export: bool,
    pub(super) method: Choice<U>,
}

fn gaussian() -> String {
    "gaussian".to_owned()
}

/// A job's patterns, which jobs share.
pub(super) struct Opened {
    pub(super) instrument: Instrument,
    pub(super) checksums: Vec<(&'static str, String)>,
}

/// The indices of a job's images.
pub(super) struct Split {
    pub(super) test: Vec<usize>,
    pub(super) train: Vec<usize>,
}

impl<U: UserMethod> Params<U> {
    /// Checks them, and fills in the levels of noise.
    pub(super) fn resolve(&mut self) -> Result<(), TaskError> {
        let matrix = self.matrix();
        if let Some((key, why)) = matrix.conflict() {
            return Err(TaskError::invalid(key, format!("`{key}` {why}")));
        }
        if matrix.lacks_count() {
            return Err(TaskError::invalid("measurements", "`measurements` is missing")
                .with_help("give it, or `ratio`"));
        }
        let noise_std = self.noise_std.or((!matrix.is_file()).then_some(NOISE_STD)).ok_or_else(|| {
            TaskError::invalid(
                "sensing_matrix",
                "with your own matrix, `noise_std` must be given, in the measurements' units",
            )
            .with_help("those that are built in are \"gaussian\", \"bernoulli\", \"scrambled\", \"hadamard\" and \"fourier\"")
        })?;
        self.noise_std = Some(noise_std);
        let train_noise_std = *self.train_noise_std.get_or_insert(noise_std);
        for (key, level) in [("noise_std", noise_std), ("train_noise_std", train_noise_std)] {
            if !(0.0..1e18).contains(&level) {
                return Err(TaskError::invalid(
                    key,
                    format!("`{key}` must be a number, 0 or more"),
                ));
            }
        }
        for (key, count) in [("test", self.test), ("limit", self.limit)] {
            if count == Some(0) {
                return Err(TaskError::invalid(key, format!("`{key}` must be at least 1")));
            }
        }
        let count = self.measurements.filter(|_| matrix.is_drawn());
        let shape = shape_of(self.block.or(self.known_size()).unwrap_or(Size::square(1)));
        Sensing::check_size(count.unwrap_or(1), shape).map_err(of_sensing(""))?;
        self.method.resolve();
        self.method.check(count.filter(|_| self.block.is_none()))
    }

    /// The patterns, with their paths not yet looked for.
    fn matrix(&self) -> MatrixOptions {
        MatrixOptions {
            matrix: self.sensing_matrix.clone().into(),
            measurements: self.measurements,
            ratio: self.ratio,
            block: self.block,
            mask: self.mask.clone(),
            order: self.order.clone(),
            pixel_order: self.pixel_order,
        }
    }

    /// Roughly the most bytes that the job takes, or 0 if that depends on a file.
    pub(super) fn memory(&self) -> u64 {
        let matrix = self.matrix();
        let instrument =
            matrix.files().is_empty().then(|| Instrument::open(&matrix).ok()).flatten();
        let memory = |(size, instrument): (Size, Instrument)| {
            instrument.memory(shape_of(size), self.method.standard(), self.train.unwrap_or(0)).ok()
        };
        self.known_size().zip(instrument).and_then(memory).unwrap_or(0)
    }

    /// The images as `dataset` names them, with a path not yet looked for.
    pub(super) fn named_source(&self) -> ImageSource {
        ImageSource::parse(&self.dataset, Path::new(""))
    }

    pub(super) fn source(&self, env: &Environment) -> ImageSource {
        match self.named_source() {
            ImageSource::Path(_) => ImageSource::Path(env.path("dataset", &self.dataset)),
            known => known,
        }
    }

    pub(super) fn has_own_images(&self) -> bool {
        matches!(self.named_source(), ImageSource::Path(_))
    }

    pub(super) fn options(&self) -> ImageOptions {
        ImageOptions { crop: self.crop, resize: self.resize, limit: self.limit }
    }

    fn known_size(&self) -> Option<Size> {
        self.resize.or(self.crop).or(self.named_source().known_size())
    }

    /// The patterns, and the name and the checksum of each of their files.
    pub(super) fn instrument(&self, env: &Environment) -> Result<Arc<Opened>, TaskError> {
        let mut matrix = self.matrix();
        for (name, path) in matrix.paths_mut() {
            let key = if name == "matrix" { "sensing_matrix" } else { name };
            // The file itself must be among the run's inputs, without the name of an array in it.
            env.path(key, array_file(path));
            *path = env.path(key, &*path);
        }
        env.cached(&format!("{matrix:?}"), || {
            let instrument = Instrument::open(&matrix).map_err(TaskError::failed)?;
            let checksums = instrument.checksums().map_err(TaskError::failed)?;
            Ok(Opened { instrument, checksums })
        })
    }

    /// Refuses a count or a method that does not suit a file's matrix.
    pub(super) fn check_rows(&self, instrument: &Instrument) -> Result<(), TaskError> {
        let Some(rows) = instrument.rows() else { return Ok(()) };
        if self.measurements.is_some_and(|measurements| measurements != rows) {
            let message =
                format!("`measurements` must be left out, or be the matrix's {rows} rows");
            return Err(TaskError::invalid("measurements", message));
        }
        self.method.check(self.block.is_none().then_some(rows))
    }

    pub(super) fn images(&self, env: &Environment) -> Result<Arc<Pool>, TaskError> {
        let (source, options) = (self.source(env), self.options());
        env.cached(&format!("{source:?} {options:?}"), || {
            let pool = Pool::new(source.load_mixed(env.data(), &options)?);
            pool.first_run().require_set().map_err(TaskError::failed)?;
            Ok(pool)
        })
    }

    /// Draws the test images and the training images from `count`.
    pub(super) fn split(&self, count: usize, rng: &mut impl Rng) -> Result<Split, TaskError> {
        let test = self.test.unwrap_or((count / 10).clamp(1, 5000));
        let train = self.train.unwrap_or(count.saturating_sub(test));
        if test.saturating_add(train) > count {
            let message = format!(
                "`train` ({train}) and `test` ({test}) need more than the {count} images of {}",
                self.dataset
            );
            return Err(TaskError::failed(message));
        }
        let mut order = Vec::from_iter(0..count);
        order.shuffle(rng);
        Ok(Split { test: order[..test].to_vec(), train: order[test..][..train].to_vec() })
    }
}
