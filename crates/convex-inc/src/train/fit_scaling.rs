//! Choosing the scaling, from the training rows alone.

use rayon::prelude::*;

use crate::scaling::{Feature, Output, Scaling};
use crate::{Rows, Value};

/// Values of a column that judge its shape.
const SAMPLE: usize = 2000;
/// A feature never goes beyond this, whatever a later row holds.
const FAR: f64 = 1e6;
const UNLIMITED: [f64; 2] = [f64::MIN, f64::MAX];

fn column<T: Value>(rows: Rows<'_, T>, index: usize) -> impl Iterator<Item = f64> + Clone {
    rows.values().iter().skip(index).step_by(rows.columns()).map(|&value| value.into())
}

fn range(values: impl Iterator<Item = f64>) -> [f64; 2] {
    values.fold([f64::MAX, f64::MIN], |[low, high], value| [low.min(value), high.max(value)])
}

/// Whether a range is more than the rounding of its ends.
fn varies([low, high]: [f64; 2]) -> bool {
    high / 2.0 - low / 2.0 > (1e-13 * low.abs().max(high.abs())).max(1e-290)
}

/// The mean, the standard deviation, the skewness and the excess kurtosis.
fn moments(values: impl Iterator<Item = f64> + Clone) -> [f64; 4] {
    let (count, [low, high]) = (values.clone().count() as f64, range(values.clone()));
    let (mean, unit) = (
        values.clone().map(|value| value / count).sum::<f64>(),
        (high / 2.0 - low / 2.0).max(1e-300),
    );
    let sums = values
        .map(|value| (value - mean) / unit)
        .fold([0.0; 3], |[a, b, c], at| [a + at * at, b + at * at * at, c + at * at * at * at]);
    let [second, third, fourth] = sums.map(|sum| sum / count);
    [mean, unit * second.sqrt(), third / second.powf(1.5), fourth / (second * second) - 3.0]
}

/// The range without values that lie absurdly far from the rest, such as a slipped decimal point.
fn sane_range(values: &mut [f64]) -> [f64; 2] {
    let ([low, high], rank) =
        (range(values.iter().copied()), (values.len() / 200).max(1).min(values.len() / 10));
    let inner = [rank, values.len() - 1 - rank]
        .map(|rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1);
    let reach = 10.0 * (inner[1] - inner[0]);
    if varies(inner) {
        [
            if low < inner[0] - reach { inner[0] - reach / 10.0 } else { low },
            if high > inner[1] + reach { inner[1] + reach / 10.0 } else { high },
        ]
    } else {
        [low, high]
    }
}

impl Output {
    pub(super) fn scaled(&self, targets: &[f64]) -> Vec<f32> {
        let gain = if self.scale > 0.0 { self.scale.recip() } else { 0.0 };
        targets.iter().map(|target| ((target - self.origin) * gain) as f32).collect()
    }

    /// Standardises the targets, and gives them so. Where many lie at the very end of their range,
    /// as at zero or at a cap, predictions stop there.
    pub(super) fn robust(targets: &[f64]) -> (Self, Vec<f32>) {
        let [low, high] = sane_range(&mut targets.to_vec());
        let sane: Vec<_> = targets.iter().map(|target| target.clamp(low, high)).collect();
        let [origin, scale, ..] = moments(sane.iter().copied());
        let piles = |end: f64| {
            targets.iter().filter(|&&target| target == end).count() >= (targets.len() / 100).max(3)
        };
        let limits =
            [if piles(low) { low } else { f64::MIN }, if piles(high) { high } else { f64::MAX }];
        let output = if varies([low, high]) {
            Self { origin, scale, limits }
        } else {
            Self { origin: low, scale: 0.0, limits }
        };
        (output, output.scaled(&sane))
    }
}

impl Feature {
    fn linear(column: usize, origin: f64, unit: f64) -> Self {
        Self {
            column,
            limits: [origin - FAR * unit, origin + FAR * unit]
                .map(|limit| limit.clamp(f64::MIN, f64::MAX)),
            origin,
            scale: unit.recip(),
            bend: None,
        }
    }

    /// The standardised column, and if it is skewed or has long tails also the `asinh` of it that
    /// is closest to a bell. Both level off a little way beyond the training range.
    fn robust(column: usize, mut values: Vec<f64>) -> Vec<Self> {
        let sample: Vec<_> =
            values.iter().copied().step_by(values.len().div_ceil(SAMPLE)).collect();
        let [low, high] = sane_range(&mut values);
        if !varies([low, high]) {
            return Vec::new();
        }
        let [mean, deviation, ..] = moments(values.iter().map(|value| value.clamp(low, high)));
        let limits =
            [low - (high - low), high + (high - low)].map(|limit| limit.clamp(f64::MIN, f64::MAX));
        if values.iter().all(|&value| value == low || value == high) {
            // A rare category would be huge if it were standardised.
            return vec![Self { limits, ..Self::linear(column, mean, (high - low) / 2.0) }];
        }
        let plain = Self { limits, ..Self::linear(column, mean, deviation) };
        let shape = |feature: &Self| {
            let mut out = vec![0.0; sample.len()];
            Self { column: 0, ..*feature }.write(&sample, 1, &mut out);
            let [mean, deviation, skew, kurtosis] = moments(out.iter().map(|&value| value.into()));
            (skew.abs() + 0.2 * kurtosis.max(0.0), [mean as f32, deviation.recip() as f32])
        };
        let unevenness = shape(&plain).0;
        if unevenness.is_nan() || unevenness < 1.0 {
            return vec![plain];
        }
        let middle = values.len() / 2;
        let median = *values.select_nth_unstable_by(middle, f64::total_cmp).1;
        let bends = [(low, [low, limits[1]]), (high, [limits[0], high]), (median, limits)]
            .into_iter()
            .flat_map(|(origin, limits)| {
                [1.0, 3.0, 10.0, 30.0, 100.0].map(|steep| {
                    (
                        steep,
                        Self {
                            column,
                            limits,
                            origin,
                            scale: steep / deviation,
                            bend: Some([0.0, 1.0]),
                        },
                    )
                })
            });
        // Of two bends that do about as well, the gentler one is better.
        let judged = bends.map(|(steep, bent)| (shape(&bent), steep, bent)).map(
            |((score, bend), steep, bent)| {
                (score + 0.05 * f64::ln(steep), Self { bend: Some(bend), ..bent })
            },
        );
        let best = judged
            .filter(|(score, _)| *score < 0.7 * unevenness)
            .min_by(|a, b| a.0.total_cmp(&b.0));
        // Beyond a long tail, the bent feature alone goes on.
        best.map_or(vec![plain], |(_, bent)| vec![Self { limits: [low, high], ..plain }, bent])
    }
}

impl Scaling {
    pub(super) fn identity(columns: usize, radial: bool) -> Self {
        let features = (0..columns).map(|column| Feature::linear(column, 0.0, 1.0)).collect();
        Self {
            columns,
            features,
            radial,
            output: Output { origin: 0.0, scale: 1.0, limits: UNLIMITED },
        }
    }

    /// Inputs to [−1, 1] and targets to [0, 1]. Constant columns are left out.
    pub(super) fn by_range<T: Value>(rows: Rows<T>, targets: &[f64], radial: bool) -> Self {
        let ranges = (0..rows.columns())
            .map(|index| (index, range(column(rows, index))))
            .filter(|(_, range)| varies(*range));
        let features = ranges
            .map(|(index, [low, high])| {
                Feature::linear(index, low / 2.0 + high / 2.0, high / 2.0 - low / 2.0)
            })
            .collect();
        let [low, high] = range(targets.iter().copied());
        let output = Output {
            origin: low,
            scale: if varies([low, high]) { high - low } else { 0.0 },
            limits: UNLIMITED,
        };
        Self { columns: rows.columns(), features, radial, output }
    }

    pub(super) fn robust<T: Value>(rows: Rows<T>, output: Output) -> Self {
        let features = (0..rows.columns())
            .into_par_iter()
            .flat_map_iter(|index| Feature::robust(index, column(rows, index).collect()));
        Self { columns: rows.columns(), features: features.collect(), radial: false, output }
    }
}
