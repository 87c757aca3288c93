//! A model's score beside two yardsticks, and its charts.

use std::path::PathBuf;

use convex_inc::Point;
use ncnn_report::{Plot, Series};

use crate::Error;

/// The most points in the chart of predictions.
const DOTS: usize = 2000;

/// The root mean squared error.
pub fn rmse(predictions: &[f64], targets: impl IntoIterator<Item = f64>) -> f64 {
    let squares =
        predictions.iter().zip(targets).map(|(prediction, target)| (prediction - target).powi(2));
    (squares.sum::<f64>() / predictions.len() as f64).sqrt()
}

/// The rows that a [`Score`] is measured on, which neither training nor tuning saw.
#[derive(Clone, Debug)]
pub enum ScoredOn {
    /// Those of this file that have a target.
    File(PathBuf),
    /// Some of the table's, after fitting the others in the same way.
    HeldOut {
        /// How many were held out.
        held: usize,
        /// How many were fitted.
        fitted: usize,
    },
}

/// Predictions beside the actual values.
#[derive(Clone, Debug)]
pub struct Score {
    /// Where the rows are from.
    pub on: ScoredOn,
    /// Their targets.
    pub actual: Vec<f64>,
    /// Each model's name and predictions, with the fitted one last.
    pub predicted: Vec<(&'static str, Vec<f64>)>,
}

/// One model's errors, in the target's units.
#[derive(Clone, Copy, Debug)]
pub struct Errors {
    /// `constant`, `linear`, or the name of the method.
    pub model: &'static str,
    /// The root mean squared error.
    pub rmse: f64,
    /// The mean absolute error.
    pub mae: f64,
    /// R², if the target varies.
    pub explained: Option<f64>,
}

impl Score {
    /// Each model's errors, with the fitted one last.
    pub fn errors(&self) -> Vec<Errors> {
        let actual = || self.actual.iter().copied();
        let count = self.actual.len();
        let spread = rmse(&vec![actual().sum::<f64>() / count as f64; count], actual());
        let varies = actual().any(|value| value != self.actual[0]);
        let errors = |(model, predicted): &(&'static str, Vec<f64>)| {
            let rmse = rmse(predicted, actual());
            let distances =
                predicted.iter().zip(actual()).map(|(found, actual)| (found - actual).abs());
            let explained = varies.then(|| 1.0 - (rmse / spread).powi(2));
            Errors { model, rmse, mae: distances.sum::<f64>() / count as f64, explained }
        };
        self.predicted.iter().map(errors).collect()
    }

    pub(super) fn png(&self, target: &str) -> Result<Vec<u8>, Error> {
        let (name, predicted) = self.predicted.last().expect("the fitted model is there");
        let dots = self
            .actual
            .iter()
            .copied()
            .zip(predicted.iter().copied())
            .step_by(self.actual.len().div_ceil(DOTS));
        let ends =
            [f64::min, f64::max].map(|pick| self.actual.iter().copied().fold(f64::NAN, pick));
        let plot = Plot {
            title: "Held-out rows".to_owned(),
            x_label: format!("actual {target}"),
            y_label: format!("predicted {target}"),
            series: vec![
                Series::scatter(*name, dots),
                Series::line("exact", ends.map(|end| (end, end))),
            ],
            ..Plot::default()
        };
        Ok(plot.png()?)
    }
}

pub(super) fn curve_png(curve: &[Point]) -> Result<Vec<u8>, Error> {
    let line = |label, of: fn(&Point) -> Option<f64>| {
        Series::line(
            label,
            curve.iter().filter_map(|point| Some((point.neurons as f64, of(point)?))),
        )
    };
    let mut series = vec![
        line("training", |point| Some(point.train_rmse)),
        line("held out", |point| point.held_out_rmse),
    ];
    series.retain(|series| !series.points.is_empty());
    Ok(Plot {
        title: "Learning curve".to_owned(),
        x_label: "neurons".to_owned(),
        y_label: "RMSE".to_owned(),
        series,
        ..Plot::default()
    }
    .png()?)
}
