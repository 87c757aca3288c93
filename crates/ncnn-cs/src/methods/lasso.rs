//! Lasso: least squares with few coefficients.

use ncnn_kernels::{SplitOps, checked};
use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::admm::{Admm, Penalty, Settings, tune};
use crate::recipe::{Problem, Recipe, Solver, Tuned};
use crate::{Basis, Bounds, Decoder, Error, ImageSet, Lambda, Operator, Sensing};

/// Minimises `½‖x − A y‖² + lambda ‖Ψ y‖₁` by ADMM, whose step size adapts to each image.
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
    /// gap is a loose bound: the objective is then typically within 1e-5 of its minimum.
    pub tolerance: f32,
    /// 1,000 by default.
    pub max_iterations: usize,
    /// Clips the result to [0, 1], once.
    pub clip: bool,
}

impl Default for Lasso {
    fn default() -> Self {
        Self {
            lambda: Lambda::Scaled,
            basis: Basis::Pixel,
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
        Self { lambda: Lambda::Value(lambda), ..Self::default() }
    }

    /// Sets the basis.
    pub fn with_basis(self, basis: Basis) -> Self {
        Self { basis, ..self }
    }

    /// Factorises the matrix. For [`Lambda::Auto`], use [`Method::fit`](crate::Method::fit).
    pub fn decoder<B: SplitOps>(
        &self,
        sensing: &Sensing,
        device: &B::Device,
    ) -> Result<Box<dyn Decoder>, Error> {
        checked::<B, _>(device, || {
            self.prepare(sensing.operator::<B>(device), sensing.noise_std())
        })?
    }

    fn settings(&self) -> Settings {
        let Self { lambda, basis, bounds, tolerance, max_iterations, clip } = *self;
        Settings {
            penalty: Penalty::Sparse(basis),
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
        problem.matrix_bytes(7.0)
    }

    fn is_tuned(&self) -> bool {
        self.lambda == Lambda::Auto
    }
}

impl<B: SplitOps> Solver<B> for Lasso {
    fn prepare(&self, operator: Box<dyn Operator<B>>, _: f32) -> Result<Box<dyn Decoder>, Error> {
        Ok(Box::new(Admm::new(self.settings(), operator)?))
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
