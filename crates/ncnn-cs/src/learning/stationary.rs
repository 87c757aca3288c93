//! The linear estimate for an operator with no matrix: the likeliest image under a power spectrum.
//!
//! It works on each image less its mean level and over its own size, so it takes any gain.

use rayon::prelude::*;

use super::power::PowerSpectrum;
use crate::archive::Archive;
use crate::decoder::in_host_batches;
use crate::operator::{Brightness, Measurement, Scale};
use crate::transform::Analysis;
use crate::transform::passes::add_multiple;
use crate::{Basis, ConjugateGradients, Decoder, Error, Recovery, Target};

/// The least `rho`, as a share of the mean eigenvalue.
const LEAST_RHO: f32 = 1e-4;
/// A solve on its own takes this many times the steps of one that follows another.
const COLD_STEPS: usize = 2;

/// Douglas and Rachford's iteration, between the readings and the spectrum. A file holds these.
#[derive(Clone, Copy)]
struct Iteration {
    count: u16,
    relaxation: f32,
    /// Over the greatest of the variances that the readings leave open.
    step: f32,
}

const ITERATION: Iteration = Iteration { count: 16, relaxation: 1.8, step: 0.6 };

pub(crate) struct Stationary {
    iteration: Iteration,
    pub(crate) measurement: Measurement,
    spectrum: PowerSpectrum,
    scale: Scale,
    steps: usize,
    dct: Analysis,
    /// What the spectrum's proximal step leaves of each coefficient.
    kept: Vec<f32>,
    rho: f32,
}

/// The readings of `(image − level) * scale`, where the image over that scale is of about unit size.
pub(crate) struct Normalised {
    pub(crate) readings: Vec<f32>,
    /// Each image's.
    pub(crate) levels: Vec<f32>,
    pub(crate) scales: Vec<f32>,
}

impl Stationary {
    pub(crate) fn new(spectrum: PowerSpectrum, measurement: Measurement) -> Result<Self, Error> {
        Self::with(ITERATION, spectrum, measurement)
    }

    fn with(
        iteration: Iteration,
        spectrum: PowerSpectrum,
        measurement: Measurement,
    ) -> Result<Self, Error> {
        let operator = &*measurement.operator;
        let scale = Scale::new(operator)?;
        let variances = spectrum.variances(operator.shape());
        let fixed = operator.measurements().min(variances.len()) / 2;
        let step = iteration.step
            * *variances.clone().select_nth_unstable_by(fixed, |a, b| b.total_cmp(a)).1;
        let mut kept = Vec::from_iter(variances.into_iter().map(|own| own / (own + step)));
        kept[0] = 1.0;
        let noise = measurement.noise_std / spectrum.usual_size;
        Ok(Self {
            rho: (noise * noise / step).max(LEAST_RHO * scale.eigenvalue),
            steps: scale.steps(operator),
            dct: Analysis::new(Basis::Dct, operator.shape()),
            iteration,
            measurement,
            spectrum,
            scale,
            kept,
        })
    }

    pub(crate) fn normalise(&self, measured: &[f32]) -> Normalised {
        let mut readings = measured.to_vec();
        let normalise = |readings: &mut [f32]| {
            let Brightness { level, contrast } = self.scale.brightness(readings);
            let sign = if level < -0.5 * contrast { -1.0 } else { 1.0 };
            let scale = sign / level.hypot(contrast).max(1e-30);
            let pairs = readings.iter_mut().zip(&self.scale.flat);
            pairs.for_each(|(reading, flat)| *reading = (*reading - level * flat) * scale);
            (level, scale)
        };
        let (levels, scales) = readings.chunks_mut(self.scale.flat.len()).map(normalise).unzip();
        Normalised { readings, levels, scales }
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
        let pixels = self.kept.len();
        let mut state = vec![0.0; readings.len() / self.scale.flat.len() * pixels];
        let search = &mut ConjugateGradients::new(self.steps);
        let mut fitted = state.clone();
        self.solve(&mut fitted, readings, search);
        for _ in 0..(f32::from(self.iteration.count) * self.scale.reach()).round() as usize {
            let mut smooth = Vec::from_iter(fitted.iter().zip(&state).map(|(a, b)| 2.0 * a - b));
            self.dct.apply(&mut smooth);
            smooth.par_chunks_mut(pixels).for_each(|image| {
                image.iter_mut().zip(&self.kept).for_each(|(value, kept)| *value *= kept);
            });
            self.dct.adjoint(&mut smooth);
            add_multiple(&mut state, self.iteration.relaxation, &smooth);
            add_multiple(&mut state, -self.iteration.relaxation, &fitted);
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
        let Iteration { count, relaxation, step } = self.iteration;
        archive.put_values("iteration", vec![count.into(), relaxation, step], 3);
    }

    /// The one that a file holds, if it holds one.
    pub(crate) fn load(
        archive: &mut Archive,
        measurement: Measurement,
    ) -> Result<Option<Self>, Error> {
        let Some(spectrum) = PowerSpectrum::load(archive)? else { return Ok(None) };
        let values = archive.take_values("iteration", [1, 3])?;
        let iteration =
            Iteration { count: values[0] as u16, relaxation: values[1], step: values[2] };
        Self::with(iteration, spectrum, measurement).map(Some)
    }
}

impl Decoder for Stationary {
    fn recover(&self, measured: &[f32]) -> Result<Recovery, Error> {
        in_host_batches(&*self.measurement.operator, measured, |batch| {
            let Normalised { readings, levels, scales } = self.normalise(batch);
            let mut images = self.estimate(&readings);
            for ((image, scale), level) in
                images.chunks_mut(self.kept.len()).zip(scales).zip(levels)
            {
                image.iter_mut().for_each(|pixel| *pixel = *pixel / scale + level);
            }
            images.into()
        })
    }
}
