//! Fitting.

mod adam;
mod auto;
mod config;
mod fit_scaling;
mod grow;
mod joint;
mod linear;
mod neuron;
mod refit;
mod sample;

use ncnn_kernels::neurons::NeuronKernels;
use rand::Rng;
use serde::{Deserialize, Serialize};

pub use auto::AutoConfig;
pub use config::{ConvexConfig, Search, Step};

use crate::error::require_count;
use crate::{Error, Regressor, Rows, Value};

/// A way to fit. In a file it is a table with a `name` and the method's own fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "lowercase", deny_unknown_fields)]
pub enum Method {
    /// The recipe that needs no tuning.
    Auto(AutoConfig),
    /// The growth loop, with the paper's settings by default.
    Convex(ConvexConfig),
    /// Least squares, as a yardstick.
    Linear {},
}

/// What a fit may be told beside its rows.
#[derive(Clone, Copy, Debug)]
pub struct Extras<'a, T> {
    /// For each row, a number that related rows share. Validation keeps them together.
    pub groups: Option<&'a [usize]>,
    /// Rows and targets whose error [`Method::Convex`] records as it grows. They choose nothing.
    pub watched: Option<(Rows<'a, T>, &'a [f64])>,
    /// Says that inputs are already in [−1, 1] and targets in [0, 1], so [`Method::Convex`] leaves them.
    pub scaled: bool,
}

impl<T> Default for Extras<'_, T> {
    fn default() -> Self {
        Self { groups: None, watched: None, scaled: false }
    }
}

/// The errors at one size, in the target's units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    /// The number of neurons.
    pub neurons: usize,
    /// The RMSE on the rows that were trained on.
    pub train_rmse: f64,
    /// The RMSE on the watched rows, or for [`Method::Auto`] on its validation rows.
    pub held_out_rmse: Option<f64>,
}

/// A regressor, and how it got there.
#[derive(Clone, Debug, PartialEq)]
pub struct Fit {
    /// The result.
    pub regressor: Regressor,
    /// The errors as it grew.
    pub curve: Vec<Point>,
}

impl Method {
    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<(), Error> {
        match self {
            Self::Auto(config) => config.check(),
            Self::Convex(config) => config.check(),
            Self::Linear {} => Ok(()),
        }
    }

    /// Fits, and searches for neurons on the backend `B`. Results do not depend on the number of threads.
    pub fn fit<B: NeuronKernels, T: Value>(
        &self,
        rows: Rows<T>,
        targets: &[f64],
        extras: Extras<T>,
        rng: &mut impl Rng,
        device: &B::Device,
    ) -> Result<Fit, Error> {
        self.check()?;
        rows.require_targets(targets)?;
        require_count("groups", rows.count(), extras.groups.map_or(rows.count(), <[_]>::len))?;
        if let Some((watched, targets)) = extras.watched {
            require_count("columns", rows.columns(), watched.columns())?;
            watched.require_targets(targets)?;
        }
        match self {
            Self::Auto(config) => config.train::<B, T>(rows, targets, extras.groups, rng, device),
            Self::Convex(config) => grow::train::<B, T>(config, rows, targets, extras, rng, device),
            Self::Linear {} => {
                Ok(Fit { regressor: linear::train(rows, targets), curve: Vec::new() })
            }
        }
    }

    fn fit_here<T: Value>(
        &self,
        rows: Rows<T>,
        targets: &[f64],
        rng: &mut impl Rng,
    ) -> Result<Regressor, Error> {
        Ok(self
            .fit::<burn_flex::Flex, T>(rows, targets, Extras::default(), rng, &Default::default())?
            .regressor)
    }
}

fn mean_square(errors: impl ExactSizeIterator<Item = f32>) -> f64 {
    let count = errors.len().max(1) as f64;
    errors.map(|error| f64::from(error).powi(2)).sum::<f64>() / count
}

/// `[columns, rows]` from `[rows, columns]`, or back.
fn transposed(values: &[f32], columns: usize) -> Vec<f32> {
    let mut turned = Vec::with_capacity(values.len());
    (0..columns).for_each(|column| turned.extend(values.iter().skip(column).step_by(columns)));
    turned
}
