//! Fitting a model of a table, and scoring it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use convex_inc::{AutoConfig, Method, Model, Point, TrainingData};
use ncnn_columns::Column;
use ncnn_jobs::Control;
use ncnn_kernels::Kernels;
use ncnn_report::Outputs;
use rand::SeedableRng;
use rand_pcg::Pcg64;

use super::device::fit_model;
use super::holdout::{self, Split};
use super::score::{Score, ScoredOn, curve_png};
use super::test_rows::TestRows;
use crate::Error;
use crate::backend::{Backend, on_device};
use crate::error::{At, require_going_on};
use crate::names::require_no_format;
use crate::tables::{AnyTable, Columns, Edition, Labelled, Reading};

const YARDSTICK: Method = Method::Linear {};

/// Fits a model on all of a table's rows, and scores it on rows that neither training nor tuning saw.
#[derive(Clone, Debug)]
pub struct Fit {
    /// CSV, TSV, whitespace-separated, ARFF, Parquet or a workbook.
    pub table: PathBuf,
    /// How its columns are used.
    pub columns: Columns,
    /// How it is read, and the test table too.
    pub reading: Reading,
    /// A table to score on, in place of a split.
    pub test: Option<PathBuf>,
    /// The rows that score a model of the others.
    pub split: Split,
    /// The method.
    pub method: Method,
    /// Fixes the split and the fit.
    pub seed: u64,
    /// A folder for `learning-curve.png` and `predicted.png`.
    pub plots: Option<PathBuf>,
    /// The model's file.
    pub output: PathBuf,
}

/// What [`Fit`] has made.
#[derive(Clone, Debug)]
pub struct FitReport {
    /// Each column's name, and how it is used, in words.
    pub columns: Vec<(String, String)>,
    /// What was assumed or passed over in reading the table.
    pub notes: Vec<String>,
    /// The score, unless no rows were held out.
    pub score: Option<Score>,
    /// The size of the model.
    pub neurons: usize,
    /// The rows that it was fitted on.
    pub rows: usize,
    /// What the user should know of the test table.
    pub warnings: Vec<String>,
}

/// One run of a [`Fit`].
struct Fitting<'a, B: Kernels> {
    request: &'a Fit,
    labelled: &'a Labelled,
    control: &'a Control,
    device: &'a B::Device,
}

impl Fit {
    /// With the method `auto`, scored on a random fifth of the rows.
    pub fn new(
        table: impl Into<PathBuf>,
        target: impl Into<String>,
        output: impl Into<PathBuf>,
    ) -> Self {
        Self {
            table: table.into(),
            columns: Columns { target: Some(target.into()), ..Columns::default() },
            reading: Reading::default(),
            test: None,
            split: Split::default(),
            method: Method::Auto(AutoConfig::default()),
            seed: 0,
            plots: None,
            output: output.into(),
        }
    }

    /// Fits, and writes the model. A cancellation takes effect between two fits.
    pub fn run(&self, backend: Backend, control: &Control) -> Result<FitReport, Error> {
        backend.probe()?;
        on_device!(backend, Self::run_on, self, control)
    }

    fn run_on<B: Kernels>(
        &self,
        control: &Control,
        device: &B::Device,
    ) -> Result<FitReport, Error> {
        self.method.check()?;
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
        let labelled = &Labelled::read(reader, &self.table, &self.columns, &self.reading)?;

        let fitting = Fitting::<B> { request: self, labelled, control, device };
        let all = Vec::from_iter(0..labelled.table.rows());
        let (model, curve) = fitting.fit(&self.method, &all)?;
        outputs.write_bytes(&self.output, &model.to_bytes())?;
        let mut report = FitReport::new(&model, labelled);
        report.score = match self.test.as_ref().zip(test) {
            Some((path, reader)) => {
                Some(fitting.score_on_file(&model, &all, path, reader, &mut report.warnings)?)
            }
            None if self.split == Split::None || all.len() == 1 => None,
            None => Some(fitting.score_on_held_out()?),
        };
        if let Some([curve_path, predicted_path]) = &plots {
            outputs.write_bytes(curve_path, &curve_png(&curve)?)?;
            match &report.score {
                Some(score) => outputs.write_bytes(predicted_path, &score.png(model.target())?)?,
                None => outputs.remove(predicted_path),
            }
        }
        outputs.commit()?;
        Ok(report)
    }
}

impl<B: Kernels> Fitting<'_, B> {
    fn fit(&self, method: &Method, rows: &[usize]) -> Result<(Model, Vec<Point>), Error> {
        require_going_on(self.control)?;
        let Labelled { table, target, groups } = self.labelled;
        let data =
            TrainingData { table, target: *target, rows, groups: groups.as_deref(), watched: &[] };
        let rng = &mut Pcg64::seed_from_u64(self.request.seed);
        fit_model::<B>(data, method, rng, self.device).in_file(&self.request.table)
    }

    /// The targets of these rows, each as often as its weight says.
    fn targets(&self, rows: &[usize]) -> Result<Vec<f64>, Error> {
        let Labelled { table, target, .. } = self.labelled;
        let all = table.numbers(*target)?;
        Ok(table.repeated_by_weight(rows).iter().map(|&row| all[row]).collect())
    }

    /// `predict` gives a method's predictions of the `actual` values, after fitting the `fitted` rows.
    fn score(
        &self,
        on: ScoredOn,
        actual: Vec<f64>,
        fitted: &[usize],
        mut predict: impl FnMut(&Method) -> Result<Vec<f64>, Error>,
    ) -> Result<Score, Error> {
        let targets = self.targets(fitted)?;
        let mean = targets.iter().map(|target| target / targets.len() as f64).sum();
        let mut predicted = vec![("constant", vec![mean; actual.len()])];
        let own = Some(&self.request.method).filter(|&method| *method != YARDSTICK);
        for method in [&YARDSTICK].into_iter().chain(own) {
            predicted.push((method.name(), predict(method)?));
        }
        Ok(Score { on, actual, predicted })
    }

    fn score_on_held_out(&self) -> Result<Score, Error> {
        let Labelled { table, groups, .. } = self.labelled;
        let rng = &mut Pcg64::seed_from_u64(!self.request.seed);
        let (train, held) =
            holdout::divide(self.request.split, table.rows(), groups.as_deref(), rng)?;
        let on = ScoredOn::HeldOut { held: held.len(), fitted: train.len() };
        self.score(on, self.targets(&held)?, &train, |method| {
            let (model, _) = self.fit(method, &train)?;
            Ok(model.predict_rows(table, &table.repeated_by_weight(&held))?)
        })
    }

    /// `model` has been fitted on `all` rows.
    fn score_on_file(
        &self,
        model: &Model,
        all: &[usize],
        path: &Path,
        reader: AnyTable,
        warnings: &mut Vec<String>,
    ) -> Result<Score, Error> {
        let Column::Numbers { format, .. } = &self.labelled.table.columns()[self.labelled.target]
        else {
            unreachable!("the target holds numbers")
        };
        let test = TestRows::read(reader, path, &self.request.reading, model, format)?;
        self.score(ScoredOn::File(path.to_owned()), test.actual(), all, |method| {
            if *method == self.request.method {
                return test.predict(model, warnings);
            }
            test.predict(&self.fit(method, all)?.0, &mut Vec::new())
        })
    }
}

impl FitReport {
    fn new(model: &Model, Labelled { table, .. }: &Labelled) -> Self {
        let mut uses = HashMap::<_, _>::from_iter(model.columns());
        uses.insert(model.target(), "the target".to_owned());
        let with_use =
            |name: &String| (name.clone(), uses.get(name.as_str()).cloned().unwrap_or_default());
        Self {
            columns: table.header().names().iter().map(with_use).collect(),
            notes: table.notes().to_vec(),
            score: None,
            neurons: model.regressor().neurons(),
            rows: table.rows(),
            warnings: Vec::new(),
        }
    }
}
