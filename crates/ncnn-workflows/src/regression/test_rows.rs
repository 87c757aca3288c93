//! A file of rows that a model is scored on.

use std::path::Path;

use convex_inc::{Model, Notices};
use ncnn_columns::{Convention, Format, RawTable};

use super::predictions::warnings_of;
use crate::Error;
use crate::error::{At, require};
use crate::tables::{AnyTable, Reading};

pub(super) struct TestRows<'a> {
    path: &'a Path,
    reader: AnyTable,
    rows: RawTable,
    stated: Vec<Convention>,
    /// Each row's target, if it has one.
    targets: Vec<Option<f64>>,
}

impl<'a> TestRows<'a> {
    /// The `model` names the target, whose training cells had this `format`.
    pub(super) fn read(
        mut reader: AnyTable,
        path: &'a Path,
        reading: &Reading,
        model: &Model,
        format: &Format,
    ) -> Result<Self, Error> {
        let rows = reader.next_rows(usize::MAX)?;
        let stated = reading.conventions();
        let column = rows.header().find(model.target()).in_file(path)?;
        let mut settled = [(format.clone(), format.evidence(rows.column(column).iter()))];
        Format::settle(&mut settled, &stated);
        let [(format, _)] = settled;
        let target = |(row, cell)| {
            format
                .parse_unless(cell, model.missing_marks())
                .map_err(|fault| rows.error(row, column, fault))
        };
        let targets = rows.column(column).iter().enumerate().map(target);
        let targets = targets.collect::<Result<Vec<_>, _>>().in_file(path)?;
        require!(targets.iter().any(Option::is_some), "{}: no row has a target", path.display());
        Ok(Self { path, reader, rows, stated, targets })
    }

    /// The targets of the rows that have one.
    pub(super) fn actual(&self) -> Vec<f64> {
        self.targets.iter().flatten().copied().collect()
    }

    /// The model's predictions of those rows.
    pub(super) fn predict(
        &self,
        model: &Model,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<f64>, Error> {
        let mut notices = Notices::default();
        let all = model
            .predict_table(&self.rows, &mut self.stated.clone(), &mut notices)
            .in_file(self.path)?;
        warnings.extend(warnings_of(self.path, &self.reader, notices, all.len()));
        let without_target = self.targets.iter().filter(|target| target.is_none()).count();
        if without_target > 0 {
            warnings.push(format!("{}: {without_target} rows have no target", self.path.display()));
        }
        let pairs = all.into_iter().zip(&self.targets);
        Ok(pairs.filter_map(|(predicted, target)| target.map(|_| predicted)).collect())
    }
}
