//! The unrolled decoder: its settings, and the sizes that follow from them.

mod soap;
mod stages;
mod training;

use ncnn_kernels::Kernels;
use serde::{Deserialize, Serialize};

pub(super) use stages::Stages;

use super::linear::LinearFit;
use super::model::Weights;
use super::supervise::Loop;
use super::{Curve, Lesson};
use crate::error::{require, require_count};
use crate::{Error, ImageSet, Shape};
use training::Training;

/// Multiply-adds for each pixel of a recovered image, which the default number of stages fills.
const RECOVERY_BUDGET: f64 = 20_000.0;
/// Multiply-adds in the forward passes of default training: a minute or so on two cores.
const TRAINING_BUDGET: f64 = 1.4e12;
/// Default training stops after this many passes over the images.
const MOST_EPOCHS: usize = 200;
const CHANNELS: usize = 12;

/// Starts from the linear estimate `h`. Each stage computes the correction `d` that the readings
/// call for, and then two 3x3 convolutions turn `h`, `d` and the features of the stage before into
/// new features and a new `h`.
///
/// Training minimises the mean logarithm of the squared error, with fresh noise in each batch, and
/// keeps the weights that did best on the validation images. If none beat the linear estimate, the
/// model is that estimate. Fields that are unset follow from the problem's size, never from the clock.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Unrolled {
    /// By default 6 to 16: as many as cost 20,000 multiply-adds a pixel.
    pub stages: Option<usize>,
    /// Feature planes; 12 by default.
    pub channels: usize,
    /// By default, what two cores do in a minute or so.
    pub steps: Option<usize>,
    /// By default about 12,000 pixels, and at least 2 images.
    pub batch_size: Option<usize>,
    /// The peak learning rate.
    pub learning_rate: f64,
}

impl Default for Unrolled {
    fn default() -> Self {
        Self {
            stages: None,
            channels: CHANNELS,
            steps: None,
            batch_size: None,
            learning_rate: 8e-3,
        }
    }
}

impl Unrolled {
    pub(crate) fn check(&self) -> Result<(), Error> {
        require_count("stages", self.stages.unwrap_or(1), 1000)?;
        require_count("channels", self.channels, 256)?;
        require_count("steps", self.steps.unwrap_or(1), 1_000_000_000)?;
        require_count("batch_size", self.batch_size.unwrap_or(1), 65_536)?;
        require(
            self.learning_rate > 0.0 && self.learning_rate.is_finite(),
            "learning_rate",
            "must be above 0",
        )
    }

    fn batch_size(&self, pixels: usize) -> usize {
        self.batch_size.unwrap_or(2 * (6400 / pixels).clamp(1, 32))
    }

    pub(crate) fn memory(&self, shape: Shape) -> f64 {
        let planes = (self.stages.unwrap_or(16) + 4) * (self.channels + 2);
        4.0 * planes as f64 * (self.batch_size(shape.pixels()) * shape.pixels()) as f64
    }

    pub(super) fn train<B: Kernels>(
        &self,
        fit: LinearFit<B>,
        lesson: &Lesson,
        run: &mut Loop,
    ) -> Result<(Weights<B>, Curve), Error> {
        let ([rank, pixels], device) = (fit.rows.dims(), fit.rows.device());
        let convolutions = (9 * (self.channels + 2) * (self.channels + 1)) as f64;
        let stages =
            (RECOVERY_BUDGET / (convolutions + 2.0 * rank as f64)).round().clamp(6.0, 16.0);
        let stages = self.stages.unwrap_or(stages as usize);
        let batch_size = self.batch_size(pixels).min(lesson.train.count());
        // Products of so few images wait for memory, as if they had 16 more.
        let products = 2.0 * (rank * (batch_size + 16)) as f64;
        let step_cost = (stages * pixels) as f64 * (convolutions * batch_size as f64 + products);
        let affordable = (TRAINING_BUDGET / step_cost) as usize;
        let steps = self
            .steps
            .unwrap_or(affordable.min(MOST_EPOCHS * lesson.train.count() / batch_size).max(200));
        tracing::info!(
            "training {stages} stages of {} channels for {steps} steps of {batch_size} images",
            self.channels
        );

        let stages = Stages::new(&fit, lesson, stages, self.channels)?;
        let mut training =
            Training::new(stages, fit, lesson, steps, batch_size, self.learning_rate)?;
        run.drive(&mut training, &device)?;
        let (stages, curve) = training.finish();
        Ok((Weights::Unrolled(stages), curve))
    }
}
