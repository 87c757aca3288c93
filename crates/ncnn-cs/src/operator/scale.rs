//! The size of an operator, and from that the size of the image behind some readings.

use rand::{RngExt, SeedableRng};

use super::conjugate_gradients::{ConjugateGradients, Target};
use super::interface::{Operator, Structure};
use crate::Error;
use crate::transform::passes::{add_multiple, energy, wide_energy};

/// Readings of random images that estimate the mean eigenvalue.
const PROBED_READINGS: usize = 2048;
const MOST_PROBES: usize = 32;
/// A solve inside an iteration takes as many steps as leave this share of a residual.
const LEFT_BY_A_SOLVE: f64 = 0.55;
const MOST_STEPS: usize = 4;

pub(crate) struct Scale {
    pub(crate) pixels: usize,
    /// The readings of an image of ones, and their energy.
    pub(crate) flat: Vec<f32>,
    flat_energy: f64,
    /// The mean eigenvalue of `A Aᵀ`, without the one huge value of a matrix of 0s and 1s.
    pub(crate) eigenvalue: f32,
}

/// What one image's readings say of it, in the image's units.
#[derive(Clone, Copy)]
pub(crate) struct Brightness {
    /// The flat image that explains them best.
    pub(crate) level: f32,
    /// The root mean square of what they see beside that.
    pub(crate) contrast: f32,
}

impl Scale {
    pub(crate) fn new(operator: &dyn Operator) -> Result<Self, Error> {
        let (pixels, measurements) = (operator.shape().pixels(), operator.measurements());
        let probes = PROBED_READINGS.div_ceil(measurements).min(MOST_PROBES);
        let mut rng = rand_pcg::Pcg64::seed_from_u64(0);
        let words = Vec::from_iter((0..probes * pixels.div_ceil(32)).map(|_| rng.random::<u32>()));
        let probe = || {
            let mut images = vec![0.0; probes * pixels];
            images
                .chunks_mut(pixels)
                .zip(words.chunks(pixels.div_ceil(32)))
                .for_each(|(image, words)| write_signs(image, words));
            wide_energy(&operator.apply(&images)) / (probes * measurements) as f64
        };
        let (flat, probed) = rayon::join(|| operator.apply(&vec![1.0; pixels]), probe);
        let flat_energy = wide_energy(&flat);
        let eigenvalue = probed.max(1e-3 * flat_energy / (pixels * measurements) as f64) as f32;
        if !eigenvalue.is_normal() {
            return Err(Error::Unusable(
                "the operator's readings are all zero, or not finite".into(),
            ));
        }
        Ok(Self { pixels, flat, flat_energy, eigenvalue })
    }

    pub(crate) fn brightness(&self, readings: &[f32]) -> Brightness {
        let pairs = || self.flat.iter().zip(readings).map(|(&a, &b)| (f64::from(a), f64::from(b)));
        let eigenvalue = f64::from(self.eigenvalue);
        // Patterns with no mean say nothing of the level.
        let ridge = 1e-4 * eigenvalue * readings.len() as f64;
        let level = pairs().map(|(flat, own)| flat * own).sum::<f64>() / (self.flat_energy + ridge);
        let rest: f64 = pairs().map(|(flat, own)| (own - level * flat).powi(2)).sum();
        let contrast = (rest / eigenvalue / self.pixels as f64).sqrt();
        Brightness { level: level as f32, contrast: contrast.max(1e-4 * level.abs()) as f32 }
    }

    /// How much further apart readings lie than at a ratio of a tenth, and at least 1. Iterations take
    /// that much longer to carry a level from one to the next.
    pub(crate) fn reach(&self) -> f32 {
        (0.1 * self.pixels as f32 / self.flat.len() as f32).sqrt().clamp(1.0, 16.0)
    }

    /// The steps of conjugate gradients that a solve inside an iteration takes, and 0 if it is exact.
    pub(crate) fn steps(&self, operator: &dyn Operator) -> usize {
        if let Structure::Solved = operator.structure() {
            return 0;
        }
        let rng = rand_pcg::Pcg64::seed_from_u64(0);
        let mut image =
            Vec::from_iter(rng.random_iter::<f32>().take(self.pixels).map(|it| it - 0.5));
        let unit = self.eigenvalue.sqrt().recip();
        let readings = Vec::from_iter(operator.apply(&image).iter().map(|reading| reading * unit));
        let is_enough = |steps: &usize| {
            image.fill(0.0);
            let target = Target { readings: &readings, rhos: &[1e-3 * self.eigenvalue] };
            operator.regularised_solve(&mut image, target, &mut ConjugateGradients::new(*steps));
            let mut residual = operator.apply(&image);
            add_multiple(&mut residual, -1.0, &readings);
            energy(&residual) <= LEFT_BY_A_SOLVE.powi(2) * energy(&readings)
        };
        (1..MOST_STEPS).find(is_enough).unwrap_or(MOST_STEPS)
    }
}

/// Each pixel's bit of the `words`, as ±1, less their mean.
fn write_signs(image: &mut [f32], words: &[u32]) {
    let counts = words
        .iter()
        .zip(image.chunks(32))
        .map(|(word, run)| (word << (32 - run.len())).count_ones() as usize);
    let share = counts.sum::<usize>() as f32 / image.len() as f32;
    for (run, word) in image.chunks_mut(32).zip(words) {
        (0..).zip(run).for_each(|(at, sign)| *sign = 2.0 * ((word >> at & 1) as f32 - share));
    }
}
