//! The checks of the second paper, on how fast its iteration converges.

use convex_inc::theory::{self, Dictionary};
use ncnn_jobs::{Context, Curve, Outcome, TaskError};
use serde::{Deserialize, Serialize};

use super::check::{Check, require_size};

const MOST_NEURONS: usize = 10_000_000;

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Elements {
    /// Four Gaussian vectors for each dimension.
    Random,
    Orthonormal,
    Signs,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Place {
    InsideHull,
    OutsideHull,
    Origin,
}

/// Holds the greedy sequence on a finite dictionary against Theorem 3.1's bound.
#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Bound {
    dictionary: Elements,
    dimension: usize,
    target: Place,
    p: f64,
    neurons: usize,
}

impl Default for Bound {
    fn default() -> Self {
        Self {
            dictionary: Elements::Random,
            dimension: 50,
            target: Place::InsideHull,
            p: 0.0,
            neurons: 10_000,
        }
    }
}

impl Check for Bound {
    fn check(&self) -> Result<(), TaskError> {
        require_size("dimension", self.dimension, 1000)?;
        require_sequence(self.p, self.neurons)
    }

    fn metrics(&self) -> &'static [&'static str] {
        &["radius", "distance", "worst_ratio", "rate"]
    }

    fn curves(&self) -> &'static [&'static str] {
        &["error", "bound"]
    }

    fn run(&self, context: &Context<'_>) -> Result<Outcome, TaskError> {
        let (dimension, rng) = (self.dimension, &mut context.rng("dictionary"));
        let dictionary = match self.dictionary {
            Elements::Random => Dictionary::random(4 * dimension, dimension, rng),
            Elements::Orthonormal => Dictionary::orthonormal(dimension),
            Elements::Signs => Dictionary::signs(dimension),
        }?;
        let target = match self.target {
            Place::InsideHull => dictionary.mixture(rng),
            Place::OutsideHull => dictionary.beyond(rng),
            Place::Origin => vec![0.0; dimension],
        };
        let found = theory::check_bound(&dictionary, &target, self.p, self.neurons)?;
        let outcome = Outcome::default()
            .with_metric("radius", found.radius)
            .with_metric("distance", found.distance.lower)
            .with_metric("worst_ratio", found.worst_ratio())
            .with_curve("error", thinned(self.neurons, |n| found.errors[n - 1]))
            .with_curve("bound", thinned(self.neurons, |n| found.bounds[n - 1]));
        Ok(with_rate(outcome, found.rate()))
    }
}

/// The best sequence for the target 0 and an infinite orthonormal dictionary.
#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Orthonormal {
    p: f64,
    neurons: usize,
}

impl Default for Orthonormal {
    fn default() -> Self {
        Self { p: 0.0, neurons: 1_000_000 }
    }
}

impl Check for Orthonormal {
    fn check(&self) -> Result<(), TaskError> {
        require_sequence(self.p, self.neurons)
    }

    fn metrics(&self) -> &'static [&'static str] {
        &["rate"]
    }

    fn curves(&self) -> &'static [&'static str] {
        &["scaled_error"]
    }

    fn run(&self, _: &Context<'_>) -> Result<Outcome, TaskError> {
        let errors = theory::orthonormal_errors(self.p, self.neurons)?;
        let scaled = thinned(self.neurons, |n| (n as f64).sqrt() * errors[n - 1]);
        let outcome = Outcome::default().with_curve("scaled_error", scaled);
        Ok(with_rate(outcome, theory::fitted_rate(&errors)))
    }
}

/// Compares the error on samples with its limit in Theorem 4.2.
#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Sampling {
    target: theory::Target,
    p: f64,
    neurons: usize,
    samples: usize,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { target: theory::Target::OutsideHull, p: 0.5, neurons: 1000, samples: 10_000 }
    }
}

impl Check for Sampling {
    fn check(&self) -> Result<(), TaskError> {
        require_size("samples", self.samples, 1_000_000)?;
        require_sequence(self.p, self.neurons)
    }

    fn metrics(&self) -> &'static [&'static str] {
        &["squared_distance", "mean_squared_error", "gap", "summed_gap"]
    }

    fn run(&self, context: &Context<'_>) -> Result<Outcome, TaskError> {
        let Self { target, p, neurons, samples } = *self;
        let found =
            theory::check_sampling(target, p, neurons, samples, &mut context.rng("samples"))?;
        Ok(Outcome::default()
            .with_metric("squared_distance", found.squared_distance)
            .with_metric("mean_squared_error", found.mean_squared_error)
            .with_metric("gap", found.gap())
            .with_metric("summed_gap", (found.summed_squared_error - found.squared_distance).abs()))
    }
}

fn require_sequence(p: f64, neurons: usize) -> Result<(), TaskError> {
    require_size("neurons", neurons, MOST_NEURONS)?;
    theory::orthonormal_errors(p, 0)
        .map(drop)
        .map_err(|error| TaskError::invalid("method.p", error))
}

/// A sequence that reaches its limit has no rate.
fn with_rate(mut outcome: Outcome, rate: Option<f64>) -> Outcome {
    outcome.metrics.extend(rate.map(|rate| ("rate".into(), rate)));
    outcome
}

/// `value` at 20 sizes a decade, up to `last`. The powers of ten are among them.
fn thinned(last: usize, value: impl Fn(usize) -> f64) -> Curve {
    let spaced = (0..).map(|step| 10f64.powf(f64::from(step) / 20.0).round() as usize);
    let mut sizes: Vec<_> = spaced.take_while(|&n| n < last).chain([last]).collect();
    sizes.dedup();
    Curve {
        x: sizes.iter().map(|&n| n as f64).collect(),
        y: sizes.into_iter().map(value).collect(),
    }
}
