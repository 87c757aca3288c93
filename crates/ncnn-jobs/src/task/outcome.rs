//! What a finished job hands back.

use std::collections::BTreeMap;

use ncnn_report::{Curve, Samples};

use super::error::as_toml;
use super::{Description, TaskError};

/// A job's results.
#[derive(Debug, Clone, Default)]
pub struct Outcome {
    /// Its figures, among those of its [`Description`]. One that is not finite fails the job.
    pub metrics: Vec<(String, f64)>,
    /// Text that a reader of the figures needs, such as why a solver stopped.
    pub notes: Vec<(String, String)>,
    /// Its curves, among those of its [`Description`]. A point that is not finite fails the job.
    pub curves: BTreeMap<String, Curve>,
    /// About ten images and their reconstructions.
    pub samples: Option<Samples>,
}

impl Outcome {
    /// Adds a metric.
    #[must_use]
    pub fn with_metric(mut self, name: impl Into<String>, value: f64) -> Self {
        self.metrics.push((name.into(), value));
        self
    }

    /// Adds a note.
    #[must_use]
    pub fn with_note(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.notes.push((name.into(), as_toml(&text.into())));
        self
    }

    /// Adds a curve.
    #[must_use]
    pub fn with_curve(mut self, name: impl Into<String>, curve: Curve) -> Self {
        self.curves.insert(name.into(), curve);
        self
    }

    /// Refuses what must not be stored as a result: undeclared names and numbers that are not finite.
    pub(crate) fn check(&self, description: &Description) -> Result<(), TaskError> {
        let undeclared =
            |name| Err(TaskError::failed(format!("the task did not declare `{name}`")));
        let diverged = |what| Err(TaskError::failed(format!("it diverged: {what} is not finite")));
        for (name, value) in &self.metrics {
            if !description.metrics.contains(name) {
                return undeclared(name);
            }
            if !value.is_finite() {
                return diverged(format!("`{name}`"));
            }
        }
        for (name, curve) in &self.curves {
            if !description.curves.iter().any(|(declared, _)| declared == name) {
                return undeclared(name);
            }
            if !curve.x.iter().chain(&curve.y).all(|value| value.is_finite()) {
                return diverged(format!("a point of the curve `{name}`"));
            }
        }
        let mut pixels = self.samples.iter().flat_map(|s| s.truth.iter().chain(&s.recovered));
        if !pixels.all(|value| value.is_finite()) {
            return diverged("a pixel of a sample image".to_owned());
        }
        Ok(())
    }
}
