//! The choice between the two iterations.
//!
//! ADMM factorises a dense matrix once, which many images repay, and runs on the device. The
//! primal-dual iteration needs only the operator.

use std::sync::OnceLock;

use ncnn_kernels::{SplitOps, checked};

use super::basis_choice::in_best_basis;
use super::settings::{Lambda, Penalty, Settings};
use super::weight;
use crate::admm::Admm;
use crate::decoder::lazily;
use crate::error::{require, rows};
use crate::operator::{Measurement, Scale};
use crate::primal_dual::PrimalDual;
use crate::recipe::Problem;
use crate::{Basis, Decoder, Error, Recovery, Structure};

/// A matrix with fewer rows is always factorised.
const MANY_ROWS: usize = 1024;
/// With more, that pays from one image for so many rows on.
const ROWS_FOR_AN_IMAGE: usize = 40;
/// A matrix whose solves need more steps is too badly conditioned to do without.
const MOST_STEPS: usize = 3;

pub(crate) fn prepare<B: SplitOps>(
    settings: Settings,
    measurement: &Measurement,
    device: &B::Device,
) -> Result<Box<dyn Decoder>, Error> {
    settings.check()?;
    require(
        settings.lambda != Lambda::Auto,
        "lambda",
        "can be \"auto\" only with training images",
    )?;
    if settings.penalty != Penalty::Sparse(Basis::Auto) {
        return Ok(Box::new(Penalised::<B>::new(settings, measurement, device)?));
    }
    let (own, device) = (measurement.clone(), device.clone());
    in_best_basis(measurement, move |basis| prepare::<B>(settings.in_basis(basis), &own, &device))
}

/// Roughly the most bytes that a decoder takes.
pub(crate) fn memory(problem: Problem) -> f64 {
    if problem.is_dense { problem.matrix_bytes(7.0) } else { problem.plane_bytes(9.0) }
}

pub(super) struct Penalised<B: SplitOps> {
    pub(super) settings: Settings,
    measurement: Measurement,
    device: B::Device,
    scale: OnceLock<Scale>,
    steps: OnceLock<usize>,
    admm: OnceLock<Admm<B>>,
}

impl<B: SplitOps> Penalised<B> {
    pub(super) fn new(
        settings: Settings,
        measurement: &Measurement,
        device: &B::Device,
    ) -> Result<Self, Error> {
        let solver = Self {
            settings,
            measurement: measurement.clone(),
            device: device.clone(),
            scale: OnceLock::new(),
            steps: OnceLock::new(),
            admm: OnceLock::new(),
        };
        if !B::ON_HOST || measurement.operator.measurements() < MANY_ROWS {
            solver.factorised()?;
        }
        Ok(solver)
    }

    fn scale(&self) -> Result<&Scale, Error> {
        lazily(&self.scale, || Scale::new(&*self.measurement.operator))
    }

    fn steps(&self) -> Result<usize, Error> {
        lazily(&self.steps, || Ok(self.scale()?.steps(&*self.measurement.operator))).copied()
    }

    /// ADMM, if the operator is a dense matrix.
    fn factorised(&self) -> Result<Option<&Admm<B>>, Error> {
        let operator = &self.measurement.operator;
        let Structure::Dense(matrix) = operator.structure() else { return Ok(None) };
        let factorise = || Admm::new(self.settings, matrix, operator.shape(), &self.device);
        lazily(&self.admm, || checked::<B, _>(&self.device, factorise)?).map(Some)
    }

    fn adaptive_lambda(&self, scale: &Scale, readings: &[f32]) -> f32 {
        let noise_std = match self.settings.lambda {
            Lambda::Scaled => 0.0,
            _ => self.measurement.noise_std,
        };
        weight::adaptive(self.settings.penalty, noise_std, scale, readings)
    }

    /// The mean over these readings of a `lambda` that suits them.
    pub(super) fn typical_lambda(&self, measured: &[f32]) -> Result<f32, Error> {
        if let Some(admm) = self.factorised()? {
            return Ok(admm.typical_lambda(measured));
        }
        let (scale, rows) =
            (self.scale()?, measured.chunks(self.measurement.operator.measurements()));
        let count = rows.len() as f32;
        Ok(rows.map(|readings| self.adaptive_lambda(scale, readings) / count).sum())
    }
}

impl<B: SplitOps> Decoder for Penalised<B> {
    fn recover(&self, measured: &[f32]) -> Result<Recovery, Error> {
        let operator = &*self.measurement.operator;
        let count = rows("measurements", measured, operator.measurements())?;
        let lambda = self.settings.lambda;
        let is_worth_factorising = self.admm.get().is_some()
            || lambda == Lambda::Scaled
            || count * ROWS_FOR_AN_IMAGE > operator.measurements()
            || self.steps()? > MOST_STEPS;
        let stated = if let Lambda::Value(value) = lambda { Some(value) } else { None };
        if is_worth_factorising && let Some(admm) = self.factorised()? {
            let scale = (lambda == Lambda::Adaptive).then(|| self.scale()).transpose()?;
            let weigh =
                |own: &[f32]| stated.or(scale.map(|scale| self.adaptive_lambda(scale, own)));
            return admm.recover(measured, &weigh);
        }
        let scale = self.scale()?;
        let weigh = |own: &[f32]| stated.unwrap_or_else(|| self.adaptive_lambda(scale, own));
        PrimalDual::new(self.settings, operator, scale, self.steps()?).recover(measured, &weigh)
    }
}
