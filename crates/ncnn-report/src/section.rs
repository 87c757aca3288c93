//! Writing one experiment's folder, and what the page and the terminal show of it.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use crate::file::save_all;
use crate::frame::Frame;
use crate::notes::distinct_values;
use crate::score::{Scores, Verdict};
use crate::study::{Study, group};
use crate::table::Table;
use crate::text::one_line;
use crate::{Artifacts, Declarations, Error, Experiment, Files, Status, TableSpec, chart, samples};

/// One experiment's part of the page and of the scorecard.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Section {
    pub(crate) label: String,
    pub(crate) variant: Option<String>,
    title: String,
    folder: String,
    paragraphs: Vec<String>,
    jobs: usize,
    done: usize,
    /// Each reason for which jobs have no results, and how many share it.
    unfinished: Vec<(String, usize)>,
    pub(crate) scores: Scores,
    tally: Vec<(Verdict, usize)>,
    tables: Vec<Table>,
    charts: Vec<Picture>,
    grids: Vec<Picture>,
    parameters: Vec<(String, String)>,
    provenance: Vec<(String, String)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Picture {
    title: String,
    base64: String,
}

/// Writes the files of [`render_experiment`] under `out`.
pub fn write_experiment(
    out: &Path,
    experiment: &Experiment,
    artifacts: &dyn Artifacts,
) -> Result<Section, Error> {
    let (section, files) = render_experiment(experiment, artifacts)?;
    save_all(out, files).map(|()| section)
}

/// Makes an experiment's results, tables, charts and grids, as the files of its folder.
///
/// | File | Content |
/// |---|---|
/// | `results.csv`, `results.parquet` | one row for each finished job |
/// | `NAME.csv`, `NAME.md`, `NAME.tex` | each table |
/// | `NAME.svg`, `NAME.png` | each chart; a grid has the PNG only |
pub fn render_experiment(
    experiment: &Experiment,
    artifacts: &dyn Artifacts,
) -> Result<(Section, Files), Error> {
    let results = Frame::of_results(experiment);
    let mut files = vec![
        ("results.csv".into(), results.csv()?),
        ("results.parquet".into(), results.parquet()?),
    ];

    let study = Study::new(experiment, artifacts)?;
    let scores = Scores::new(&study);
    let Experiment { declarations, jobs, .. } = experiment;
    let description = declarations.description.as_deref().unwrap_or_default();
    let excuses = group(jobs.iter().filter_map(|job| job.status.excuse()), String::clone);
    let section = Section {
        label: experiment.label(),
        variant: experiment.variant.clone(),
        title: declarations.title.clone().unwrap_or_else(|| experiment.name.clone()),
        folder: experiment.folder.clone(),
        paragraphs: description
            .split("\n\n")
            .filter(|text| !text.trim().is_empty())
            .map(str::to_owned)
            .collect(),
        jobs: jobs.len(),
        done: jobs.iter().filter(|job| job.status == Status::Done).count(),
        unfinished: excuses.into_iter().map(|(excuse, same)| (excuse, same.len())).collect(),
        tables: tables(&mut files, &study, &scores)?,
        charts: charts(&mut files, &study)?,
        grids: grids(&mut files, &study)?,
        tally: scores.tally(),
        scores,
        parameters: distinct_values(jobs, |job| &job.parameters),
        provenance: distinct_values(jobs, |job| &job.provenance),
    };
    let folder = Path::new(&experiment.folder);
    Ok((section, files.into_iter().map(|(name, bytes)| (folder.join(name), bytes)).collect()))
}

impl Declarations {
    /// The files of an experiment's folder whose names are known before any job has run.
    pub fn file_names(&self) -> Vec<String> {
        let summary = self.table.is_empty().then(|| TableSpec::summary(&Experiment::default()));
        let tables =
            self.table.iter().chain(&summary).map(|it| (&*it.name, &["csv", "md", "tex"][..]));
        let charts = self
            .chart
            .iter()
            .filter(|it| it.panels.is_empty())
            .map(|it| (&*it.name, &["svg", "png"][..]));
        let grids = self.grid.iter().map(|it| (&*it.name, &["png"][..]));
        let all = [("results", &["csv", "parquet"][..])]
            .into_iter()
            .chain(tables)
            .chain(charts)
            .chain(grids);
        all.flat_map(|(stem, kinds)| kinds.iter().map(move |kind| format!("{stem}.{kind}")))
            .collect()
    }
}

fn tables(files: &mut Files, study: &Study, scores: &Scores) -> Result<Vec<Table>, Error> {
    let experiment = study.experiment;
    let declared = &experiment.declarations.table;
    let summary = declared.is_empty().then(|| TableSpec::summary(experiment));
    let mut tables = Vec::new();
    for spec in declared.iter().chain(&summary) {
        let table = Table::new(study, scores, spec);
        let named = |kind| PathBuf::from(format!("{}.{kind}", spec.name));
        files.push((named("csv"), table.csv(experiment.variant.as_deref())?));
        files.push((named("md"), table.markdown().into()));
        files.push((named("tex"), table.latex().into()));
        tables.extend(Some(table).filter(|table| !table.is_empty()));
    }
    Ok(tables)
}

fn charts(files: &mut Files, study: &Study) -> Result<Vec<Picture>, Error> {
    let mut pictures = Vec::new();
    for spec in &study.experiment.declarations.chart {
        for (stem, plot) in chart::plots(study, spec)? {
            let svg = plot.svg()?;
            files.push((format!("{stem}.svg").into(), svg.clone().into()));
            files.push((format!("{stem}.png").into(), plot.png()?));
            pictures.push(Picture { title: plot.title, base64: BASE64_STANDARD.encode(svg) });
        }
    }
    Ok(pictures)
}

fn grids(files: &mut Files, study: &Study) -> Result<Vec<Picture>, Error> {
    let mut pictures = Vec::new();
    for spec in &study.experiment.declarations.grid {
        for (index, grid) in samples::grids(study, spec)?.iter().enumerate() {
            let suffix = if index == 0 { String::new() } else { format!(".{}", index + 1) };
            let png = grid.png()?;
            files.push((format!("{}{suffix}.png", spec.name).into(), png.clone()));
            let title = study.experiment.labelled(spec.title.as_ref().unwrap_or(&spec.name));
            pictures.push(Picture { title, base64: BASE64_STANDARD.encode(png) });
        }
    }
    Ok(pictures)
}

impl Section {
    /// The summary tables and the count of each verdict, for a terminal.
    pub fn terminal(&self) -> String {
        let mut parts: Vec<_> =
            self.tables.iter().filter(|_| self.done > 0).map(Table::terminal).collect();
        if !self.tally.is_empty() {
            let counts: Vec<_> = self
                .tally
                .iter()
                .map(|(verdict, count)| format!("{count} {}", verdict.name()))
                .collect();
            parts.push(format!("Scorecard of {}: {}\n", one_line(&self.label), counts.join(", ")));
        }
        parts.join("\n")
    }
}
