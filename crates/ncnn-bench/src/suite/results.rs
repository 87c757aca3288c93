//! Results, and how far they are from those that are expected.

use std::fmt;

use burn::Tensor;
use burn::tensor::backend::Backend;
use ncnn_kernels::to_vec;

/// How far a result may be from the expected one.
#[derive(Clone, Copy)]
pub(super) struct Tolerance {
    /// The largest difference, as a share of the largest expected value.
    on_cpu: f64,
    /// The length of the difference, as a share of the expected result's length.
    on_gpu: f64,
}

impl Tolerance {
    /// For what iterates or trains.
    pub(super) const ITERATED: Self = Self { on_cpu: 3e-2, on_gpu: 3e-2 };

    /// For what keeps all of `f32` on a GPU too.
    pub(super) fn exact(on_cpu: f64) -> Self {
        Self { on_cpu, on_gpu: on_cpu.max(1e-4) }
    }

    /// For what a GPU may round to TF32.
    pub(super) fn rounded(on_cpu: f64) -> Self {
        Self { on_cpu, on_gpu: 5e-3 }
    }
}

struct Named {
    name: String,
    tolerance: Tolerance,
    shape: Vec<usize>,
    values: Vec<f32>,
}

/// What one backend has computed.
#[derive(Default)]
pub(super) struct Results(Vec<Named>);

impl Results {
    pub(super) fn keep<B: Backend, const D: usize>(
        &mut self,
        name: impl Into<String>,
        tolerance: Tolerance,
        tensor: Tensor<B, D>,
    ) {
        self.0.push(Named {
            name: name.into(),
            tolerance,
            shape: tensor.dims().into(),
            values: to_vec(tensor),
        });
    }

    pub(super) fn keep_values(
        &mut self,
        name: impl Into<String>,
        tolerance: Tolerance,
        values: Vec<f32>,
    ) {
        self.0.push(Named { name: name.into(), tolerance, shape: vec![values.len()], values });
    }

    pub(super) fn and(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    pub(super) fn compare(self, expected: Self, on_gpu: bool) -> Vec<Comparison> {
        assert_eq!(self.0.len(), expected.0.len(), "one backend left a result out");
        let compare = |(found, expected): (Named, Named)| {
            let size = if on_gpu { length } else { largest };
            let differences = Vec::from_iter(
                found.values.iter().zip(&expected.values).map(|(found, expected)| found - expected),
            );
            let is_comparable =
                found.shape == expected.shape && differences.iter().all(|it| it.is_finite());
            Comparison {
                name: expected.name,
                distance: match is_comparable {
                    true => size(&differences) / size(&expected.values).max(f64::MIN_POSITIVE),
                    false => f64::INFINITY,
                },
                allowed: if on_gpu { expected.tolerance.on_gpu } else { expected.tolerance.on_cpu },
            }
        };
        self.0.into_iter().zip(expected.0).map(compare).collect()
    }
}

fn length(values: &[f32]) -> f64 {
    values.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt()
}

fn largest(values: &[f32]) -> f64 {
    values.iter().fold(0.0, |most, value| value.abs().max(most)).into()
}

/// One result beside the expected one.
#[derive(Clone, Debug)]
pub struct Comparison {
    name: String,
    distance: f64,
    allowed: f64,
}

impl Comparison {
    /// Whether they agree.
    pub fn holds(&self) -> bool {
        self.distance <= self.allowed
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, distance, allowed } = self;
        let verdict = if self.holds() { "ok" } else { "DIFFERS" };
        write!(formatter, "{verdict:8}{distance:8.1e} of {allowed:.0e} allowed  {name}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_value_a_wrong_length_and_nan_all_differ() {
        let results = |values: &[f32]| {
            let mut results = Results::default();
            results.keep_values("", Tolerance::exact(1e-5), values.to_vec());
            results
        };
        for on_gpu in [false, true] {
            let holds = |found| results(found).compare(results(&[1.0, 2.0]), on_gpu)[0].holds();
            assert!(holds(&[1.0, 2.000_001]));
            assert!(!holds(&[1.0, 2.001]) && !holds(&[1.0]) && !holds(&[f32::NAN, 2.0]));
        }
    }
}
