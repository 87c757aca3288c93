//! Fitting a model to a table.

use ncnn_columns::Table;
use ncnn_kernels::NeuronOps;
use rand::Rng;

use super::encode::Labels;
use super::schema::Schema;
use super::{Model, file};
use crate::error::require_some;
use crate::rows::require_finite_targets;
use crate::{Error, Extras, Method, Point, Rows};

/// What to learn from a table.
#[derive(Clone, Copy, Debug)]
pub struct TrainingData<'a> {
    /// The table.
    pub table: &'a Table,
    /// The column to predict.
    pub target: usize,
    /// The rows to train on, which must each have a target.
    pub rows: &'a [usize],
    /// As in [`Extras`], with a number for each of the table's rows.
    pub groups: Option<&'a [usize]>,
    /// As in [`Extras`]. It may be empty.
    pub watched: &'a [usize],
}

/// Another name for [`TrainingData`], which programs written for release 0.1 use.
pub type Lesson<'a> = TrainingData<'a>;

impl Model {
    /// Decides how each column is used, from the training rows, and fits. The learning curve comes back too.
    pub fn fit<B: NeuronOps>(
        TrainingData { table, target, rows, groups, watched }: TrainingData,
        method: &Method,
        rng: &mut impl Rng,
        device: &B::Device,
    ) -> Result<(Self, Vec<Point>), Error> {
        require_some("rows", rows.len())?;
        let rows = table.repeated_by_weight(rows);
        let groups = match groups {
            Some(groups) => Some(pick(groups, &rows)),
            // The copies of a weighted row are one group, or validation would see its own rows.
            None => table.is_weighted().then(|| rows.clone()),
        };
        let all_targets = table.numbers(target)?;
        let targets = pick(all_targets, &rows);
        let watched_targets = pick(all_targets, watched);
        require_finite_targets(&targets)?;

        let schema = Schema::choose(table, target, &rows, &targets)?;
        let width = schema.width();
        // Too many columns are refused before any memory is spent on them.
        Rows::<f64>::new(&[], width)?;
        let labels = Labels { targets: &targets, groups: groups.as_deref() };
        let inputs = schema.encode_typed(table, &rows, Some(labels))?;
        let watched_inputs = schema.encode_typed(table, watched, None)?;
        let watched = (!watched.is_empty())
            .then_some((Rows::new(&watched_inputs, width)?, &watched_targets[..]));

        let extras = Extras { groups: labels.groups, watched, scaled: false };
        let fit =
            method.fit::<B, f64>(Rows::new(&inputs, width)?, &targets, extras, rng, device)?;
        Ok((Self { version: file::VERSION, schema, regressor: fit.regressor }, fit.curve))
    }

    /// Predicts these `rows` of the table that it was fitted on.
    pub fn predict_rows(&self, table: &Table, rows: &[usize]) -> Result<Vec<f64>, Error> {
        let inputs = self.schema.encode_typed(table, rows, None)?;
        self.regressor.predict(Rows::new(&inputs, self.schema.width())?)
    }
}

fn pick<T: Copy>(values: &[T], rows: &[usize]) -> Vec<T> {
    rows.iter().map(|&row| values[row]).collect()
}
