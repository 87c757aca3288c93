//! The linear estimate for an operator with no matrix: the likeliest image under a power spectrum.
//!
//! It works on each image over that image's own size, so it takes any gain.

use rayon::prelude::*;

use super::power::PowerSpectrum;
use crate::archive::Archive;
use crate::decoder::in_host_batches;
use crate::operator::{Brightness, Measurement, Scale};
use crate::transform::Analysis;
use crate::transform::passes::add_multiple;
use crate::{Basis, ConjugateGradients, Decoder, Error, Recovery, Target};

/// Of Douglas and Rachford's iteration, between the readings and the spectrum.
const ITERATIONS: usize = 16;
const RELAXATION: f32 = 1.8;
/// The step, over the greatest of the variances that the readings leave open.
const STEP: f32 = 0.6;
/// The least `rho`, as a share of the mean eigenvalue.
const LEAST_RHO: f32 = 1e-4;
/// A solve on its own takes this many times the steps of one that follows another.
const COLD_STEPS: usize = 2;

pub(crate) struct Stationary {
    pub(crate) measurement: Measurement,
    spectrum: PowerSpectrum,
    scale: Scale,
    steps: usize,
    dct: Analysis,
    /// What the spectrum's proximal step leaves of each coefficient.
    kept: Vec<f32>,
    rho: f32,
}

/// Readings whose images have a root mean square of about 1.
pub(crate) struct Normalised {
    pub(crate) readings: Vec<f32>,
    /// What each image's were multiplied by.
    pub(crate) scales: Vec<f32>,
}

impl Stationary {
    pub(crate) fn new(spectrum: PowerSpectrum, measurement: Measurement) -> Result<Self, Error> {
        let operator = &*measurement.operator;
        let scale = Scale::new(operator)?;
        let variances = spectrum.variances(operator.shape());
        let fixed = operator.measurements().min(variances.len()) / 2;
        let step = STEP * *variances.clone().select_nth_unstable_by(fixed, |a, b| b.total_cmp(a)).1;
        let mut kept = Vec::from_iter(variances.into_iter().map(|own| own / (own + step)));
        kept[0] = 1.0;
        let noise = measurement.noise_std / spectrum.usual_size;
        Ok(Self {
            rho: (noise * noise / step).max(LEAST_RHO * scale.eigenvalue),
            steps: scale.steps(operator),
            dct: Analysis::new(Basis::Dct, operator.shape()),
            measurement,
            spectrum,
            scale,
            kept,
        })
    }

    pub(crate) fn normalise(&self, measured: &[f32]) -> Normalised {
        let mut readings = measured.to_vec();
        let scale = |readings: &mut [f32]| {
            let Brightness { level, contrast } = self.scale.brightness(readings);
            let sign = if level < -0.5 * contrast { -1.0 } else { 1.0 };
            let scale = sign / level.hypot(contrast).max(1e-30);
            readings.iter_mut().for_each(|reading| *reading *= scale);
            scale
        };
        let scales =
            readings.chunks_mut(self.measurement.operator.measurements()).map(scale).collect();
        Normalised { readings, scales }
    }

    fn solve(&self, images: &mut [f32], readings: &[f32], search: &mut ConjugateGradients) {
        let rhos = vec![self.rho; images.len() / self.kept.len()];
        self.measurement.operator.regularised_solve(
            images,
            Target { readings, rhos: &rhos },
            search,
        );
    }

    /// The estimate from [normalised](Self::normalise) `readings`, on their scale.
    pub(crate) fn estimate(&self, readings: &[f32]) -> Vec<f32> {
        let (length, pixels) = (self.measurement.operator.measurements(), self.kept.len());
        let flat = |readings| std::iter::repeat_n(self.scale.brightness(readings).level, pixels);
        let mut state = Vec::from_iter(readings.chunks(length).flat_map(flat));
        let search = &mut ConjugateGradients::new(self.steps);
        let mut fitted = state.clone();
        self.solve(&mut fitted, readings, search);
        for _ in 0..ITERATIONS {
            let mut smooth = Vec::from_iter(fitted.iter().zip(&state).map(|(a, b)| 2.0 * a - b));
            self.dct.apply(&mut smooth);
            smooth.par_chunks_mut(pixels).for_each(|image| {
                image.iter_mut().zip(&self.kept).for_each(|(value, kept)| *value *= kept);
            });
            self.dct.adjoint(&mut smooth);
            add_multiple(&mut state, RELAXATION, &smooth);
            add_multiple(&mut state, -RELAXATION, &fitted);
            fitted.copy_from_slice(&state);
            self.solve(&mut fitted, readings, search);
        }
        fitted
    }

    /// How far these `readings` move `images`. With readings of zero, it is a symmetric linear map.
    pub(crate) fn correction(&self, images: &[f32], readings: &[f32]) -> Vec<f32> {
        let mut moved = images.to_vec();
        self.solve(&mut moved, readings, &mut ConjugateGradients::new(COLD_STEPS * self.steps));
        add_multiple(&mut moved, -1.0, images);
        moved
    }

    pub(crate) fn save(&self, archive: &mut Archive) {
        self.spectrum.save(archive);
    }
}

impl Decoder for Stationary {
    fn recover(&self, measured: &[f32]) -> Result<Recovery, Error> {
        in_host_batches(&*self.measurement.operator, measured, |batch| {
            let Normalised { readings, scales } = self.normalise(batch);
            let mut images = self.estimate(&readings);
            for (image, scale) in images.chunks_mut(self.kept.len()).zip(scales) {
                image.iter_mut().for_each(|level| *level /= scale);
            }
            images.into()
        })
    }
}
