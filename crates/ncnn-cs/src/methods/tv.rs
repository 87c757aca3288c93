//! Total variation: least squares with few edges.

use ncnn_kernels::{SplitOps, checked};
use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::operator::Measurement;
use crate::penalised::{self, Penalty, Settings, tune};
use crate::recipe::{Problem, Recipe, Solver, Tuned};
use crate::{Bounds, Decoder, Error, ImageSet, Lambda, Sensing};

/// Minimises `½‖x − A y‖² + lambda Σ‖∇y‖`, with forward differences and the isotropic norm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TotalVariation {
    /// The penalty's weight.
    pub lambda: Lambda,
    /// Limits on the pixels.
    pub bounds: Option<Bounds>,
    /// As for [`Lasso`](crate::Lasso), but 0.02 by default.
    pub tolerance: f32,
    /// 1,000 by default.
    pub max_iterations: usize,
    /// Clips the result to [0, 1], once.
    pub clip: bool,
}

impl Default for TotalVariation {
    fn default() -> Self {
        Self {
            lambda: Lambda::Adaptive,
            bounds: None,
            tolerance: 0.02,
            max_iterations: 1000,
            clip: false,
        }
    }
}

impl TotalVariation {
    /// With this weight.
    pub fn new(lambda: f32) -> Self {
        Self { lambda: Lambda::Value(lambda), ..Self::default() }
    }

    /// The decoder for this operator and noise. For [`Lambda::Auto`], use [`Method::fit`](crate::Method::fit).
    pub fn decoder<B: SplitOps>(
        &self,
        sensing: &Sensing,
        device: &B::Device,
    ) -> Result<Box<dyn Decoder>, Error> {
        checked::<B, _>(device, || Solver::<B>::prepare(self, &sensing.measurement(), device))?
    }

    fn settings(&self) -> Settings {
        let Self { lambda, bounds, tolerance, max_iterations, clip } = *self;
        Settings { penalty: Penalty::Gradient, lambda, bounds, tolerance, max_iterations, clip }
    }
}

impl Recipe for TotalVariation {
    fn version(&self) -> u32 {
        1
    }

    fn check(&self, _: Option<usize>) -> Result<(), Error> {
        self.settings().check()
    }

    fn memory(&self, problem: Problem) -> f64 {
        penalised::memory(problem)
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

impl<B: SplitOps> Solver<B> for TotalVariation {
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
