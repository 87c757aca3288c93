//! What a chart shows.

use crate::Style;

/// A chart, with its legend below the data.
///
/// Any data can be drawn. Points that are not finite, or not positive on a logarithmic axis, are left out and counted in a footnote.
///
/// ```
/// use ncnn_report::{Plot, Series};
///
/// let plot = Plot {
///     title: "Learning curve".into(),
///     x_label: "neurons".into(),
///     y_label: "RMSE".into(),
///     series: vec![Series::line("validation", [(1.0, 0.3), (2.0, 0.2), (4.0, 0.15)])],
///     ..Plot::default()
/// };
/// assert!(plot.svg()?.contains("validation"));
/// # Ok::<(), ncnn_report::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Plot {
    /// The heading.
    pub title: String,
    /// What `x` is.
    pub x_label: String,
    /// What `y` is.
    pub y_label: String,
    /// Makes `x` logarithmic.
    pub log_x: bool,
    /// Makes `y` logarithmic.
    pub log_y: bool,
    /// If not empty, each `x` is an index into these names, which run down the side so that they can be read.
    pub categories: Vec<String>,
    /// The data.
    pub series: Vec<Series>,
    /// Small print.
    pub notes: Vec<String>,
}

/// Points that share a colour and a line in the legend.
#[derive(Debug, Clone, Default)]
pub struct Series {
    /// Its name in the legend. With none, it is not listed.
    pub label: String,
    /// How it is drawn. Bars need [`Plot::categories`], and are points without them.
    pub style: Style,
    /// The data.
    pub points: Vec<Point>,
}

/// One point of a series.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Point {
    /// Its position.
    pub x: f64,
    /// Its figure.
    pub y: f64,
    /// How far its error bar or band reaches either side of `y`.
    pub spread: f64,
}

impl Series {
    /// `(x, y)` pairs joined in order.
    pub fn line(label: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let points = points.into_iter().map(|(x, y)| Point { x, y, spread: 0.0 }).collect();
        Self { label: label.into(), style: Style::Lines, points }
    }

    /// `(x, y)` pairs as dots.
    pub fn scatter(label: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { style: Style::Points, ..Self::line(label, points) }
    }
}
