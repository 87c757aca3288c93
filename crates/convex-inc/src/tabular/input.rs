//! One column of a table, and the numbers that it becomes.

use std::f64::consts::TAU;

use ncnn_columns::{Cell, Fault, Format, Kind, find_category};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Input {
    pub(super) name: String,
    pub(super) encoding: Encoding,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Encoding {
    Number(Number),
    Category(Category),
}

/// The value; for a date its place in each cycle; and whether it is missing, if any was in training.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Number {
    pub(super) format: Format,
    pub(super) range: [f64; 2],
    pub(super) median: f64,
    pub(super) gaps: usize,
    /// In the value's own units: days for a date, and hours for a time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) cycles: Vec<f64>,
}

/// One flag for each common category, and if there are others each category's mean target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Category {
    /// Sorted. The empty key stands for a missing value.
    pub(super) keys: Vec<String>,
    /// The common keys' places, each with its share of the rows.
    pub(super) flags: Vec<(usize, f64)>,
    /// For each key, less the mean of all. It is empty if the flags say enough.
    pub(super) means: Vec<f32>,
}

#[derive(Clone, Copy)]
pub(super) enum Notice {
    Outside,
    Unseen,
    Missing,
}

impl Number {
    pub(super) fn write(&self, value: Option<f64>, out: &mut [f64]) -> Option<Notice> {
        out[0] = value.unwrap_or(self.median);
        for (cycle, out) in self.cycles.iter().zip(out[1..].chunks_mut(2)) {
            (out[0], out[1]) = value.map_or((0.0, 0.0), |days| (TAU * days / cycle).sin_cos());
        }
        if self.gaps > 0 {
            out[out.len() - 1] = f64::from(value.is_none());
        }
        value.map_or(Some(Notice::Missing), |value| {
            (value < self.range[0] || value > self.range[1]).then_some(Notice::Outside)
        })
    }
}

impl Category {
    #[cfg(feature = "train")]
    pub(super) fn find(&self, key: &str) -> Option<usize> {
        self.keys.binary_search_by(|known| known.as_str().cmp(key)).ok()
    }

    /// A category that training did not have is an average one.
    pub(super) fn write(&self, place: Option<usize>, out: &mut [f64]) {
        for (&(flagged, share), out) in self.flags.iter().zip(&mut *out) {
            *out = place.map_or(share, |place| f64::from(place == flagged));
        }
        if let Some(out) = out.get_mut(self.flags.len()) {
            *out = place.and_then(|place| self.means.get(place)).map_or(0.0, |&mean| mean.into());
        }
    }
}

impl Input {
    pub(super) fn width(&self) -> usize {
        match &self.encoding {
            Encoding::Number(number) => 1 + 2 * number.cycles.len() + usize::from(number.gaps > 0),
            Encoding::Category(category) => {
                category.flags.len() + usize::from(!category.means.is_empty())
            }
        }
    }

    pub(super) fn format(&self) -> Option<&Format> {
        if let Encoding::Number(number) = &self.encoding { Some(&number.format) } else { None }
    }

    pub(super) fn encode(
        &self,
        cell: Cell,
        format: &Format,
        marks: &[String],
        out: &mut [f64],
    ) -> Result<Option<Notice>, Fault> {
        Ok(match &self.encoding {
            Encoding::Number(number) => number.write(format.parse_unless(cell, marks)?, out),
            Encoding::Category(category) => {
                let cell = cell.unless(marks);
                let place = find_category(&category.keys, cell);
                category.write(place, out);
                match place {
                    Some(place) if !category.keys[place].is_empty() => None,
                    _ if cell.is_missing() => Some(Notice::Missing),
                    _ => Some(Notice::Unseen),
                }
            }
        })
    }

    pub(super) fn describe(&self) -> String {
        match &self.encoding {
            Encoding::Number(Number { format, range: [low, high], gaps, cycles, .. }) => {
                let kind = match &format.kind {
                    Kind::Unit(unit) | Kind::Amount(unit) => {
                        format!("number, {low} to {high} {unit}").trim_end().to_owned()
                    }
                    Kind::Time { .. } if cycles.is_empty() => "time, in hours".to_owned(),
                    Kind::Time { .. } => "time of day".to_owned(),
                    kind if !kind.is_date() => format!("number, {low} to {high}"),
                    _ if cycles.is_empty() => "date, as a count of days".to_owned(),
                    _ => {
                        let name = |&days: &f64| {
                            if days < 2.0 {
                                "day"
                            } else if days < 8.0 {
                                "week"
                            } else {
                                "year"
                            }
                        };
                        format!(
                            "date, as a count of days and a place in the {}",
                            Vec::from_iter(cycles.iter().map(name)).join(", ")
                        )
                    }
                };
                if *gaps == 0 {
                    kind
                } else {
                    format!("{kind}; {gaps} missing, filled with the median")
                }
            }
            Encoding::Category(Category { keys, flags, means }) => {
                let count = keys.iter().filter(|key| !key.is_empty()).count();
                let gaps = if count < keys.len() { ", and missing as one more" } else { "" };
                let rare = if means.is_empty() {
                    String::new()
                } else {
                    format!("; {} flags and each one's mean target", flags.len())
                };
                format!("{count} categories{gaps}{rare}")
            }
        }
    }
}
