//! What Lasso and total variation ask of a solver.

use serde::{Deserialize, Serialize};

use crate::error::{require, require_iterations, require_tolerance};
use crate::{Basis, Bounds, Error};

/// The penalty's weight. In a file it is a number, `"adaptive"`, `"auto"` or `"scaled"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(
    rename_all = "lowercase",
    expecting = "expected a number, \"adaptive\", \"auto\" or \"scaled\""
)]
pub enum Lambda {
    /// For each image, from its readings and the noise, at any gain.
    #[default]
    Adaptive,
    /// For each image, in proportion to the size of its readings. It suits low noise.
    Scaled,
    /// The value that recovers 64 training images best.
    Auto,
    /// This value.
    #[serde(untagged)]
    Value(f32),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Penalty {
    Sparse(Basis),
    Gradient,
}

#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub(crate) penalty: Penalty,
    pub(crate) lambda: Lambda,
    pub(crate) bounds: Option<Bounds>,
    pub(crate) tolerance: f32,
    pub(crate) max_iterations: usize,
    pub(crate) clip: bool,
}

impl Settings {
    pub(crate) fn check(&self) -> Result<(), Error> {
        if let Lambda::Value(lambda) = self.lambda {
            require(lambda > 0.0 && lambda.is_finite(), "lambda", "must be above 0")?;
        }
        require_iterations("max_iterations", self.max_iterations)?;
        require_tolerance(self.tolerance)?;
        Bounds::check(self.bounds)
    }

    pub(crate) fn in_basis(self, basis: Basis) -> Self {
        Self { penalty: Penalty::Sparse(basis), ..self }
    }
}
