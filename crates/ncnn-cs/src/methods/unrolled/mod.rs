//! The unrolled decoder: its settings, and the sizes that follow from them.

mod decoder;
mod physics;
mod soap;
mod stages;
mod training;

use ncnn_kernels::ConvOps;
use serde::{Deserialize, Serialize};

use crate::archive::Archive;
use crate::error::{require, require_count};
use crate::learning::{Driver, LinearFit, TrainingData};
use crate::recipe::{Learned, Learner, Problem, Recipe, Weights};
use crate::{Error, ImageSet, Sensing};
use decoder::{MAGNIFICATION, UnrolledDecoder};
use physics::Physics;
use training::{Schedule, UnrolledTraining};

/// Multiply-adds for each pixel of a recovered image, which the default number of stages fills.
const RECOVERY_BUDGET: f64 = 20_000.0;
/// Multiply-adds in the forward passes of default training: a minute or so on two cores.
const TRAINING_BUDGET: f64 = 1.4e12;
/// Default training stops after this many passes over the images.
const MOST_EPOCHS: usize = 200;
const CHANNELS: usize = 12;
/// An operator with no matrix costs about as much as a matrix of this rank.
const OPERATOR_RANK: usize = 64;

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

impl Recipe for Unrolled {
    fn version(&self) -> u32 {
        1
    }

    fn check(&self, _: Option<usize>) -> Result<(), Error> {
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

    fn planes_to_recover(&self) -> usize {
        12 + 4 * (self.channels + 2)
    }

    fn memory(&self, problem: Problem) -> f64 {
        let pixels = problem.shape.pixels();
        let planes = (self.stages.unwrap_or(16) + 4) * (self.channels + 2);
        let of_operator = if problem.has_matrix() {
            problem.matrix_bytes(10.0)
        } else {
            problem.plane_bytes(64.0)
        };
        of_operator + 4.0 * planes as f64 * (self.batch_size(pixels) * pixels) as f64
    }
}

impl Unrolled {
    fn batch_size(&self, pixels: usize) -> usize {
        self.batch_size.unwrap_or(2 * (6400 / pixels).clamp(1, 32))
    }

    /// The multiply-adds of one stage's convolutions, for each pixel.
    fn convolution_cost(&self) -> f64 {
        (9 * (self.channels + 2) * (self.channels + 1)) as f64
    }

    /// For a matrix of this `rank`.
    fn stages(&self, rank: usize) -> usize {
        let affordable = RECOVERY_BUDGET / (self.convolution_cost() + 2.0 * rank as f64);
        self.stages.unwrap_or(affordable.round().clamp(6.0, 16.0) as usize)
    }

    fn schedule(&self, rank: usize, images: &dyn ImageSet) -> Schedule {
        let batch_size = self.batch_size(images.pixels()).min(images.count());
        // Products of so few images wait for memory, as if they had 16 more.
        let products = 2.0 * (rank * (batch_size + 16)) as f64;
        let step_cost = (self.stages(rank) * images.pixels()) as f64
            * (self.convolution_cost() * batch_size as f64 + products);
        let affordable = (TRAINING_BUDGET / step_cost) as usize;
        let enough = MOST_EPOCHS * images.count() / batch_size;
        let steps = self.steps.unwrap_or(affordable.min(enough).max(200));
        Schedule { steps, batch_size, learning_rate: self.learning_rate as f32 }
    }
}

impl<B: ConvOps> Learner<B> for Unrolled {
    fn train(
        &self,
        data: &TrainingData,
        driver: &mut dyn Driver<B>,
        device: &B::Device,
    ) -> Result<Learned, Error> {
        let fit = data.has_matrix().then(|| LinearFit::<B>::new(data, device)).transpose()?;
        let (physics, yardstick, rank) = match &fit {
            Some(fit) => {
                (Physics::of_fit(fit, data, MAGNIFICATION)?, fit.yardstick(data)?, fit.noise.len())
            }
            None => {
                let (stationary, yardstick) = data.fit_stationary()?;
                (Physics::Operator(stationary.into()), yardstick, OPERATOR_RANK)
            }
        };
        let stages = self.stages(rank);
        let schedule = self.schedule(rank, &data.train);
        tracing::info!(
            "training {stages} stages of {} channels for {} steps of {} images",
            self.channels,
            schedule.steps,
            schedule.batch_size
        );

        let decoder = UnrolledDecoder::new(physics, data, stages, self.channels, device);
        let linear_psnr = data.psnr(&yardstick.recovered);
        let mut training =
            UnrolledTraining::new(decoder, fit.as_ref(), data, schedule, linear_psnr);
        driver.drive(&mut training)?;
        let (decoder, curve) = training.finish();
        Ok(Learned { weights: Box::new(decoder), curve, yardstick: Some(yardstick) })
    }

    fn load(
        &self,
        archive: &mut Archive,
        sensing: &Sensing,
        device: &B::Device,
    ) -> Result<Box<dyn Weights>, Error> {
        Ok(Box::new(UnrolledDecoder::<B>::load(archive, sensing, device)?))
    }
}
