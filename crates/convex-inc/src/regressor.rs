//! A fitted network, with its scaling.

use ncnn_kernels::neurons::{Layer, Unit};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::bump::Bump;
use crate::error::require_count;
use crate::scaling::Scaling;
use crate::{Error, Rows, Value};

/// Rows whose features stay in the cache.
const CHUNK: usize = 256;

/// What a neuron computes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Activation {
    /// `1 / (1 + exp(−w·x − b))`.
    #[default]
    Sigmoid,
    /// `exp(−b ‖x − w‖²)`.
    Gaussian,
    /// `z / (1 + exp(−z))` of `z = w·x + b`.
    Silu,
}

impl Activation {
    pub(crate) fn unit(self) -> Unit {
        match self {
            Self::Sigmoid => Unit::Sigmoid,
            Self::Gaussian => Unit::Exp,
            Self::Silu => Unit::Silu,
        }
    }
}

/// A weighted sum of neurons, of which the first is linear.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Network {
    pub(crate) activation: Activation,
    /// `[neurons, width]`.
    pub(crate) weights: Vec<f32>,
    pub(crate) mix: Vec<f32>,
    pub(crate) bumps: Vec<Bump>,
}

impl Network {
    /// A network whose output is zero.
    #[cfg(feature = "train")]
    pub(crate) fn empty(activation: Activation, width: usize) -> Self {
        Self { activation, weights: vec![0.0; width], mix: vec![1.0], bumps: Vec::new() }
    }

    pub(crate) fn width(&self) -> usize {
        self.weights.len() / self.mix.len()
    }

    /// The outputs for `[width, rows]` features.
    pub(crate) fn outputs(&self, features: &[f32]) -> Vec<f32> {
        let width = self.width();
        let (linear, weights) = self.weights.split_at(width);
        let mut sums = vec![0.0; features.len() / width];
        Layer::new(Unit::Identity, linear, features, width).add_mix(&self.mix[..1], &mut sums);
        Layer::new(self.activation.unit(), weights, features, width)
            .add_mix(&self.mix[1..], &mut sums);
        self.bumps.iter().for_each(|bump| bump.add_to(&mut sums, features, 1.0));
        sums
    }
}

/// Predicts from rows of numbers, in the target's units. A row's prediction does not depend on the
/// other rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Regressor {
    pub(crate) scaling: Scaling,
    pub(crate) network: Network,
}

impl Regressor {
    /// The number of values in a row.
    pub fn columns(&self) -> usize {
        self.scaling.columns
    }

    /// The number of neurons, beside the linear term.
    pub fn neurons(&self) -> usize {
        self.network.mix.len() - 1 + self.network.bumps.len()
    }

    /// One prediction for each row. Many rows are shared among the current rayon pool.
    pub fn predict<T: Value>(&self, rows: Rows<T>) -> Result<Vec<f64>, Error> {
        require_count("columns", self.columns(), rows.columns())?;
        let output = self.scaling.output;
        let predict = |(rows, out): (&[T], &mut [f64])| {
            for (out, sum) in out.iter_mut().zip(self.network.outputs(&self.scaling.features(rows)))
            {
                *out = (output.origin + output.scale * f64::from(sum))
                    .max(output.limits[0])
                    .min(output.limits[1]);
            }
        };
        let mut predictions = vec![0.0; rows.count()];
        if rows.count() <= CHUNK {
            predict((rows.values(), &mut predictions));
        } else {
            rows.values()
                .par_chunks(CHUNK * self.columns())
                .zip(predictions.par_chunks_mut(CHUNK))
                .for_each(predict);
        }
        Ok(predictions)
    }
}
