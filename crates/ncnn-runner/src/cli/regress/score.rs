//! A model's score beside two yardsticks, and its charts.

use convex_inc::Point;
use ncnn_report::{Plot, Series};

use crate::cli::table;
use crate::progress::print;
use crate::tasks::regression::rmse;

/// The most points in the chart of predictions.
const DOTS: usize = 2000;

pub(super) struct Score {
    pub(super) actual: Vec<f64>,
    /// Each model's name and predictions, with the fitted one last.
    pub(super) predicted: Vec<(String, Vec<f64>)>,
}

/// Five significant digits.
fn rounded(value: f64) -> String {
    ncnn_report::Value::Number(format!("{value:.4e}").parse().unwrap_or(value)).to_string()
}

impl Score {
    pub(super) fn print(&self) {
        let (actual, count) = (|| self.actual.iter().copied(), self.actual.len());
        let spread = rmse(&vec![actual().sum::<f64>() / count as f64; count], actual());
        let row = |(name, predicted): &(String, Vec<f64>)| {
            let error = rmse(predicted, actual());
            let absolute = predicted
                .iter()
                .zip(actual())
                .map(|(found, actual)| (found - actual).abs())
                .sum::<f64>()
                / count as f64;
            let varies = actual().any(|value| value != self.actual[0]);
            let explained = if varies {
                format!("{:.4}", 1.0 - (error / spread).powi(2))
            } else {
                "undefined".to_owned()
            };
            vec![name.clone(), rounded(error), rounded(absolute), explained]
        };
        print(table(&["model", "RMSE", "MAE", "R²"], self.predicted.iter().map(row).collect()));
    }

    pub(super) fn png(&self, target: &str) -> anyhow::Result<Vec<u8>> {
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
                Series::scatter(name, dots),
                Series::line("exact", ends.map(|end| (end, end))),
            ],
            ..Plot::default()
        };
        Ok(plot.png()?)
    }
}

pub(super) fn curve_png(curve: &[Point]) -> anyhow::Result<Vec<u8>> {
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
