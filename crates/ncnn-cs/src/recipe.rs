//! What a method implements: [`Recipe`], and either [`Solver`] or [`Learner`].

use ncnn_kernels::Linalg;
use rand::Rng;

use crate::archive::Archive;
use crate::learning::{Curve, Driver, TrainingData, Yardstick};
use crate::operator::{Measurement, is_derivable};
use crate::{Decoder, Error, ImageSet, Sensing, Shape};

/// A problem's sizes.
#[derive(Clone, Copy)]
pub(crate) struct Problem {
    pub(crate) shape: Shape,
    pub(crate) measurements: usize,
    pub(crate) images: usize,
    /// Whether the operator is a dense matrix.
    pub(crate) is_dense: bool,
}

impl Problem {
    /// The bytes of so many `copies` of the matrix, with its factorisation and a batch of images.
    pub(crate) fn matrix_bytes(self, copies: f64) -> f64 {
        let rows = self.measurements as f64;
        4.0 * (copies * rows + 3000.0) * self.shape.pixels() as f64 + 56.0 * rows * rows
    }

    /// The bytes of so many `planes` of the image's size.
    pub(crate) fn plane_bytes(self, planes: f64) -> f64 {
        4.0 * planes * self.shape.pixels().max(self.measurements) as f64
    }

    /// Whether the operator is a dense matrix, or small enough to be made into one.
    pub(crate) fn has_matrix(self) -> bool {
        self.is_dense || is_derivable(self.measurements, self.shape)
    }
}

/// A method's settings.
pub(crate) trait Recipe {
    /// Raise it when a change to the code changes the results by more than rounding.
    fn version(&self) -> u32;

    /// Refuses settings that are out of range, or that do not suit the number of measurements.
    fn check(&self, measurements: Option<usize>) -> Result<(), Error>;

    /// Roughly the most bytes that fitting takes, beside the training images themselves.
    fn memory(&self, problem: Problem) -> f64;

    /// Roughly how many planes of an image's size its model takes to recover one with no matrix.
    fn planes_to_recover(&self) -> usize {
        12
    }

    /// Replaces a default by what it stands for, where the other settings decide that.
    fn resolve(&mut self) {}

    /// Lifts whatever limits a solver puts on the levels, and gives those limits.
    fn lift_limits(&mut self) -> [f32; 2] {
        crate::Bounds::range(None)
    }

    /// Whether a solver is [tuned](Solver::tune) on training images.
    fn is_tuned(&self) -> bool {
        false
    }

    /// Whether a solver's result depends on the noise level that it is told.
    fn uses_noise(&self) -> bool {
        false
    }
}

/// A solver's decoder, and the `lambda` that training images chose for it.
pub(crate) struct Tuned {
    pub(crate) decoder: Box<dyn Decoder>,
    pub(crate) lambda: Option<f32>,
}

/// A method with no weights.
pub(crate) trait Solver<B: Linalg> {
    fn prepare(
        &self,
        measurement: &Measurement,
        device: &B::Device,
    ) -> Result<Box<dyn Decoder>, Error>;

    /// As [`prepare`](Self::prepare), with training images to choose settings on.
    fn tune(
        &self,
        sensing: &Sensing,
        _images: &dyn ImageSet,
        _rng: &mut dyn Rng,
        device: &B::Device,
    ) -> Result<Tuned, Error> {
        let decoder = self.prepare(&sensing.measurement(), device)?;
        Ok(Tuned { decoder, lambda: None })
    }
}

/// How closely a decoder's images explain its readings, which is what they are judged by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Consistency {
    /// As closely as the noise allows, but for the pixels that are clipped.
    Exact,
    /// It takes steps towards the readings.
    Approached,
    /// Nothing ties its images to the readings.
    Unenforced,
}

/// A decoder that has been learned.
pub(crate) trait Weights: Decoder {
    /// Adds all that the decoder's results depend on.
    fn save(&self, archive: &mut Archive);

    fn consistency(&self) -> Consistency;
}

/// What training gives.
pub(crate) struct Learned {
    pub(crate) weights: Box<dyn Weights>,
    pub(crate) curve: Curve,
    /// From the linear fit, if the method made one. Without it, its model judges no readings.
    pub(crate) yardstick: Option<Yardstick>,
}

/// A method that learns weights from images.
pub(crate) trait Learner<B: Linalg> {
    /// Long training goes through the `driver`, which shows progress and keeps checkpoints.
    fn train(
        &self,
        data: &TrainingData,
        driver: &mut dyn Driver<B>,
        device: &B::Device,
    ) -> Result<Learned, Error>;

    /// Reads what [`Weights::save`] wrote, and checks every shape.
    fn load(
        &self,
        archive: &mut Archive,
        sensing: &Sensing,
        device: &B::Device,
    ) -> Result<Box<dyn Weights>, Error>;
}
