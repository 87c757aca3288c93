//! Fitting on some rows of a table, and predicting others.

use std::time::Instant;

use convex_inc::{Extras, Method, Model, Point, Rows, TrainingData};
use ncnn_kernels::Kernels;
use rand::Rng;

use super::device::{fit_model, suits};
use super::score::rmse;
use super::whole_table::WholeTable;
use crate::tables::Labelled;
use crate::{Cpu, Error};

/// One method on one split of a table.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    /// The table.
    pub labelled: &'a Labelled,
    /// The rows that are fitted.
    pub train: &'a [usize],
    /// The rows that are predicted.
    pub test: &'a [usize],
    /// The method.
    pub method: &'a Method,
}

/// How a [`Trial`] went.
pub struct TrialReport {
    /// The error on the rows that were fitted.
    pub train_rmse: f64,
    /// The error on the others.
    pub test_rmse: f64,
    /// The size of the network.
    pub neurons: usize,
    /// The time of the fit.
    pub seconds: f64,
    /// The errors as it grew.
    pub curve: Vec<Point>,
    /// The model, unless the table was scaled as a whole.
    pub model: Option<Model>,
}

impl Trial<'_> {
    /// The method scales by its training rows, and errors are in the target's units.
    pub fn run<B: Kernels>(
        self,
        rng: &mut impl Rng,
        device: &B::Device,
    ) -> Result<TrialReport, Error> {
        let Labelled { table, target, groups } = self.labelled;
        let data = TrainingData {
            table,
            target: *target,
            rows: self.train,
            groups: groups.as_deref(),
            watched: self.test,
        };
        let start = Instant::now();
        let (model, curve) = fit_model::<B>(data, self.method, rng, device)?;
        let seconds = start.elapsed().as_secs_f64();
        let targets = table.numbers(*target)?;
        let error = |rows: &[usize]| {
            let rows = &table.repeated_by_weight(rows);
            model
                .predict_rows(table, rows)
                .map(|found| rmse(&found, rows.iter().map(|&row| targets[row])))
        };
        Ok(TrialReport {
            train_rmse: error(self.train)?,
            test_rmse: error(self.test)?,
            neurons: model.regressor().neurons(),
            seconds,
            curve,
            model: Some(model),
        })
    }

    /// As in the paper: on the table scaled as a `whole`, and with errors on that scale.
    pub fn run_scaled<B: Kernels>(
        self,
        whole: &WholeTable,
        rng: &mut impl Rng,
        device: &B::Device,
    ) -> Result<TrialReport, Error> {
        let Labelled { table, groups, .. } = self.labelled;
        let train_rows = table.repeated_by_weight(self.train);
        let train = whole.take(&train_rows);
        let test = whole.take(&table.repeated_by_weight(self.test));
        let groups =
            groups.as_ref().map(|all| Vec::from_iter(train_rows.iter().map(|&row| all[row])));
        // The copies of a weighted row are one group.
        let groups = groups.or(table.is_weighted().then_some(train_rows));
        let train_inputs = Rows::new(&train.inputs, whole.columns())?;
        let test_inputs = Rows::new(&test.inputs, whole.columns())?;
        let extras = Extras {
            groups: groups.as_deref(),
            watched: Some((test_inputs, &test.targets)),
            scaled: true,
        };

        let start = Instant::now();
        let fit = match suits::<B>(self.method, self.train.len()) {
            true => self.method.fit::<B, f64>(train_inputs, &train.targets, extras, rng, device),
            false => self.method.fit::<Cpu, f64>(
                train_inputs,
                &train.targets,
                extras,
                rng,
                &Default::default(),
            ),
        }?;
        let seconds = start.elapsed().as_secs_f64();
        Ok(TrialReport {
            train_rmse: rmse(&fit.regressor.predict(train_inputs)?, train.targets),
            test_rmse: rmse(&fit.regressor.predict(test_inputs)?, test.targets),
            neurons: fit.regressor.neurons(),
            seconds,
            curve: fit.curve,
            model: None,
        })
    }
}
