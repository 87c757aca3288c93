//! What every method is given, and what it must provide.

use ncnn_kernels::{NeuronOps, checked};
use rand::Rng;

use crate::error::require_count;
use crate::{Error, Regressor, Rows, Value};

/// What a fit may be told beside its rows.
#[derive(Clone, Copy, Debug)]
pub struct Extras<'a, T> {
    /// For each row, a number that related rows share. Validation keeps them together.
    pub groups: Option<&'a [usize]>,
    /// Rows and targets whose error [`Method::Convex`](crate::Method::Convex) records as it grows. They choose nothing.
    pub watched: Option<(Rows<'a, T>, &'a [f64])>,
    /// Says that inputs are already in [−1, 1] and targets in [0, 1], so [`Method::Convex`](crate::Method::Convex) leaves them.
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
    /// The RMSE on the watched rows, or for [`Method::Auto`](crate::Method::Auto) on its validation rows.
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

/// The settings of one method. [`Method`](crate::Method) documents each answer.
pub(super) trait Trainer {
    /// Raise it whenever the same settings, rows and seed give another result.
    const VERSION: u32;

    fn version(&self) -> u32 {
        Self::VERSION
    }

    fn name(&self) -> &'static str;

    fn uses_device(&self) -> bool;

    fn is_parallel(&self) -> bool;

    fn has_curve_by_neuron(&self) -> bool;

    /// Refuses settings that are out of range.
    fn check(&self) -> Result<(), Error>;

    /// Trains on settings and rows that [`fit`] has checked.
    fn train<B: NeuronOps, T: Value>(
        &self,
        rows: Rows<T>,
        targets: &[f64],
        extras: Extras<T>,
        rng: &mut impl Rng,
        device: &B::Device,
    ) -> Result<Fit, Error>;
}

/// Checks the settings and the rows, and trains.
pub(super) fn fit<B: NeuronOps, T: Value>(
    trainer: &impl Trainer,
    rows: Rows<T>,
    targets: &[f64],
    extras: Extras<T>,
    rng: &mut impl Rng,
    device: &B::Device,
) -> Result<Fit, Error> {
    trainer.check()?;
    rows.require_targets(targets)?;
    require_count("groups", rows.count(), extras.groups.map_or(rows.count(), <[_]>::len))?;
    if let Some((watched, targets)) = extras.watched {
        require_count("columns", rows.columns(), watched.columns())?;
        watched.require_targets(targets)?;
    }
    checked::<B, _>(device, || trainer.train::<B, T>(rows, targets, extras, rng, device))?
}

pub(super) fn fit_on_cpu<T: Value>(
    trainer: &impl Trainer,
    rows: Rows<T>,
    targets: &[f64],
    rng: &mut impl Rng,
) -> Result<Regressor, Error> {
    let device = Default::default();
    Ok(fit::<burn_flex::Flex, T>(trainer, rows, targets, Extras::default(), rng, &device)?
        .regressor)
}
