//! A sensing job's parameters, and the images and the matrix that they choose.

use std::path::Path;
use std::sync::Arc;

use ncnn_cs::{Sensing, Window};
use ncnn_datasets::{ImageOptions, ImageSource, Size};
use ncnn_jobs::{Environment, TaskError};
use ncnn_workflows::sensing::{Loaded, MatrixSource, NOISE_STD, shape_of};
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
    pub(super) measurements: Option<usize>,
    #[serde(default = "gaussian")]
    sensing_matrix: String,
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

/// The indices of a job's images.
pub(super) struct Split {
    pub(super) test: Vec<usize>,
    pub(super) train: Vec<usize>,
}

impl<U: UserMethod> Params<U> {
    /// Checks them, and fills in the levels of noise.
    pub(super) fn resolve(&mut self) -> Result<(), TaskError> {
        let is_drawn = MatrixSource::drawn(&self.sensing_matrix).is_some();
        if is_drawn && self.measurements.is_none() {
            return Err(TaskError::invalid("measurements", "`measurements` is missing"));
        }
        let noise_std = self.noise_std.or(is_drawn.then_some(NOISE_STD)).ok_or_else(|| {
            TaskError::invalid(
                "sensing_matrix",
                "with your own matrix, `noise_std` must be given, in the measurements' units",
            )
            .with_help("the matrices that are drawn are \"gaussian\" and \"bernoulli\"")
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
        let shape = shape_of(self.known_size().unwrap_or(Size::square(1)));
        Sensing::check_size(self.measurements.unwrap_or(1), shape).map_err(of_sensing(""))?;
        self.method.check(self.measurements)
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

    pub(super) fn known_size(&self) -> Option<Size> {
        self.resize.or(self.crop).or(self.named_source().known_size())
    }

    pub(super) fn matrix(&self, env: &Environment) -> Result<Arc<MatrixSource>, TaskError> {
        if let Some(drawn) = MatrixSource::drawn(&self.sensing_matrix) {
            return Ok(Arc::new(drawn));
        }
        let path = env.path("sensing_matrix", &self.sensing_matrix);
        env.cached(&self.sensing_matrix, || MatrixSource::read(path).map_err(TaskError::failed))
    }

    pub(super) fn images(&self, env: &Environment) -> Result<Arc<Loaded>, TaskError> {
        let (source, options) = (self.source(env), self.options());
        env.cached(&format!("{source:?} {options:?}"), || {
            let images = Loaded(source.load(env.data(), &options)?);
            images.require_set().map_err(TaskError::failed)?;
            Ok(images)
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
