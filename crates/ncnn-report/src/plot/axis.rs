//! An axis whose range is finite and not empty, whatever the data: plotters panics or hangs on any other.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

use crate::Value;

/// Values beyond this are not drawn, so that differences between them stay finite.
const LARGEST: f64 = 1e300;
/// The share of the data's range that is left free at each end.
const PADDING: f64 = 0.05;

#[derive(Debug, Clone)]
pub(super) struct Axis {
    log: bool,
    /// The two ends, as logarithms on a logarithmic axis.
    ends: (f64, f64),
    pub ticks: Vec<(f64, String)>,
}

/// Whether a value has a place on an axis.
pub(super) fn drawable(value: f64, log: bool) -> bool {
    value.abs() < LARGEST && (!log || value > 1.0 / LARGEST)
}

impl Axis {
    /// An axis that covers the drawable ones of `values`.
    pub fn covering(values: impl Iterator<Item = f64>, log: bool) -> Self {
        let places = values
            .filter(|&value| drawable(value, log))
            .map(|value| if log { value.log10() } else { value });
        let (low, high) = places
            .map(|x| (x, x))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
            .unwrap_or((0.0, 1.0));
        // A span within rounding of nothing has no ticks that could be told apart.
        let scale = high.abs().max(if log { 1.0 } else { 1.0 / LARGEST });
        let padding = match high - low {
            span if span > 1e-9 * scale => PADDING * span,
            _ if log || high.abs() < 1.0 / LARGEST => 0.5,
            _ => PADDING * high.abs(),
        };
        let ends = (low - padding, high + padding);
        let ticks = if log { log_ticks(ends) } else { even_ticks(ends) };
        Self { log, ends, ticks: ticks.into_iter().map(|tick| (tick, label(tick))).collect() }
    }

    /// An axis with one name at each of 0, 1, 2 and so on, running downwards.
    pub fn of_categories(names: Vec<String>) -> Self {
        let ends = (names.len() as f64 - 0.5, -0.5);
        Self {
            log: false,
            ends,
            ticks: names
                .into_iter()
                .enumerate()
                .map(|(index, name)| (index as f64, name))
                .collect(),
        }
    }
}

fn even_ticks((low, high): (f64, f64)) -> Vec<f64> {
    // Scaled to a span near 1, because plotters' search for round numbers has fixed thresholds.
    let unit = 10f64.powf((high - low).log10().floor());
    RangedCoordf64::from(low / unit..high / unit)
        .key_points(9)
        .into_iter()
        .map(|tick| tick * unit)
        .collect()
}

fn log_ticks((low, high): (f64, f64)) -> Vec<f64> {
    let span = high - low;
    if span < 1.0 {
        return even_ticks((10f64.powf(low), 10f64.powf(high)));
    }
    let multiples: &[f64] = if span < 3.5 { &[1.0, 2.0, 5.0] } else { &[1.0] };
    let decades = (low.floor() as i32..=high.ceil() as i32).step_by((span / 9.0).ceil() as usize);
    let ticks = decades
        .flat_map(|decade| multiples.iter().map(move |multiple| multiple * 10f64.powi(decade)));
    ticks.filter(|tick| (low..=high).contains(&tick.log10())).collect()
}

/// The tick without the rounding noise of the arithmetic that found it.
fn label(tick: f64) -> String {
    let rounded: f64 = format!("{tick:.11e}").parse().unwrap_or(tick);
    if rounded.abs() >= 1e6 {
        format!("{rounded:e}")
    } else {
        Value::from(rounded + 0.0).to_string()
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    /// Values beyond an end, such as the foot of a bar on a logarithmic axis, are drawn at that end.
    fn map(&self, &value: &f64, (start, end): (i32, i32)) -> i32 {
        let place = if self.log { value.max(f64::MIN_POSITIVE).log10() } else { value };
        let share = ((place - self.ends.0) / (self.ends.1 - self.ends.0)).clamp(0.0, 1.0);
        start + (share * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        self.ticks
            .iter()
            .map(|&(tick, _)| tick)
            .filter(|_| !hint.weight().allow_light_points())
            .collect()
    }

    fn range(&self) -> Range<f64> {
        if self.log {
            10f64.powf(self.ends.0)..10f64.powf(self.ends.1)
        } else {
            self.ends.0..self.ends.1
        }
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, value: &f64) -> String {
        self.ticks
            .iter()
            .find(|(tick, _)| tick == value)
            .map_or_else(String::new, |(_, label)| label.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(values: &[f64], log: bool) -> Vec<String> {
        Axis::covering(values.iter().copied(), log)
            .ticks
            .into_iter()
            .map(|(_, label)| label)
            .collect()
    }

    #[test]
    fn ticks_are_round_numbers() {
        assert_eq!(labels(&[-0.3, 0.3], false), ["-0.3", "-0.2", "-0.1", "0", "0.1", "0.2", "0.3"]);
        assert_eq!(labels(&[0.0, 1.0, 20.0], true), ["1", "2", "5", "10", "20"]);
        assert_eq!(labels(&[1e-6, 0.01], true), ["1e-6", "1e-5", "0.0001", "0.001", "0.01"]);
    }

    #[test]
    fn any_two_values_give_an_axis_with_distinct_labels() {
        let values = [
            0.0,
            1.0,
            1.0 + 1e-15,
            1.0 + 1e-8,
            -1.0,
            5e-324,
            1e-299,
            1e-20,
            1e299,
            -1e299,
            f64::MAX,
            f64::INFINITY,
            f64::NAN,
        ];
        for (a, b, log) in values
            .iter()
            .flat_map(|&a| values.iter().flat_map(move |&b| [(a, b, false), (a, b, true)]))
        {
            let labels = labels(&[a, b], log);
            assert!((2..=12).contains(&labels.len()), "{a:e} {b:e} {log}: {labels:?}");
            assert!(
                labels.windows(2).all(|pair| pair[0] != pair[1]),
                "{a:e} {b:e} {log}: {labels:?}"
            );
        }
    }
}
