//! Choosing each image's basis from its readings.
//!
//! A few iterations in each basis give an image that nearly fits the readings. The bases are
//! orthonormal, so their coefficients can be compared: the sparsest have the least sum of roots. Their
//! plain sum would favour any basis that gathers the image's mean.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::settings::{Lambda, Penalty, Settings};
use crate::decoder::lazily;
use crate::error::rows;
use crate::operator::{Measurement, Scale};
use crate::primal_dual::PrimalDual;
use crate::transform::Analysis;
use crate::transform::passes::{PIECE, total};
use crate::{Basis, Decoder, Error, Recovery};

/// A tie goes to the earlier.
const BASES: [Basis; 4] = [Basis::Pixel, Basis::Wavelet, Basis::Dct, Basis::Haar];
const TRIAL_ITERATIONS: usize = 20;
/// The trials' `lambda` is so small, whatever the noise, that no basis can win by not fitting.
const TRIAL_SHARE: f32 = 1e-4;
/// About how many pixels are tried at a time.
const BATCH_PIXELS: usize = 1 << 20;

pub(super) struct BasisChoice {
    measurement: Measurement,
    scale: Scale,
    steps: usize,
}

impl BasisChoice {
    pub(super) fn new(measurement: &Measurement) -> Result<Self, Error> {
        let scale = Scale::new(&*measurement.operator)?;
        let steps = scale.steps(&*measurement.operator);
        Ok(Self { measurement: measurement.clone(), scale, steps })
    }

    /// The sum of the coefficients' roots, for each row of readings.
    fn norms(&self, basis: Basis, measured: &[f32]) -> Result<Vec<f64>, Error> {
        let operator = &*self.measurement.operator;
        let penalty = Penalty::Sparse(basis);
        let settings = Settings {
            penalty,
            lambda: Lambda::Adaptive,
            bounds: None,
            tolerance: 0.0,
            max_iterations: TRIAL_ITERATIONS,
            clip: false,
        };
        let weigh =
            |own: &[f32]| TRIAL_SHARE * self.scale.eigenvalue * self.scale.brightness(own).contrast;
        let trial = PrimalDual::new(settings, operator, &self.scale, self.steps);
        let mut images = trial.recover(measured, &weigh)?.images;
        Analysis::new(basis, operator.shape()).apply(&mut images);
        let norm = |image: &[f32]| {
            total(
                image.par_chunks(PIECE).map(|piece| [piece.iter().map(|it| it.abs().sqrt()).sum()]),
            )[0]
        };
        Ok(images.par_chunks(operator.shape().pixels()).map(norm).collect())
    }

    /// The basis for each row of readings.
    pub(super) fn of(&self, measured: &[f32]) -> Result<Vec<Basis>, Error> {
        let operator = &self.measurement.operator;
        let mut chosen = Vec::new();
        for batch in measured
            .chunks(BATCH_PIXELS.div_ceil(operator.shape().pixels()) * operator.measurements())
        {
            let mut best =
                vec![(Basis::Pixel, f64::INFINITY); batch.len() / operator.measurements()];
            for basis in BASES {
                for (best, norm) in best.iter_mut().zip(self.norms(basis, batch)?) {
                    if norm < best.1 {
                        *best = (basis, norm);
                    }
                }
            }
            chosen.extend(best.into_iter().map(|(basis, _)| basis));
        }
        Ok(chosen)
    }

    /// The basis for the most rows.
    pub(super) fn commonest(&self, measured: &[f32]) -> Result<Basis, Error> {
        let chosen = self.of(measured)?;
        let others = |basis: &Basis| chosen.iter().filter(|&own| own != basis).count();
        Ok(BASES.into_iter().min_by_key(others).expect("there are bases"))
    }
}

/// A decoder that hands each image to the one that `prepare` makes for its basis.
pub(crate) fn in_best_basis(
    measurement: &Measurement,
    prepare: impl Fn(Basis) -> Result<Box<dyn Decoder>, Error> + Send + Sync + 'static,
) -> Result<Box<dyn Decoder>, Error> {
    let choice = BasisChoice::new(measurement)?;
    Ok(Box::new(InBestBasis { choice, prepare, decoders: Default::default() }))
}

struct InBestBasis<F> {
    choice: BasisChoice,
    prepare: F,
    /// One for each of the [`BASES`].
    decoders: [OnceLock<Box<dyn Decoder>>; BASES.len()],
}

impl<F: Fn(Basis) -> Result<Box<dyn Decoder>, Error> + Send + Sync> Decoder for InBestBasis<F> {
    fn recover(&self, measured: &[f32]) -> Result<Recovery, Error> {
        let operator = &self.choice.measurement.operator;
        let (length, pixels) = (operator.measurements(), operator.shape().pixels());
        let count = rows("measurements", measured, length)?;
        let chosen = self.choice.of(measured)?;
        let mut recovery = Recovery::blank(count, pixels);
        for (basis, decoder) in BASES.into_iter().zip(&self.decoders) {
            let own = Vec::from_iter((0..count).filter(|&index| chosen[index] == basis));
            if own.is_empty() {
                continue;
            }
            tracing::debug!("{} of {count} images take the basis {basis:?}", own.len());
            let readings =
                Vec::from_iter(own.iter().map(|index| &measured[index * length..][..length]));
            let found = lazily(decoder, || (self.prepare)(basis))?.recover(&readings.concat())?;
            for (at, (index, image)) in own.into_iter().zip(found.images.chunks(pixels)).enumerate()
            {
                recovery.settle(index, image, found.stops[at], found.iterations[at]);
            }
        }
        Ok(recovery)
    }
}
