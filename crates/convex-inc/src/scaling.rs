//! From a row's values to a network's features.

use ncnn_kernels::vector_loop;
use serde::{Deserialize, Serialize};

use crate::Value;

/// `(bend((clamp(x) − origin) * scale) − mean) * gain`, where the bend is `asinh` or nothing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Feature {
    pub(crate) column: usize,
    pub(crate) limits: [f64; 2],
    pub(crate) origin: f64,
    pub(crate) scale: f64,
    /// The mean and the gain, if it is bent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) bend: Option<[f32; 2]>,
}

impl Feature {
    /// Writes the feature of each of `rows`, which have that many `columns`.
    pub(crate) fn write<T: Value>(&self, rows: &[T], columns: usize, out: &mut [f32]) {
        let [low, high] = self.limits;
        for (out, row) in out.iter_mut().zip(rows.chunks_exact(columns)) {
            let value: f64 = row[self.column].into();
            // Values are finite, so plain comparisons do, and they are one instruction each.
            let value = if value < low {
                low
            } else if value > high {
                high
            } else {
                value
            };
            *out = ((value - self.origin) * self.scale) as f32;
        }
        if let Some([mean, gain]) = self.bend {
            vector_loop!(out.len(), |lanes| ((lanes.load(out).asinh() - mean) * gain)
                .store_at(lanes, out));
        }
    }
}

/// `origin + scale * output`, within `limits`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Output {
    pub(crate) origin: f64,
    pub(crate) scale: f64,
    pub(crate) limits: [f64; 2],
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scaling {
    /// The values in a row.
    pub(crate) columns: usize,
    pub(crate) features: Vec<Feature>,
    /// Whether the features' squared length follows them, as Gaussian neurons need.
    pub(crate) radial: bool,
    pub(crate) output: Output,
}

impl Scaling {
    /// The number of features, with the last one, which is always 1.
    pub(crate) fn width(&self) -> usize {
        self.features.len() + usize::from(self.radial) + 1
    }

    /// `[width, rows]`.
    pub(crate) fn features<T: Value>(&self, rows: &[T]) -> Vec<f32> {
        let count = rows.len() / self.columns;
        let mut values = vec![1.0; self.width() * count];
        let (own, rest) = values.split_at_mut(self.features.len() * count);
        for (feature, out) in self.features.iter().zip(own.chunks_mut(count.max(1))) {
            feature.write(rows, self.columns, out);
        }
        if self.radial {
            rest[..count].fill(0.0);
            for feature in own.chunks(count.max(1)) {
                rest.iter_mut().zip(feature).for_each(|(square, value)| *square += value * value);
            }
        }
        values
    }
}
