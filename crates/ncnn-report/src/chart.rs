//! Turning a declared chart into plots.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use crate::stat::Stat;
use crate::study::{Entry, METHOD, METRIC, Study, group, series_keys, short, unnamed_keys};
use crate::text::{slug, without_folders};
use crate::{ChartSpec, Error, Plot, Point, Series, Style, Value, notes};

/// The most charts that one declaration draws, and the most series in each. More could not be read.
const PANELS: usize = 48;
const SERIES: usize = 48;

impl ChartSpec {
    /// Whether `x` is the axis of every curve in `y`.
    pub(crate) fn draws_curves(&self, curves: &BTreeMap<String, String>) -> bool {
        !self.y.is_empty() && self.y.iter().all(|name| curves.get(name) == Some(&self.x))
    }
}

/// Each panel that has a finished job, with the stem of its files.
pub(crate) fn plots(study: &Study, spec: &ChartSpec) -> Result<Vec<(String, Plot)>, Error> {
    let mut entries = study.entries(&spec.selection, &spec.y, &spec.at);
    entries.retain(|entry| entry.setup.done().next().is_some());
    let panels = group(entries, |entry| entry.values(&spec.panels));
    let title = spec.title.as_ref().unwrap_or(&spec.name);

    let mut plots = Vec::new();
    for (index, entries) in panels.values().take(PANELS).enumerate() {
        let (stem, title) = match entries[0].describe(&spec.panels) {
            _ if spec.panels.is_empty() => (spec.name.clone(), title.clone()),
            panel => (
                format!("{}.{}-{}", spec.name, index + 1, slug(&panel)),
                format!("{title}: {panel}"),
            ),
        };
        let mut plot = Plot {
            title: study.experiment.labelled(&title),
            x_label: spec.x_label.clone().unwrap_or_else(|| short(&spec.x).to_owned()),
            y_label: spec.y_label.clone().unwrap_or_else(|| spec.y.join(", ")),
            log_x: spec.log_x,
            log_y: spec.log_y,
            notes: notes::shared(entries),
            ..Plot::default()
        };
        fill(&mut plot, study, spec, entries)?;
        if panels.len() > PANELS {
            plot.notes
                .push(format!("only the first {PANELS} of {} panels are drawn", panels.len()));
        }
        let labels = plot.series.iter_mut().map(|series| &mut series.label);
        let texts =
            labels.chain(&mut plot.categories).chain(&mut plot.notes).chain([&mut plot.title]);
        texts.for_each(|text| *text = without_folders(text));
        plots.push((stem, plot));
    }
    Ok(plots)
}

/// What the horizontal axis holds.
#[derive(Clone, Copy, PartialEq)]
enum Along {
    Curve,
    Numbers,
    Categories,
    Metric,
}

fn fill(plot: &mut Plot, study: &Study, spec: &ChartSpec, entries: &[Entry]) -> Result<(), Error> {
    let values: IndexSet<Value> = entries.iter().filter_map(|entry| entry.get(&spec.x)).collect();
    let along = match () {
        () if spec.draws_curves(&study.experiment.curves) => Along::Curve,
        () if values.is_empty() => Along::Metric,
        () if spec.style != Some(Style::Bars)
            && values.iter().all(|value| value.number().is_some()) =>
        {
            Along::Numbers
        }
        () => Along::Categories,
    };
    let keys = match along {
        Along::Curve => [spec.series.to_vec(), unnamed_keys(entries, &spec.series)].concat(),
        Along::Numbers | Along::Categories => series_keys(entries, &spec.x, &spec.series),
        Along::Metric if spec.series.is_empty() => {
            [METHOD, METRIC][..spec.y.len().min(2)].iter().map(|&key| key.to_owned()).collect()
        }
        Along::Metric => spec.series.to_vec(),
    };
    let style = spec.style.unwrap_or(match along {
        Along::Curve | Along::Numbers => Style::Lines,
        Along::Categories | Along::Metric => Style::Points,
    });
    if along == Along::Categories {
        plot.categories = values.iter().map(Value::to_string).collect();
    }

    let groups = group(entries, |entry| entry.values(&keys));
    for entries in groups.values().take(SERIES) {
        let point = |entry: &&Entry| {
            let x = match along {
                Along::Categories => values.get_index_of(&entry.get(&spec.x)?)? as f64,
                Along::Metric => Entry { metric: &spec.x, at: None, ..**entry }.stat()?.mean,
                Along::Numbers | Along::Curve => entry.get(&spec.x)?.number()?,
            };
            Some(point(x, entry.stat()?))
        };
        let mut points = match along {
            Along::Curve => mean_curve(study, entries[0])?,
            _ => entries.iter().filter_map(point).collect(),
        };
        points.sort_by(|a, b| a.x.total_cmp(&b.x));
        if !points.is_empty() {
            plot.series.push(Series { label: entries[0].describe(&keys), style, points });
        }
    }

    if groups.len() > SERIES {
        plot.notes.push(format!("only the first {SERIES} of {} series are drawn", groups.len()));
    }
    let repeats = entries[0].setup.jobs.len();
    if entries.iter().any(|entry| entry.setup.done().count() < repeats) {
        plot.notes.insert(0, "some repeats have not finished".to_owned());
    }
    if repeats > 1 {
        plot.notes.insert(0, format!("mean ± standard deviation over {repeats} repeats"));
    }
    Ok(())
}

/// The mean of the repeats' curves, at the positions that they all have.
fn mean_curve(study: &Study, entry: &Entry) -> Result<Vec<Point>, Error> {
    let mut curves = Vec::new();
    for job in entry.setup.done() {
        curves.extend(study.curves(job)?.remove(entry.metric));
    }
    let mean_at = |&x: &f64| {
        let figures: Option<Vec<_>> = curves.iter().map(|curve| curve.at(x)).collect();
        Some(point(x, Stat::of(&figures?)?))
    };
    Ok(curves.first().into_iter().flat_map(|curve| &curve.x).filter_map(mean_at).collect())
}

fn point(x: f64, stat: Stat) -> Point {
    Point { x, y: stat.mean, spread: stat.spread.unwrap_or(0.0) }
}
