//! What every method has in common.

use std::fmt;
use std::sync::OnceLock;

use burn::Tensor;
use ncnn_kernels::{Linalg, checked, to_tensor};
use rayon::prelude::*;

use crate::{Error, Operator, Structure, error};

/// Turns readings into images.
pub trait Decoder: Send + Sync {
    /// Recovers an image from each row of `[count, measurements]`.
    fn recover(&self, measured: &[f32]) -> Result<Recovery, Error>;
}

impl<D: Decoder + ?Sized> Decoder for Box<D> {
    fn recover(&self, measured: &[f32]) -> Result<Recovery, Error> {
        (**self).recover(measured)
    }
}

/// Recovered images, and how the work on each ended.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recovery {
    /// `[count, pixels]`.
    pub images: Vec<f32>,
    /// Why an iterative method stopped, for each image. Other methods leave it empty.
    pub stops: Vec<Stop>,
    /// The iterations, sweeps or atoms that each image took. It is as long as `stops`.
    pub iterations: Vec<usize>,
}

/// Why an iterative method stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stop {
    /// It met its tolerance.
    Converged,
    /// It took the steps that it was asked to take.
    Completed,
    /// It reached its limit without meeting its tolerance.
    NotConverged,
}

impl fmt::Display for Stop {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Converged => "converged",
            Self::Completed => "took all its steps",
            Self::NotConverged => "not converged",
        })
    }
}

impl From<Vec<f32>> for Recovery {
    fn from(images: Vec<f32>) -> Self {
        Self { images, ..Self::default() }
    }
}

/// Joins batches.
impl FromIterator<Self> for Recovery {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let mut parts = parts.into_iter();
        let mut whole = parts.next().unwrap_or_default();
        for part in parts {
            whole.images.extend(part.images);
            whole.stops.extend(part.stops);
            whole.iterations.extend(part.iterations);
        }
        whole
    }
}

impl Recovery {
    /// Room for `count` images that have not converged yet.
    pub(crate) fn blank(count: usize, pixels: usize) -> Self {
        let stops = vec![Stop::NotConverged; count];
        Self { images: vec![0.0; count * pixels], stops, iterations: vec![0; count] }
    }

    pub(crate) fn settle(&mut self, index: usize, image: &[f32], stop: Stop, iterations: usize) {
        self.images[index * image.len()..][..image.len()].copy_from_slice(image);
        (self.stops[index], self.iterations[index]) = (stop, iterations);
    }

    pub(crate) fn clipped(mut self, clip: bool) -> Self {
        if clip {
            self.images.iter_mut().for_each(|pixel| *pixel = pixel.clamp(0.0, 1.0));
        }
        self
    }
}

/// Images in one batch on a GPU.
const DEVICE_BATCH: usize = 2048;

/// Checks `measured`, and has `solve` recover it in batches: of `host_batch` images side by side on
/// a CPU, and of more in turn on a GPU.
pub(crate) fn in_batches<B: Linalg>(
    device: &B::Device,
    measured: &[f32],
    measurements: usize,
    host_batch: usize,
    solve: impl Fn(&[f32]) -> Recovery + Sync,
) -> Result<Recovery, Error> {
    error::rows("measurements", measured, measurements)?;
    let parts: Vec<_> = checked::<B, _>(device, || match B::ON_HOST {
        true => measured.par_chunks(host_batch * measurements).map(&solve).collect(),
        false => measured.chunks(DEVICE_BATCH * measurements).map(&solve).collect(),
    })?;
    joined(parts)
}

/// From this many pixels on, an image keeps every thread busy, and so images take turns.
const LARGE_IMAGE: usize = 1 << 19;
/// Pixels in a batch of small images.
const BATCH_PIXELS: usize = 1 << 15;
/// Images that share each pass over a dense matrix.
const DENSE_BATCH: usize = 64;

/// As [`in_batches`], for work that stays on the host with its `operator`.
pub(crate) fn in_host_batches(
    operator: &dyn Operator,
    measured: &[f32],
    solve: impl Fn(&[f32]) -> Recovery + Sync,
) -> Result<Recovery, Error> {
    let (measurements, pixels) = (operator.measurements(), operator.shape().pixels());
    error::rows("measurements", measured, measurements)?;
    let images = match operator.structure() {
        Structure::Dense(_) => DENSE_BATCH,
        _ => BATCH_PIXELS.div_ceil(pixels),
    };
    joined(match images * pixels >= LARGE_IMAGE {
        true => measured.chunks(images * measurements).map(&solve).collect(),
        false => measured.par_chunks(images * measurements).map(&solve).collect(),
    })
}

/// What `make` gives, the first time. Unlike `get_or_init` it never waits, which a rayon task must not.
pub(crate) fn lazily<T>(
    cell: &OnceLock<T>,
    make: impl FnOnce() -> Result<T, Error>,
) -> Result<&T, Error> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

fn joined(parts: Vec<Recovery>) -> Result<Recovery, Error> {
    let whole = Recovery::from_iter(parts);
    match error::rows("pixels", &whole.images, 1) {
        Ok(_) => Ok(whole),
        Err(_) => Err(Error::Unusable("the readings are too large for 32-bit numbers".into())),
    }
}

/// Row-major `values` as a matrix of that many `columns`.
pub(crate) fn upload<B: Linalg>(
    values: impl Into<Vec<f32>>,
    columns: usize,
    device: &B::Device,
) -> Tensor<B, 2> {
    let values = values.into();
    let rows = values.len() / columns;
    to_tensor(values, [rows, columns], device)
}
