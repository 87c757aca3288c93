//! How close a recovered image is to the true one.

use ncnn_kernels::dispatch;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::rows;
use crate::{Error, Shape};

/// The squared error at which PSNR stops rising, at 100 dB.
const LEAST_ERROR: f64 = 1e-10;
/// RRE divides by at least the length of an image with one pixel at the first grey level.
const LEAST_LENGTH: f64 = 1.0 / 255.0;

/// The window over which SSIM compares two images. It is never padded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Window {
    /// 7x7, with the sample covariance: scikit-image's default.
    #[default]
    Uniform,
    /// 11x11 with a standard deviation of 1.5, as Wang and others defined it.
    Gaussian,
}

/// The paper's three measures, for levels from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Quality {
    /// `‖recovered − truth‖ / ‖truth‖`. The divisor is at least 1/255, so a black image has one.
    pub rre: f64,
    /// `−10 log10(mean squared error)`, and at most 100, so an exact image has one.
    pub psnr: f64,
    /// The structural similarity. It is NaN for images that are smaller than its window.
    pub ssim: f64,
}

impl Quality {
    /// The quality of each image.
    pub fn of_each(
        truth: &[f32],
        recovered: &[f32],
        shape: Shape,
        window: Window,
    ) -> Result<Vec<Self>, Error> {
        let has_ssim = window.check(shape).is_ok();
        let pixels = shape.pixels();
        if rows("true images", truth, pixels)? != rows("recovered images", recovered, pixels)? {
            return Err(Error::Length {
                what: "pixels",
                expected: truth.len(),
                got: recovered.len(),
            });
        }
        let pairs = truth.par_chunks(pixels).zip(recovered.par_chunks(pixels)).with_min_len(16);
        let quality = |(truth, recovered): (&[f32], &[f32])| {
            let error = squared_distance(truth, recovered.iter().copied());
            let length = squared_distance(truth, std::iter::repeat(0.0)).sqrt();
            Self {
                rre: error.sqrt() / length.max(LEAST_LENGTH),
                psnr: decibels(error / pixels as f64),
                ssim: if has_ssim { window.ssim(truth, recovered, shape.width) } else { f64::NAN },
            }
        };
        Ok(pairs.map(quality).collect())
    }

    /// The mean of each measure.
    pub fn mean(each: &[Self]) -> Self {
        let mean = |of: fn(&Self) -> f64| each.iter().map(of).sum::<f64>() / each.len() as f64;
        Self { rre: mean(|it| it.rre), psnr: mean(|it| it.psnr), ssim: mean(|it| it.ssim) }
    }
}

/// The mean of the [PSNR](Quality::psnr) of images of that many `pixels`, however small they are.
pub fn mean_psnr(truth: &[f32], recovered: &[f32], pixels: usize) -> f64 {
    let errors = truth.chunks(pixels).zip(recovered.chunks(pixels));
    let errors =
        errors.map(|(truth, recovered)| squared_distance(truth, recovered.iter().copied()));
    errors.map(|error| decibels(error / pixels as f64)).sum::<f64>() / (truth.len() / pixels) as f64
}

fn squared_distance(left: &[f32], right: impl Iterator<Item = f32>) -> f64 {
    left.iter().zip(right).map(|(&left, right)| (f64::from(left) - f64::from(right)).powi(2)).sum()
}

fn decibels(mean_squared_error: f64) -> f64 {
    // Unlike `max`, this passes a NaN on.
    -10.0 * mean_squared_error.clamp(LEAST_ERROR, f64::INFINITY).log10()
}

impl Window {
    /// Refuses images that are smaller than the window.
    pub fn check(self, Shape { height, width }: Shape) -> Result<(), Error> {
        let side = if self == Self::Uniform { 7 } else { 11 };
        if height.min(width) >= side {
            return Ok(());
        }
        Err(Error::Unusable(format!(
            "SSIM needs images of at least {side}x{side}, but these are {height}x{width}"
        )))
    }

    fn ssim(self, left: &[f32], right: &[f32], width: usize) -> f64 {
        match self {
            Self::Uniform => {
                dispatch!(|_simd| ssim(left, right, width, [1.0 / 7.0; 7], 49.0 / 48.0))
            }
            Self::Gaussian => {
                let bell: [f64; 11] =
                    std::array::from_fn(|at| (-(at as f64 - 5.0).powi(2) / 4.5).exp());
                let taps = bell.map(|tap| tap / bell.iter().sum::<f64>());
                dispatch!(|_simd| ssim(left, right, width, taps, 1.0))
            }
        }
    }
}

/// Values that the loops below take at a time, which the compiler turns into vectors.
const RUN: usize = 8;

/// Each pixel's `a`, `b`, `a² + b²` and `a b` are filtered down, and then across.
#[inline(always)]
fn ssim<const SIDE: usize>(
    left: &[f32],
    right: &[f32],
    width: usize,
    taps: [f64; SIDE],
    unbias: f64,
) -> f64 {
    let (pixels, span) = (left.len(), left.len() - (SIDE - 1) * width);
    let stride = pixels + SIDE + 2 * RUN;
    let (mut plain, mut down) = (vec![0.0; 4 * stride], vec![0.0; 4 * stride]);
    let (first, rest) = plain.split_at_mut(stride);
    let (second, rest) = rest.split_at_mut(stride);
    let (squares, products) = rest.split_at_mut(stride);
    let planes = first.iter_mut().zip(second).zip(squares.iter_mut().zip(products));
    for (((first, second), (squares, products)), (&a, &b)) in planes.zip(left.iter().zip(right)) {
        let (a, b) = (f64::from(a), f64::from(b));
        (*first, *second, *squares, *products) = (a, b, a * a + b * b, a * b);
    }
    for (down, plain) in down.chunks_mut(stride).zip(plain.chunks(stride)) {
        for at in (0..span).step_by(RUN) {
            down[at..at + RUN].copy_from_slice(&filter(&plain[at..], width, &taps));
        }
    }
    let (columns, mut sums) = (width + 1 - SIDE, [0.0; RUN]);
    for row in (0..span).step_by(width) {
        for column in (0..columns).step_by(RUN) {
            let down = &down[row + column..];
            let (a, b) = (filter(down, 1, &taps), filter(&down[stride..], 1, &taps));
            let squares = filter(&down[2 * stride..], 1, &taps);
            let products = filter(&down[3 * stride..], 1, &taps);
            for at in 0..RUN {
                let (product, square) = (a[at] * b[at], a[at] * a[at] + b[at] * b[at]);
                let above =
                    (2.0 * product + 1e-4) * (2.0 * unbias * (products[at] - product) + 9e-4);
                let below = (square + 1e-4) * (unbias * (squares[at] - square) + 9e-4);
                let similarity = above / below;
                sums[at] += if column + at < columns { similarity } else { 0.0 };
            }
        }
    }
    sums.iter().sum::<f64>() / (columns * span / width) as f64
}

#[inline(always)]
fn filter(values: &[f64], step: usize, taps: &[f64]) -> [f64; RUN] {
    let mut sums = [0.0; RUN];
    for (index, tap) in taps.iter().enumerate() {
        for (sum, value) in sums.iter_mut().zip(&values[index * step..][..RUN]) {
            *sum += tap * value;
        }
    }
    sums
}
