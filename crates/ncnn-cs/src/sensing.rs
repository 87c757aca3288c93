//! The measurement: a matrix, an image shape and a noise level.

use std::sync::Arc;

use faer::MatRef;
use ncnn_kernels::linalg::{product, rows_of};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::{require, require_count, rows};

const MOST_MEASUREMENTS: usize = 65_536;
const MOST_SIDE: usize = 16_384;
/// 16 GB of matrix.
const MOST_ENTRIES: usize = 1 << 32;

/// The size of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// The number of rows.
    pub height: usize,
    /// The number of pixels in a row.
    pub width: usize,
}

impl Shape {
    /// `height` rows of `width` pixels.
    pub const fn new(height: usize, width: usize) -> Self {
        Self { height, width }
    }

    /// The number of pixels.
    pub const fn pixels(self) -> usize {
        self.height * self.width
    }
}

/// `x = A y + noise`, with independent Gaussian noise. Clones share the matrix.
#[derive(Clone, Debug)]
pub struct Sensing {
    matrix: Arc<Vec<f32>>,
    shape: Shape,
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
        Self::check_size(1, shape)?;
        Self::check_size(rows("matrix", &matrix, shape.pixels())?, shape)?;
        let largest = matrix.iter().fold(0.0, |most, entry| entry.abs().max(most));
        if !(1e-12..=1e12).contains(&largest) {
            return Err(Error::Unusable(format!(
                "the matrix's largest entry is {largest:e}, but it must be from 1e-12 to 1e12"
            )));
        }
        Ok(Self { matrix: Arc::new(matrix), shape, noise_std: 0.0 })
    }

    /// Refuses a matrix that is empty, or beyond 65,536 rows or 2³² entries.
    pub fn check_size(measurements: usize, shape: Shape) -> Result<(), Error> {
        require_count("measurements", measurements, MOST_MEASUREMENTS)?;
        require_count("height", shape.height, MOST_SIDE)?;
        require_count("width", shape.width, MOST_SIDE)?;
        let entries = measurements * shape.pixels();
        let problem = format_args!(
            "and the image size give a matrix of {:.0} GB; the limit is 17 GB",
            entries as f64 * 4e-9
        );
        require(entries <= MOST_ENTRIES, "measurements", problem)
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
        self.matrix.len() / self.shape.pixels()
    }

    /// The noise's standard deviation.
    pub fn noise_std(&self) -> f32 {
        self.noise_std
    }

    /// The row-major `[measurements, pixels]` matrix.
    pub fn matrix(&self) -> &[f32] {
        &self.matrix
    }

    pub(crate) fn rows(&self) -> MatRef<'_, f32> {
        rows_of(&self.matrix, self.shape.pixels())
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
        Ok(product(rows_of(images, self.shape.pixels()), self.rows().transpose()))
    }
}

pub(crate) fn root_mean_square(values: &[f32]) -> f64 {
    let sum: f64 = values.iter().map(|&value| f64::from(value).powi(2)).sum();
    (sum / values.len() as f64).sqrt()
}
