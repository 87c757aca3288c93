//! `task = "regression"`: fit on some rows of a table, and predict the others.

mod notes;
mod params;

use std::path::Path;

use convex_inc::Point;
use ncnn_jobs::{Cores, Curve, Description, Environment, Inputs, Outcome, TaskError};
use ncnn_kernels::Kernels;
use ncnn_workflows::regression::{Trial, TrialReport, WholeTable, suits};

use crate::context::Context;
use crate::task::Task;
use params::{Params, Scaling};

pub(crate) struct Regression;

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
        let cores = match (params.timed, params.method.is_parallel() && params.is_own_table()) {
            (true, _) => Cores::OneAlone,
            (false, true) => Cores::All,
            (false, false) => Cores::One,
        };
        Description {
            dataset: source.name(),
            // How a file is read decides the result too.
            version: params.method.version() + u32::from(params.is_own_table()),
            can_be_cut_off: true,
            metrics: ["train_rmse", "test_rmse", "neurons", "fit_seconds"]
                .map(str::to_owned)
                .into(),
            curves: ["train_rmse", "test_rmse"]
                .map(|name| (name.to_owned(), "neurons".to_owned()))
                .into(),
            cores,
            memory: 0,
            uses_backend: params.method.uses_device(),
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
        let labelled = &*params.table(context.env())?;
        let split = params.split(labelled, &mut context.rng("split"))?;
        let trial =
            Trial { labelled, train: &split.train, test: &split.test, method: &params.method };
        if !suits::<B>(trial.method, trial.train.len()) {
            context.stay_on_cpu();
        }
        let rng = &mut context.rng("fit");
        let (report, scaled_on) = match params.scaling {
            Scaling::Training => {
                (trial.run::<B>(rng, device)?, "training rows; errors are in the target's units")
            }
            Scaling::WholeTable => {
                let scale = || Ok(WholeTable::new(&labelled.table, labelled.target)?);
                let whole = context.env().cached(&params.key(), scale)?;
                (
                    trial.run_scaled::<B>(&whole, rng, device)?,
                    "whole-table; errors are on the target's [0, 1] scale",
                )
            }
        };
        let TrialReport { train_rmse, test_rmse, neurons, seconds, curve, model } = report;
        model.iter().try_for_each(|model| context.save("model.bin", &model.to_bytes()))?;

        let mut outcome = Outcome::default()
            .with_metric("train_rmse", train_rmse)
            .with_metric("test_rmse", test_rmse)
            .with_metric("neurons", neurons as f64)
            .with_metric("fit_seconds", seconds)
            .with_note("scaled_on", scaled_on);
        if params.is_own_table() {
            for (name, text) in notes::column_notes(labelled, model.as_ref()) {
                outcome = outcome.with_note(name, text);
            }
        }
        if params.method.has_curve_by_neuron() {
            let along = |error: fn(&Point) -> Option<f64>| {
                Curve::counted(curve.iter().filter_map(error).collect())
            };
            outcome = outcome
                .with_curve("train_rmse", along(|point| Some(point.train_rmse)))
                .with_curve("test_rmse", along(|point| point.held_out_rmse));
        }
        Ok(outcome)
    }
}
