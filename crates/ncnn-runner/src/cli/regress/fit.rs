//! `ncnn regress fit`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use convex_inc::{Lesson, Method, Model, Notices, Point};
use ncnn_columns::{Column, Format, Table, Typing};
use ncnn_kernels::Kernels;
use rand::SeedableRng;
use rand_pcg::Pcg64;

use super::holdout::{self, Split};
use super::predictions::warn_of;
use super::score::{Score, curve_png};
use crate::backend::{BackendChoice, Cpu};
use crate::cli::{shared, table};
use crate::keys::parse_set;
use crate::output::{Outputs, require_no_format};
use crate::progress::print;
use crate::tables::{AnyTable, Edition, Labelled, Reading};
use crate::tasks::regression::suits;

#[derive(clap::Args)]
pub(crate) struct Fit {
    /// CSV, TSV, whitespace-separated, ARFF, Parquet or a workbook
    table: PathBuf,
    /// The column to predict: its name, its number from 1, or `last`
    #[arg(long, value_name = "COLUMN")]
    target: String,
    /// Columns to leave out
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Columns that hold categories, though they look like numbers or free text
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    categorical: Vec<String>,
    /// Columns that hold numbers, though they look like ids
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    numeric: Vec<String>,
    /// One more mark for a missing value, such as -999
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    missing: Vec<String>,
    /// A value that looks like a mark for a gap, and is not one
    #[arg(long, value_name = "NUMBER", allow_hyphen_values = true)]
    real: Vec<f64>,
    #[command(flatten)]
    reading: Reading,
    /// Score on this table
    #[arg(long, value_name = "FILE", conflicts_with = "split")]
    test: Option<PathBuf>,
    /// Score on these rows; the model is then fitted again on all
    #[arg(long, value_enum, default_value = "random")]
    split: Split,
    /// Keep rows that share this column's value together. It is not an input
    #[arg(long, value_name = "COLUMN")]
    group: Option<String>,
    /// auto, convex or linear
    #[arg(long, default_value = "auto")]
    method: String,
    /// A field of the method, such as effort=4
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_set)]
    set: Vec<(String, toml::Value)>,
    /// Fixes the split and the fit
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Where `convex` searches for neurons; a GPU is used from 200,000 rows on
    #[arg(long, value_enum, default_value_t)]
    pub(super) backend: BackendChoice,
    /// Draw learning-curve.png and predicted.png in this folder
    #[arg(long, value_name = "DIR")]
    plots: Option<PathBuf>,
    /// The model file
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
}

impl Fit {
    pub(super) fn run<B: Kernels>(&self, device: &B::Device) -> anyhow::Result<()> {
        let method: Method = shared::method(&self.method, &self.set)?;
        method.check()?;
        let plots = self
            .plots
            .as_ref()
            .map(|folder| ["learning-curve.png", "predicted.png"].map(|name| folder.join(name)));
        let mut outputs = Outputs::new(self.test.iter().chain([&self.table]));
        outputs.check(&self.output)?;
        require_no_format(&self.output, "a model has a format of its own; end the name in .model")?;
        plots.iter().flatten().try_for_each(|path| outputs.check_picture(path))?;
        let reader = self.reading.open(&self.table, Edition::Current)?;
        let test =
            self.test.as_ref().map(|path| self.reading.open(path, Edition::Current)).transpose()?;
        self.reading.require_use(&Vec::from_iter(test.iter().chain([&reader])))?;
        let named = || self.table.display().to_string();
        let Labelled { table, target, groups } = self.read(reader)?;
        let all = Vec::from_iter(0..table.rows());
        let whole =
            Lesson { table: &table, target, rows: &all, groups: groups.as_deref(), watched: &[] };
        let fit = |lesson: Lesson, method: &Method| -> anyhow::Result<(Model, Vec<Point>)> {
            let rng = &mut Pcg64::seed_from_u64(self.seed);
            match suits::<B>(method, lesson.rows.len()) {
                true => Model::fit::<B>(lesson, method, rng, device),
                false => Model::fit::<Cpu>(lesson, method, rng, &Default::default()),
            }
            .with_context(named)
        };
        let (model, curve) = fit(whole, &method)?;
        outputs.write_bytes(&self.output, &model.to_bytes())?;
        describe(&model, &table);

        let mean = |rows: &[usize]| {
            let rows = table.repeated_by_weight(rows);
            table
                .numbers(target)
                .map(|all| rows.iter().map(|&row| all[row] / rows.len() as f64).sum::<f64>())
        };
        let (actual, constant, linear, own) = match self.test.as_ref().zip(test) {
            Some((test, reader)) => {
                let format = match &table.columns()[target] {
                    Column::Numbers { format, .. } => format,
                    _ => unreachable!("the target holds numbers"),
                };
                let linear = fit(whole, &Method::Linear {})?.0;
                let (actual, [own, linear]) =
                    self.predict_test([&model, &linear], test, reader, format)?;
                print(format_args!("On the {} rows of {}:", actual.len(), test.display()));
                (actual, mean(&all)?, linear, own)
            }
            None if self.split == Split::None || table.rows() == 1 => Default::default(),
            None => {
                let (train, held) = holdout::divide(
                    self.split,
                    table.rows(),
                    whole.groups,
                    &mut Pcg64::seed_from_u64(!self.seed),
                )?;
                let scored = table.repeated_by_weight(&held);
                let predict = |method| {
                    anyhow::Ok(
                        fit(Lesson { rows: &train, ..whole }, method)?
                            .0
                            .predict_rows(&table, &scored)?,
                    )
                };
                let actual = table
                    .numbers(target)
                    .map(|all| Vec::from_iter(scored.iter().map(|&row| all[row])))?;
                let figures =
                    (actual, mean(&train)?, predict(&Method::Linear {})?, predict(&method)?);
                print(format_args!(
                    "On {} held-out rows, after fitting the other {} in the same way:",
                    held.len(),
                    train.len()
                ));
                figures
            }
        };
        let mut predicted = vec![
            ("constant".to_owned(), vec![constant; actual.len()]),
            ("linear".to_owned(), linear),
        ];
        predicted.extend((method != Method::Linear {}).then(|| (self.method.clone(), own)));
        let score = Some(Score { actual, predicted }).filter(|score| !score.actual.is_empty());
        score.iter().for_each(Score::print);
        if let Some([curve_path, predicted_path]) = &plots {
            outputs.write_bytes(curve_path, &curve_png(&curve)?)?;
            match &score {
                Some(score) => outputs.write_bytes(predicted_path, &score.png(model.target())?)?,
                None => outputs.remove(predicted_path),
            }
        }
        outputs.commit()?;
        print(format_args!(
            "Wrote {}: {} neurons, fitted on all {} rows",
            self.output.display(),
            model.regressor().neurons(),
            table.rows()
        ));
        Ok(())
    }

    fn read(&self, reader: AnyTable) -> anyhow::Result<Labelled> {
        let typing = Typing {
            target: Some(self.target.clone()),
            ignore: self.ignore.clone(),
            categorical: self.categorical.iter().chain(&self.group).cloned().collect(),
            numeric: self.numeric.clone(),
            missing: self.missing.clone(),
            real: self.real.iter().map(f64::to_string).collect(),
            conventions: self.reading.conventions(),
        };
        let table = reader.read_all(&self.table, &typing)?;
        Labelled::new(table, &self.target, self.group.as_deref())
            .with_context(|| self.table.display().to_string())
    }

    /// The targets of the test rows that have one, and both models' predictions of them.
    fn predict_test(
        &self,
        [model, linear]: [&Model; 2],
        path: &Path,
        mut reader: AnyTable,
        format: &Format,
    ) -> anyhow::Result<(Vec<f64>, [Vec<f64>; 2])> {
        let (rows, stated) = (reader.next_rows(usize::MAX)?, self.reading.conventions());
        let score = || {
            let mut notices = Notices::default();
            let own = model.predict_table(&rows, &mut stated.clone(), &mut notices)?;
            let linear =
                linear.predict_table(&rows, &mut stated.clone(), &mut Notices::default())?;
            let column = rows.header().find(model.target())?;
            let mut settled = [(format.clone(), format.evidence(rows.column(column).iter()))];
            Format::settle(&mut settled, &stated);
            let (mut actual, mut predicted) = (Vec::new(), [Vec::new(), Vec::new()]);
            for (row, cell) in rows.column(column).iter().enumerate() {
                let value = settled[0].0.parse_unless(cell, model.missing_marks());
                if let Some(value) = value.map_err(|fault| rows.error(row, column, fault))? {
                    actual.push(value);
                    predicted[0].push(own[row]);
                    predicted[1].push(linear[row]);
                }
            }
            ensure!(!actual.is_empty(), "no row has a target");
            warn_of(path, &reader, notices, rows.rows());
            if actual.len() < rows.rows() {
                tracing::warn!(
                    "{}: {} rows have no target",
                    path.display(),
                    rows.rows() - actual.len()
                );
            }
            Ok((actual, predicted))
        };
        score().with_context(|| path.display().to_string())
    }
}

fn describe(model: &Model, source: &Table) {
    let mut uses = std::collections::HashMap::<_, _>::from_iter(model.columns());
    uses.insert(model.target(), "the target".to_owned());
    let rows = source
        .header()
        .names()
        .iter()
        .map(|name| vec![name.clone(), uses.get(name.as_str()).cloned().unwrap_or_default()]);
    print(table(&["column", "use"], rows.collect()));
    source.notes().iter().for_each(|note| print(format_args!("Note: {note}")));
}
