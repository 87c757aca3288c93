//! `task = "regression"`: fit on some rows of a table, and predict the others.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use convex_inc::{Extras, Lesson, Method, Model, Point, Rows};
use ncnn_columns::{Numeric, Table, Typing};
use ncnn_datasets::TableSource;
use ncnn_kernels::Kernels;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::tables::AnyTable;
use crate::{Context, Cores, Curve, Description, Environment, Inputs, Outcome, Task, TaskError};

pub(crate) struct Regression;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Scaling {
    /// Each method scales by its training rows, and errors are in the target's units.
    #[default]
    Training,
    /// The paper's: by the range of all rows, test rows included, and errors are on the [0, 1] scale.
    WholeTable,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Params {
    dataset: String,
    target: Option<String>,
    ignore: Option<Vec<String>>,
    categorical: Option<Vec<String>>,
    train: Option<usize>,
    test: Option<usize>,
    #[serde(default)]
    scaling: Scaling,
    #[serde(default)]
    timed: bool,
    method: Method,
}

/// A table whose rows all have a target.
struct Loaded {
    table: Table,
    target: usize,
}

/// A table as the paper scales it: inputs to [−1, 1] and the target to [0, 1], over all rows.
pub(crate) struct WholeTable(pub(crate) Numeric);

impl WholeTable {
    pub(crate) fn new(table: &Table, target: usize) -> Result<Self, ncnn_columns::Error> {
        let mut numeric = table.to_numeric(target)?;
        let to_unit = |mut values: Vec<&mut f64>, low_end: f64| {
            let (low, high) = values.iter().fold((f64::MAX, f64::MIN), |(low, high), value| {
                (low.min(**value), high.max(**value))
            });
            let gain = if high > low { (1.0 - low_end) / (high - low) } else { 0.0 };
            values.iter_mut().for_each(|value| **value = low_end + (**value - low) * gain);
        };
        for column in 0..numeric.columns {
            to_unit(
                numeric.inputs.iter_mut().skip(column).step_by(numeric.columns).collect(),
                -1.0,
            );
        }
        to_unit(numeric.targets.iter_mut().collect(), 0.0);
        Ok(Self(numeric))
    }

    /// The inputs and targets of these rows.
    pub(crate) fn take(&self, rows: &[usize]) -> (Vec<f64>, Vec<f64>) {
        let Numeric { columns, inputs, targets } = &self.0;
        (
            rows.iter().flat_map(|row| &inputs[row * columns..][..*columns]).copied().collect(),
            rows.iter().map(|&row| targets[row]).collect(),
        )
    }
}

pub(crate) fn rmse(predictions: &[f64], targets: impl IntoIterator<Item = f64>) -> f64 {
    let squares =
        predictions.iter().zip(targets).map(|(prediction, target)| (prediction - target).powi(2));
    (squares.sum::<f64>() / predictions.len() as f64).sqrt()
}

impl Params {
    fn source(&self, base: &Path) -> TableSource {
        TableSource::parse(&self.dataset, base)
    }

    fn key(&self) -> String {
        format!("{:?}", (&self.dataset, &self.target, &self.ignore, &self.categorical))
    }

    fn table(&self, env: &Environment) -> Result<Arc<Loaded>, TaskError> {
        env.cached(&self.key(), || {
            let [ignore, categorical] =
                [&self.ignore, &self.categorical].map(|names| names.clone().unwrap_or_default());
            let typing = Typing {
                ignore,
                categorical,
                numeric: self.target.iter().cloned().collect(),
                ..Typing::default()
            };
            let table = match self.source(&env.path("dataset", "")) {
                TableSource::Path(path) => AnyTable::read(&path, None, &typing)
                    .map_err(|error| TaskError::failed(format!("{error:#}")))?,
                known => known.load(env.data(), &typing)?,
            };
            let target = table.header().select(self.target.as_deref().unwrap_or("last"))?;
            let table = table.with_target(target)?;
            table.notes().iter().for_each(|note| tracing::warn!("{}: {note}", self.dataset));
            Ok(Loaded { table, target })
        })
    }

    /// How many of `count` rows are for testing and for training.
    fn split(&self, count: usize) -> Result<(usize, usize), TaskError> {
        let usual = self.source(Path::new("")).paper_train_rows().unwrap_or(count * 4 / 5);
        let test = self.test.unwrap_or(count.saturating_sub(usual.max(self.train.unwrap_or(0))));
        let train = self.train.unwrap_or(count.saturating_sub(test));
        if train == 0 || test == 0 || train.saturating_add(test) > count {
            let key = if self.train.is_some() { "train" } else { "test" };
            return Err(TaskError::invalid(
                key,
                format!(
                    "{} has {count} rows, which cannot give {train} to `train` and {test} to `test`",
                    self.dataset
                ),
            ));
        }
        Ok((test, train))
    }
}

impl Task for Regression {
    type Params = Params;

    fn name(&self) -> &str {
        "regression"
    }

    fn resolve(&self, params: &mut Params) -> Result<(), TaskError> {
        if matches!(params.source(Path::new("")), TableSource::Path(_)) && params.target.is_none() {
            let message = format!(
                "`{}` is not a known set, and a table of your own needs `target`",
                params.dataset
            );
            return Err(TaskError::invalid("dataset", message)
                .with_help("`ncnn data list` shows the known sets"));
        }
        params.method.check().map_err(|error| match error {
            convex_inc::Error::Parameter { name, .. } => {
                TaskError::invalid(format!("method.{name}"), error)
            }
            _ => error.into(),
        })
    }

    fn describe(&self, params: &Params) -> Description {
        let source = params.source(Path::new(""));
        let cores = match (&source, &params.method) {
            _ if params.timed => Cores::OneAlone,
            (TableSource::Path(_), Method::Auto(_)) => Cores::All,
            _ => Cores::One,
        };
        Description {
            dataset: source.name(),
            version: 1,
            metrics: ["train_rmse", "test_rmse", "neurons", "fit_seconds"]
                .map(str::to_owned)
                .into(),
            curves: ["train_rmse", "test_rmse"]
                .map(|name| (name.to_owned(), "neurons".to_owned()))
                .into(),
            cores,
            memory: 0,
            uses_backend: matches!(params.method, Method::Convex(_)),
        }
    }

    fn inputs(&self, params: &Params, env: &Environment) -> Result<Inputs, TaskError> {
        let checksum = env.cached(&params.dataset, || {
            Ok(params.source(&env.path("dataset", "")).checksum(env.data())?)
        })?;
        params.split(params.table(env)?.table.rows())?;
        Ok(Inputs::from([(params.source(Path::new("")).name(), checksum.to_string())]))
    }

    fn run<B: Kernels>(
        &self,
        params: &Params,
        context: &Context<'_>,
        device: &B::Device,
    ) -> Result<Outcome, TaskError> {
        let (_, rows) = params.split(params.table(context.env())?.table.rows())?;
        if suits::<B>(&params.method, rows) {
            return run::<B>(params, context, device);
        }
        context.stay_on_cpu();
        run::<crate::backend::Cpu>(params, context, &Default::default())
    }
}

/// Whether a fit should run on `B`, and not on the default CPU backend. Each neuron costs a GPU a
/// round trip, which only many rows repay, and `auto` spends its time on small batches.
pub(crate) fn suits<B: Kernels>(method: &Method, rows: usize) -> bool {
    matches!(method, Method::Convex(_)) && (B::ON_HOST || rows >= 200_000)
}

fn run<B: Kernels>(
    params: &Params,
    context: &Context<'_>,
    device: &B::Device,
) -> Result<Outcome, TaskError> {
    let loaded = params.table(context.env())?;
    let (table, target, rng) = (&loaded.table, loaded.target, &mut context.rng("fit"));
    let (test, train) = params.split(table.rows())?;
    let mut order = Vec::from_iter(0..table.rows());
    order.shuffle(&mut context.rng("split"));
    let (test, train) = (&order[..test], &order[test..][..train]);

    let (errors, neurons, seconds, curve, scaling) = if params.scaling == Scaling::WholeTable {
        let whole = context.env().cached(&params.key(), || Ok(WholeTable::new(table, target)?))?;
        let ((x, y), (x_test, y_test)) = (whole.take(train), whole.take(test));
        let (x, x_test) = (Rows::new(&x, whole.0.columns)?, Rows::new(&x_test, whole.0.columns)?);
        let (extras, start) = (
            Extras { groups: None, watched: Some((x_test, &y_test)), scaled: true },
            Instant::now(),
        );
        let fit = params.method.fit::<B, f64>(x, &y, extras, rng, device)?;
        let seconds = start.elapsed().as_secs_f64();
        let errors =
            [rmse(&fit.regressor.predict(x)?, y), rmse(&fit.regressor.predict(x_test)?, y_test)];
        (
            errors,
            fit.regressor.neurons(),
            seconds,
            fit.curve,
            "whole-table; errors are on the target's [0, 1] scale",
        )
    } else {
        let (lesson, start) =
            (Lesson { table, target, rows: train, groups: None, watched: test }, Instant::now());
        let (model, curve) = Model::fit::<B>(lesson, &params.method, rng, device)?;
        let (seconds, targets) = (start.elapsed().as_secs_f64(), table.numbers(target)?);
        context.save("model.bin", &model.to_bytes())?;
        let error = |rows: &[usize]| {
            model
                .predict_rows(table, rows)
                .map(|found| rmse(&found, rows.iter().map(|&row| targets[row])))
        };
        (
            [error(train)?, error(test)?],
            model.regressor().neurons(),
            seconds,
            curve,
            "training rows; errors are in the target's units",
        )
    };
    let outcome = Outcome::default()
        .with_metric("train_rmse", errors[0])
        .with_metric("test_rmse", errors[1])
        .with_metric("neurons", neurons as f64)
        .with_metric("fit_seconds", seconds)
        .with_note("scaled_on", scaling);
    let along =
        |of: fn(&Point) -> Option<f64>| Curve::counted(curve.iter().filter_map(of).collect());
    Ok(match params.method {
        Method::Convex(_) => outcome
            .with_curve("train_rmse", along(|point| Some(point.train_rmse)))
            .with_curve("test_rmse", along(|point| point.held_out_rmse)),
        _ => outcome,
    })
}
