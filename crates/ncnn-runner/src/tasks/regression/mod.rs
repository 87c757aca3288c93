//! `task = "regression"`: fit on some rows of a table, and predict the others.

mod params;

use std::collections::HashSet;
use std::path::Path;
use std::time::Instant;

use convex_inc::{Extras, Lesson, Method, Model, Point, Rows};
use ncnn_columns::{Column, Kind, Numeric, Table};
use ncnn_kernels::Kernels;

use crate::{Context, Cores, Curve, Description, Environment, Inputs, Outcome, Task, TaskError};
use params::{Params, Scaling};

pub(crate) struct Regression;

/// The most columns that a job's note names.
const NAMED_COLUMNS: usize = 40;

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

impl Task for Regression {
    type Params = Params;

    fn name(&self) -> &str {
        "regression"
    }

    fn resolve(&self, params: &mut Params) -> Result<(), TaskError> {
        if params.is_own_table() && params.target.is_none() {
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
        let cores = match params.method {
            _ if params.timed => Cores::OneAlone,
            Method::Auto(_) if params.is_own_table() => Cores::All,
            _ => Cores::One,
        };
        Description {
            dataset: source.name(),
            // How a file is read decides the result too.
            version: if params.is_own_table() { 2 } else { 1 },
            can_be_cut_off: true,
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
        params.sizes(params.table(env)?.table.rows())?;
        Ok(Inputs::from([(params.source(Path::new("")).name(), checksum.to_string())]))
    }

    fn run<B: Kernels>(
        &self,
        params: &Params,
        context: &Context<'_>,
        device: &B::Device,
    ) -> Result<Outcome, TaskError> {
        let (_, rows) = params.sizes(params.table(context.env())?.table.rows())?;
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
    let [test, train] = &params.split(&loaded, &mut context.rng("split"))?;
    let (groups, mut inputs) = (loaded.groups.as_deref(), None);

    let (errors, neurons, seconds, curve, scaling) = if params.scaling == Scaling::WholeTable {
        let whole = context.env().cached(&params.key(), || Ok(WholeTable::new(table, target)?))?;
        let [test, train] = [test, train].map(|rows| table.repeated_by_weight(rows));
        let ((x, y), (x_test, y_test)) = (whole.take(&train), whole.take(&test));
        let groups = groups.map(|all| Vec::from_iter(train.iter().map(|&row| all[row])));
        let groups = groups.or_else(|| table.is_weighted().then(|| train.clone()));
        let (x, x_test) = (Rows::new(&x, whole.0.columns)?, Rows::new(&x_test, whole.0.columns)?);
        let (extras, start) = (
            Extras { groups: groups.as_deref(), watched: Some((x_test, &y_test)), scaled: true },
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
            (Lesson { table, target, rows: train, groups, watched: test }, Instant::now());
        let (model, curve) = Model::fit::<B>(lesson, &params.method, rng, device)?;
        let (seconds, targets) = (start.elapsed().as_secs_f64(), table.numbers(target)?);
        context.save("model.bin", &model.to_bytes())?;
        inputs = Some(Vec::from_iter(model.inputs().map(str::to_owned)));
        let error = |rows: &[usize]| {
            let rows = &table.repeated_by_weight(rows);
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
    let mut outcome = Outcome::default()
        .with_metric("train_rmse", errors[0])
        .with_metric("test_rmse", errors[1])
        .with_metric("neurons", neurons as f64)
        .with_metric("fit_seconds", seconds)
        .with_note("scaled_on", scaling);
    if params.is_own_table() {
        outcome.notes.extend(column_notes(table, target, inputs.as_deref()));
    }
    let along =
        |of: fn(&Point) -> Option<f64>| Curve::counted(curve.iter().filter_map(of).collect());
    Ok(match params.method {
        Method::Convex(_) => outcome
            .with_curve("train_rmse", along(|point| Some(point.train_rmse)))
            .with_curve("test_rmse", along(|point| point.held_out_rmse)),
        _ => outcome,
    })
}

/// Which columns were inputs, and as what, and which were not. With no list of `inputs`, all that
/// were read were.
fn column_notes(table: &Table, target: usize, inputs: Option<&[String]>) -> Vec<(String, String)> {
    let (mut used, mut unused) = (Vec::new(), Vec::new());
    let inputs = inputs.map(HashSet::<_>::from_iter);
    let columns = table.header().names().iter().zip(table.columns()).enumerate();
    for (_, (name, column)) in columns.filter(|(index, _)| *index != target) {
        let kind = match column {
            Column::Numbers { format, .. } if format.kind.is_date() => "date",
            Column::Numbers { format, .. } if matches!(format.kind, Kind::Time { .. }) => "time",
            Column::Numbers { .. } => "number",
            Column::Categories { .. } => "categories",
            Column::Ignored => "",
        };
        match !kind.is_empty() && inputs.as_ref().is_none_or(|inputs| inputs.contains(name)) {
            true => used.push(format!("{name} ({kind})")),
            false => unused.push(name.clone()),
        }
    }
    let list = |mut names: Vec<String>| {
        let more = names.len().saturating_sub(NAMED_COLUMNS);
        names.truncate(NAMED_COLUMNS);
        names.extend((more > 0).then(|| format!("and {more} more")));
        names.join(", ")
    };
    let notes =
        [("inputs", list(used)), ("not_used", list(unused)), ("reading", table.notes().join("; "))];
    notes
        .into_iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(name, text)| (name.to_owned(), text))
        .collect()
}
