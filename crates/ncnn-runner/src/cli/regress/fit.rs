//! `ncnn regress fit`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use convex_inc::{Lesson, Method, Model, Point};
use ncnn_columns::{Column, Format, Table, Typing};
use ncnn_kernels::Kernels;
use rand::SeedableRng;
use rand_pcg::Pcg64;

use super::ReadingArgs;
use super::holdout::{self, Split};
use super::score::{Score, draw_curve};
use crate::backend::{BackendChoice, Cpu};
use crate::cli::{check_output, shared, table, write_file};
use crate::keys::parse_set;
use crate::progress::print;
use crate::tables::AnyTable;
use crate::tasks::regression::suits;

#[derive(clap::Args)]
pub(crate) struct Fit {
    /// CSV, TSV, whitespace-separated, ARFF or Parquet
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
    #[command(flatten)]
    reading: ReadingArgs,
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
        for output in plots.iter().flatten().chain([&self.output]) {
            check_output(output, &[&self.table, self.test.as_ref().unwrap_or(&self.table)])?;
        }
        if let Some(test) = &self.test {
            AnyTable::open(test, self.reading.header)?;
        }
        let named = || self.table.display().to_string();
        let (table, target, groups) = self.read()?;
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
        write_file(&self.output, |file| Ok(file.write_all(&model.to_bytes())?))?;
        describe(&model, &table);

        let mean = |rows: &[usize]| {
            table
                .numbers(target)
                .map(|all| rows.iter().map(|&row| all[row] / rows.len() as f64).sum::<f64>())
        };
        let (actual, constant, linear, own) = match &self.test {
            Some(test) => {
                let format = match &table.columns()[target] {
                    Column::Numbers { format, .. } => format,
                    _ => unreachable!("the target holds numbers"),
                };
                let (actual, own) = self.predict_test(&model, test, format)?;
                let linear = tracing::subscriber::with_default(
                    tracing::subscriber::NoSubscriber::new(),
                    || self.predict_test(&fit(whole, &Method::Linear {})?.0, test, format),
                )?
                .1;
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
                let predict = |method| {
                    anyhow::Ok(
                        fit(Lesson { rows: &train, ..whole }, method)?
                            .0
                            .predict_rows(&table, &held)?,
                    )
                };
                let actual = table
                    .numbers(target)
                    .map(|all| Vec::from_iter(held.iter().map(|&row| all[row])))?;
                let scored =
                    (actual, mean(&train)?, predict(&Method::Linear {})?, predict(&method)?);
                print(format_args!(
                    "On {} held-out rows, after fitting the other {} in the same way:",
                    held.len(),
                    train.len()
                ));
                scored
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
            draw_curve(&curve, curve_path)?;
            score.iter().try_for_each(|score| score.draw(model.target(), predicted_path))?;
        }
        print(format_args!(
            "Wrote {}: {} neurons, fitted on all {} rows",
            self.output.display(),
            model.regressor().neurons(),
            table.rows()
        ));
        Ok(())
    }

    /// The rows that have a target, the target's column, and each row's group.
    fn read(&self) -> anyhow::Result<(Table, usize, Option<Vec<usize>>)> {
        let typing = Typing {
            ignore: self.ignore.clone(),
            categorical: self.categorical.iter().chain(&self.group).cloned().collect(),
            numeric: self.numeric.iter().chain([&self.target]).cloned().collect(),
            missing: self.missing.clone(),
            conventions: self.reading.conventions(),
        };
        let table = AnyTable::read(&self.table, self.reading.header, &typing)?;
        let select = || {
            let target = table.header().select(&self.target)?;
            let group = self.group.as_ref().map(|name| table.header().select(name)).transpose()?;
            let mut table = table.with_target(target)?;
            let groups = group.map(|column| holdout::groups(&table, column)).transpose()?;
            group.into_iter().for_each(|column| table.ignore(column));
            anyhow::Ok((table, target, groups))
        };
        select().with_context(|| self.table.display().to_string())
    }

    /// The targets and the predictions of the test rows that have a target.
    fn predict_test(
        &self,
        model: &Model,
        path: &Path,
        format: &Format,
    ) -> anyhow::Result<(Vec<f64>, Vec<f64>)> {
        let (mut actual, mut predicted, mut format) = (Vec::new(), Vec::new(), format.clone());
        self.reading.predict(model, path, |batch, predictions| {
            let mut read = || {
                let column = batch.header().find(model.target())?;
                let mut settled = [(format.clone(), format.evidence(batch.column(column).iter()))];
                Format::settle(&mut settled, &self.reading.conventions());
                [(format, _)] = settled;
                for (row, cell) in batch.column(column).iter().enumerate() {
                    if let Some(value) = format
                        .parse(cell.unless(model.missing_marks()))
                        .map_err(|fault| batch.error(row, column, fault))?
                    {
                        actual.push(value);
                        predicted.push(predictions[row]);
                    }
                }
                anyhow::Ok(())
            };
            read().with_context(|| path.display().to_string())
        })?;
        ensure!(!actual.is_empty(), "{}: no row has a target", path.display());
        Ok((actual, predicted))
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
