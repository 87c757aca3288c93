//! Least squares with a penalty: the settings of Lasso and total variation.

use ncnn_kernels::Kernels;
use rand::Rng;
use serde::{Deserialize, Serialize};

use super::admm::{Admm, Penalty, Settings};
use super::{Bounds, MOST_ITERATIONS, require_tolerance};
use crate::error::{require, require_count};
use crate::{Basis, Decoder, Error, ImageSet, Levels, Sensing};

/// How many training images choose `lambda`.
const TRIAL_IMAGES: usize = 64;
const MAX_ITERATIONS: usize = 1000;
const TOLERANCE: f32 = 6e-3;

/// The penalty's weight. In a file it is a number, `"auto"` or `"scaled"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", expecting = "expected a number, \"auto\" or \"scaled\"")]
pub enum Lambda {
    /// For each image, in proportion to the size of its readings. It suits low noise.
    #[default]
    Scaled,
    /// The value that recovers 64 training images best.
    Auto,
    /// This value.
    #[serde(untagged)]
    Value(f32),
}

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

/// Minimises `½‖x − A y‖² + lambda Σ‖∇y‖`, with forward differences and the isotropic norm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TotalVariation {
    /// The penalty's weight.
    pub lambda: Lambda,
    /// Limits on the pixels.
    pub bounds: Option<Bounds>,
    /// As for [`Lasso`], but 0.02 by default.
    pub tolerance: f32,
    /// 1,000 by default.
    pub max_iterations: usize,
    /// Clips the result to [0, 1], once.
    pub clip: bool,
}

impl Default for Lasso {
    fn default() -> Self {
        let (lambda, basis) = Default::default();
        Self {
            lambda,
            basis,
            bounds: None,
            tolerance: TOLERANCE,
            max_iterations: MAX_ITERATIONS,
            clip: false,
        }
    }
}

impl Default for TotalVariation {
    fn default() -> Self {
        Self {
            lambda: Lambda::Scaled,
            bounds: None,
            tolerance: 0.02,
            max_iterations: MAX_ITERATIONS,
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
    pub fn decoder<B: Kernels>(
        &self,
        sensing: &Sensing,
        device: &B::Device,
    ) -> Result<impl Decoder + use<B>, Error> {
        self.settings().decoder::<B>(sensing, device)
    }

    pub(crate) fn settings(&self) -> Settings {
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

impl TotalVariation {
    /// With this weight.
    pub fn new(lambda: f32) -> Self {
        Self { lambda: Lambda::Value(lambda), ..Self::default() }
    }

    /// Factorises the matrix. For [`Lambda::Auto`], use [`Method::fit`](crate::Method::fit).
    pub fn decoder<B: Kernels>(
        &self,
        sensing: &Sensing,
        device: &B::Device,
    ) -> Result<impl Decoder + use<B>, Error> {
        self.settings().decoder::<B>(sensing, device)
    }

    pub(crate) fn settings(&self) -> Settings {
        let Self { lambda, bounds, tolerance, max_iterations, clip } = *self;
        Settings { penalty: Penalty::Gradient, lambda, bounds, tolerance, max_iterations, clip }
    }
}

impl Settings {
    pub(crate) fn check(&self) -> Result<(), Error> {
        if let Lambda::Value(lambda) = self.lambda {
            require(lambda > 0.0 && lambda.is_finite(), "lambda", "must be above 0")?;
        }
        require_count("max_iterations", self.max_iterations, MOST_ITERATIONS)?;
        require_tolerance(self.tolerance)?;
        Bounds::check(self.bounds)
    }

    pub(crate) fn decoder<B: Kernels>(
        self,
        sensing: &Sensing,
        device: &B::Device,
    ) -> Result<Admm<B>, Error> {
        self.check()?;
        require(
            self.lambda != Lambda::Auto,
            "lambda",
            "can be \"auto\" only with training images",
        )?;
        Admm::new(self, sensing, device)
    }

    /// The decoder, and the weight that the training images chose: the search climbs in steps of 4,
    /// and then of 2.
    pub(crate) fn tuned<B: Kernels>(
        self,
        sensing: &Sensing,
        images: &dyn ImageSet,
        rng: &mut impl Rng,
        device: &B::Device,
    ) -> Result<(Admm<B>, f32), Error> {
        require(images.count() > 0, "lambda", "can be \"auto\" only with training images")?;
        let chosen =
            rand::seq::index::sample(rng, images.count(), TRIAL_IMAGES.min(images.count()));
        let truth = images.gather(&chosen.into_vec());
        let measured = sensing.measure(&truth, rng)?;
        let mut solver = Self { lambda: Lambda::Scaled, ..self }.decoder::<B>(sensing, device)?;
        let start = solver.typical_lambda(&measured);
        let levels = Levels::of(images);
        let mut scores = std::collections::BTreeMap::new();
        let mut score = |power: i32| -> Result<f64, Error> {
            if let Some(&known) = scores.get(&power) {
                return Ok(known);
            }
            solver.settings.lambda = Lambda::Value(start * 2f32.powi(power));
            let found = levels.psnr(&truth, &solver.recover(&measured)?.images, images.pixels());
            scores.insert(power, found);
            Ok(found)
        };
        let mut best = 0_i32;
        for step in [2, -2, 1, -1] {
            // A smaller weight takes more iterations, so it has to earn them.
            let margin = if step < 0 { 0.05 } else { 0.0 };
            while best.abs() < 16 && score(best + step)? > score(best)? + margin {
                best += step;
            }
        }
        let lambda = start * 2f32.powi(best);
        solver.settings.lambda = Lambda::Value(lambda);
        Ok((solver, lambda))
    }
}
