//! What an experiment file says about its report.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::slice;

use serde::{Deserialize, Serialize};

use crate::Value;

/// The parts of an experiment file that describe its report. Unknown keys are errors.
///
/// Wherever a *key* is asked for, a column or a dotted parameter will do, and so will `metric` and the name of a curve's
/// horizontal axis. Only repeats are ever averaged: an axis that varies but is not named becomes more rows or series.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Declarations {
    /// The heading of the experiment's section.
    pub title: Option<String>,
    /// The text under it. A blank line starts a paragraph.
    pub description: Option<String>,
    /// Summary tables. With none, one table shows every metric.
    pub table: Vec<TableSpec>,
    /// Charts.
    pub chart: Vec<ChartSpec>,
    /// Grids of true and reconstructed images.
    pub grid: Vec<GridSpec>,
    /// Published figures to compare with.
    pub published: Vec<Published>,
    /// Statements to test.
    pub claim: Vec<Claim>,
}

impl Declarations {
    /// The top-level keys of an experiment file that belong here.
    pub const KEYS: [&str; 7] =
        ["title", "description", "table", "chart", "grid", "published", "claim"];
}

/// `[[table]]`: means and spreads, pivoted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TableSpec {
    /// The stem of its files.
    pub name: String,
    /// Its caption.
    pub title: Option<String>,
    /// `where`: the jobs that it covers.
    #[serde(default, rename = "where")]
    pub selection: Selection,
    /// The metrics that it shows, or with `at` the curves.
    pub metrics: List<String>,
    /// Positions at which to read the curves.
    #[serde(default)]
    pub at: List<f64>,
    /// The keys that make its rows.
    #[serde(default)]
    pub rows: List<String>,
    /// The keys that make its columns. By default each metric is one.
    #[serde(default)]
    pub columns: List<String>,
    /// Decimal places. By default figures have four significant digits.
    pub decimals: Option<u8>,
}

/// `[[chart]]`: means, with one standard deviation either side.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChartSpec {
    /// The stem of its files.
    pub name: String,
    /// Its heading.
    pub title: Option<String>,
    /// `where`: the jobs that it covers.
    #[serde(default, rename = "where")]
    pub selection: Selection,
    /// The horizontal axis of the curves in `y`, a column or parameter, or a metric.
    pub x: String,
    /// The metrics or curves to draw.
    pub y: List<String>,
    /// Positions at which to read the curves, when `x` is not their own axis.
    #[serde(default)]
    pub at: List<f64>,
    /// The keys that name the series, where those chosen by default do not suit.
    #[serde(default)]
    pub series: List<String>,
    /// Draws one chart for each value of these keys.
    #[serde(default)]
    pub panels: List<String>,
    /// By default lines over numbers, and points over categories or a metric.
    pub style: Option<Style>,
    /// Replaces the name in `x`.
    pub x_label: Option<String>,
    /// Replaces the names in `y`.
    pub y_label: Option<String>,
    /// Makes `x` logarithmic.
    #[serde(default)]
    pub log_x: bool,
    /// Makes `y` logarithmic.
    #[serde(default)]
    pub log_y: bool,
}

/// How a series is drawn.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Style {
    /// Points joined in order.
    #[default]
    Lines,
    /// Points alone.
    Points,
    /// One bar for each category.
    Bars,
}

/// `[[grid]]`: a row of true images, and under it each method's reconstructions from the first repeat.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GridSpec {
    /// The stem of its file.
    pub name: String,
    /// Its caption.
    pub title: Option<String>,
    /// `where`: the jobs that it covers.
    #[serde(default, rename = "where")]
    pub selection: Selection,
    /// The most images in a row. By default, all that the jobs kept.
    pub images: Option<usize>,
}

/// `[[published]]`: figures from a paper, each scored and shown beside ours.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Published {
    /// Where the paper gives them, such as `Table 2`.
    pub source: String,
    /// The metric, or with `at` the curve.
    pub metric: String,
    /// `where`: the jobs that follow the paper's setting.
    #[serde(default, rename = "where")]
    pub selection: Selection,
    /// The column or parameter whose values are the keys of `values`.
    pub by: String,
    /// Positions on the curve.
    #[serde(default)]
    pub at: List<f64>,
    /// Which way is an improvement.
    pub better: Better,
    /// How far ours may be from a figure and still reproduce it.
    pub tolerance: Tolerance,
    /// The figure for each value of `by`, or one for each position in `at`.
    pub values: BTreeMap<String, List<f64>>,
}

/// Which way a metric improves.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Better {
    /// An error.
    Lower,
    /// A quality.
    Higher,
}

/// The largest difference from a published figure that still reproduces it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tolerance {
    /// In the metric's units.
    Absolute(f64),
    /// As a fraction of the published figure.
    Relative(f64),
}

/// `[[claim]]`: a statement that holds if a quantity is `above` or `below` its bound in every selected case.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    /// The statement in words.
    pub text: String,
    /// Where a paper makes it. Without a source it is the file's own claim, which *holds* or *fails*.
    pub source: Option<String>,
    /// The metric, or with `at` the curve.
    pub metric: String,
    /// `where`: the jobs that it is about.
    #[serde(default, rename = "where")]
    pub selection: Selection,
    /// Positions on the curve.
    #[serde(default)]
    pub at: List<f64>,
    /// A numeric key. The quantity is then the `measure` of the metric's means along it, instead of each mean.
    pub along: Option<String>,
    /// What is measured `along` that key.
    pub measure: Option<Measure>,
    /// What the quantity must exceed.
    pub above: Option<Bound>,
    /// What it must stay under.
    pub below: Option<Bound>,
}

/// One number that sums up a trend.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Measure {
    /// The last figure minus the first.
    Change,
    /// The last figure over the first.
    Ratio,
    /// The largest step from one figure to the next. It is below 0 only if they fall at every step.
    LargestRise,
    /// The R² of a straight line through the figures.
    Linearity,
    /// The slope of a straight line through them on logarithmic axes.
    Exponent,
}

/// What a claim's quantity is compared with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a number, or a table that selects the jobs to compare with")]
pub enum Bound {
    /// A threshold.
    Number(f64),
    /// The same quantity in the jobs that have these values instead, and agree on every other axis.
    Rivals(Selection),
}

/// Picks the jobs in which each key has the given value, or one of the given values.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Selection(pub BTreeMap<String, List<Value>>);

/// A list that may be written without brackets when it has one item.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "one value or a list of values, of the kind that this key takes")]
pub enum List<T> {
    /// `[a, b]`
    Many(Vec<T>),
    /// `a`
    One(T),
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::Many(items) => items,
            Self::One(item) => slice::from_ref(item),
        }
    }
}
