//! Lasso: least squares with few coefficients.

use ncnn_kernels::{SplitOps, checked};
use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::operator::Measurement;
use crate::penalised::{self, Penalty, Settings, tune};
use crate::recipe::{Problem, Recipe, Solver, Tuned};
use crate::{Basis, Bounds, Decoder, Error, ImageSet, Lambda, Sensing};

/// Minimises `½‖x − A y‖² + lambda ‖Ψ y‖₁`. By default, both follow from each image's readings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lasso {
    /// The penalty's weight.
    pub lambda: Lambda,
    /// `Ψ`.
    pub basis: Basis,
    /// Limits on the pixels.
    pub bounds: Option<Bounds>,
    /// The duality gap at which an image stops, as a share of its objective; 0.006 by default. The
    /// gap is a loose bound: the objective is then typically within 1e-5 of its minimum. Where no
    /// matrix is factorised, the size of an iteration's step stands for the gap.
    pub tolerance: f32,
    /// 1,000 by default.
    pub max_iterations: usize,
    /// Clips the result to [0, 1], once.
    pub clip: bool,
}

impl Default for Lasso {
    fn default() -> Self {
        Self {
            lambda: Lambda::Adaptive,
            basis: Basis::Auto,
            bounds: None,
            tolerance: 6e-3,
            max_iterations: 1000,
            clip: false,
        }
    }
}

impl Lasso {
    /// With this weight, on pixels.
    pub fn new(lambda: f32) -> Self {
        Self { lambda: Lambda::Value(lambda), basis: Basis::Pixel, ..Self::default() }
    }

    /// Sets the basis.
    pub fn with_basis(self, basis: Basis) -> Self {
        Self { basis, ..self }
    }

    /// The decoder for this operator and noise. For [`Lambda::Auto`], use [`Method::fit`](crate::Method::fit).
    pub fn decoder<B: SplitOps>(
        &self,
        sensing: &Sensing,
        device: &B::Device,
    ) -> Result<Box<dyn Decoder>, Error> {
        checked::<B, _>(device, || Solver::<B>::prepare(self, &sensing.measurement(), device))?
    }

    fn resolved_basis(&self) -> Basis {
        match (self.basis, self.lambda) {
            (Basis::Auto, Lambda::Value(_)) => Basis::Pixel,
            (basis, _) => basis,
        }
    }

    fn settings(&self) -> Settings {
        let Self { lambda, bounds, tolerance, max_iterations, clip, .. } = *self;
        Settings {
            penalty: Penalty::Sparse(self.resolved_basis()),
            lambda,
            bounds,
            tolerance,
            max_iterations,
            clip,
        }
    }
}

impl Recipe for Lasso {
    fn version(&self) -> u32 {
        1
    }

    fn check(&self, _: Option<usize>) -> Result<(), Error> {
        self.settings().check()
    }

    fn memory(&self, problem: Problem) -> f64 {
        penalised::memory(problem)
    }

    fn resolve(&mut self) {
        self.basis = self.resolved_basis();
    }

    fn is_tuned(&self) -> bool {
        self.lambda == Lambda::Auto
    }

    fn uses_noise(&self) -> bool {
        self.lambda == Lambda::Adaptive
    }

    fn lift_limits(&mut self) -> [f32; 2] {
        Bounds::lift(&mut self.bounds, &mut self.clip)
    }
}

impl<B: SplitOps> Solver<B> for Lasso {
    fn prepare(
        &self,
        measurement: &Measurement,
        device: &B::Device,
    ) -> Result<Box<dyn Decoder>, Error> {
        penalised::prepare::<B>(self.settings(), measurement, device)
    }

    fn tune(
        &self,
        sensing: &Sensing,
        images: &dyn ImageSet,
        rng: &mut dyn Rng,
        device: &B::Device,
    ) -> Result<Tuned, Error> {
        tune::<B>(self.settings(), sensing, images, rng, device)
    }
}
