//! The measurement: an operator and a noise level.

use ncnn_kernels::Linalg;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::archive::Archive;
use crate::error::{require, rows};
use crate::operator::{Dense, Matrix};
use crate::{Error, Operator, Shape};

/// Each kind of operator, as the host keeps it.
#[derive(Clone, Debug)]
enum Kind {
    Dense(Matrix),
}

/// `x = A y + noise`, with independent Gaussian noise. Clones share the operator.
#[derive(Clone, Debug)]
pub struct Sensing {
    kind: Kind,
    shape: Shape,
    measurements: usize,
    noise_std: f32,
}

impl Sensing {
    /// Gaussian entries of variance `1 / measurements`, and no noise.
    pub fn gaussian(measurements: usize, shape: Shape, rng: &mut impl Rng) -> Result<Self, Error> {
        Self::drawn(measurements, shape, || rng.sample(StandardNormal))
    }

    /// Entries of `±1 / sqrt(measurements)`, and no noise.
    pub fn bernoulli(measurements: usize, shape: Shape, rng: &mut impl Rng) -> Result<Self, Error> {
        Self::drawn(measurements, shape, || if rng.random() { 1.0 } else { -1.0 })
    }

    fn drawn(count: usize, shape: Shape, mut draw: impl FnMut() -> f32) -> Result<Self, Error> {
        Self::check_size(count, shape)?;
        let scale = (count as f32).sqrt().recip();
        Self::from_matrix((0..count * shape.pixels()).map(|_| scale * draw()).collect(), shape)
    }

    /// A row-major `[measurements, pixels]` matrix, and no noise. It may have any scale or mean,
    /// and repeated or zero rows.
    pub fn from_matrix(matrix: Vec<f32>, shape: Shape) -> Result<Self, Error> {
        let matrix = Matrix::new(matrix, shape)?;
        let measurements = matrix.measurements();
        Ok(Self { kind: Kind::Dense(matrix), shape, measurements, noise_std: 0.0 })
    }

    /// Refuses a matrix that is empty, or beyond 65,536 rows or 2³² entries.
    pub fn check_size(measurements: usize, shape: Shape) -> Result<(), Error> {
        Matrix::check_size(measurements, shape)
    }

    /// Sets the noise's standard deviation, in the measurements' units.
    pub fn with_noise_std(self, noise_std: f32) -> Result<Self, Error> {
        require((0.0..1e18).contains(&noise_std), "noise_std", "must be a number, 0 or more")?;
        Ok(Self { noise_std, ..self })
    }

    /// The size of the images.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The number of readings of each image.
    pub fn measurements(&self) -> usize {
        self.measurements
    }

    /// The noise's standard deviation.
    pub fn noise_std(&self) -> f32 {
        self.noise_std
    }

    /// The row-major `[measurements, pixels]` matrix.
    pub fn matrix(&self) -> &[f32] {
        match &self.kind {
            Kind::Dense(matrix) => &matrix.entries,
        }
    }

    /// `A`, on a device.
    pub fn operator<B: Linalg>(&self, device: &B::Device) -> Box<dyn Operator<B>> {
        match &self.kind {
            Kind::Dense(matrix) => Box::new(Dense::new(matrix.clone(), device.clone())),
        }
    }

    /// The noisy readings of `images`. Noise is drawn image by image, whatever the batch.
    pub fn measure(&self, images: &[f32], rng: &mut impl Rng) -> Result<Vec<f32>, Error> {
        let mut readings = self.noiseless(images)?;
        for reading in &mut readings {
            *reading += self.noise_std * rng.sample::<f32, _>(StandardNormal);
        }
        Ok(readings)
    }

    /// The mean square of the readings of `images` over that of the noise, in decibels.
    pub fn signal_to_noise(&self, images: &[f32]) -> Result<f64, Error> {
        let signal = root_mean_square(&self.noiseless(images)?);
        Ok(20.0 * (signal / f64::from(self.noise_std)).log10())
    }

    /// The readings of `images`, without noise.
    pub fn noiseless(&self, images: &[f32]) -> Result<Vec<f32>, Error> {
        rows("pixels", images, self.shape.pixels())?;
        Ok(match &self.kind {
            Kind::Dense(matrix) => matrix.readings(images),
        })
    }

    /// The values that tell this operator from another of its kind.
    pub(crate) fn fingerprint(&self) -> &[f32] {
        match &self.kind {
            Kind::Dense(matrix) => &matrix.entries,
        }
    }

    pub(crate) fn save(&self, archive: &mut Archive) {
        match &self.kind {
            Kind::Dense(matrix) => {
                archive.put_values("matrix", matrix.entries.to_vec(), self.shape.pixels())
            }
        }
    }

    pub(crate) fn load(archive: &mut Archive, shape: Shape) -> Result<Self, Error> {
        let [measurements, _] = archive.shape("matrix")?;
        Self::check_size(measurements, shape)?;
        Self::from_matrix(archive.take_values("matrix", [measurements, shape.pixels()])?, shape)
    }
}

pub(crate) fn root_mean_square(values: &[f32]) -> f64 {
    let sum: f64 = values.iter().map(|&value| f64::from(value).powi(2)).sum();
    (sum / values.len() as f64).sqrt()
}
