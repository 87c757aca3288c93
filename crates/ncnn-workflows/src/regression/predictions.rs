//! A model's predictions for a whole file, a batch at a time.

use std::path::Path;

use convex_inc::{Evidence, Model, Notices};
use ncnn_columns::RawTable;

use crate::Error;
use crate::error::{At, require};
use crate::tables::{AnyTable, Edition, Reading};

/// The cells in a batch.
const BATCH_CELLS: usize = 1 << 20;

pub(super) struct Predictions<'a> {
    pub(super) model: &'a Model,
    pub(super) path: &'a Path,
    pub(super) reading: &'a Reading,
}

fn batch_rows(before: &RawTable) -> usize {
    BATCH_CELLS / before.header().names().len() + 1
}

impl Predictions<'_> {
    pub(super) fn open(&self) -> Result<AnyTable, Error> {
        self.reading.open(
            self.path,
            if self.model.format_version() == 1 { Edition::First } else { Edition::Current },
        )
    }

    /// What all of the file's cells show of its numbers and dates.
    fn whole_evidence(&self) -> Result<Evidence, Error> {
        let (mut reader, mut evidence) = (self.open()?, Evidence::default());
        let mut batch = reader.next_rows(1)?;
        while batch.rows() > 0 {
            self.model.gather_evidence(&batch, &mut evidence)?;
            batch = reader.next_rows(batch_rows(&batch))?;
        }
        Ok(evidence)
    }

    /// Calls `visit` with each batch of rows and their predictions, and gives the warnings.
    pub(super) fn each_batch(
        &self,
        mut reader: AnyTable,
        mut visit: impl FnMut(&RawTable, &[f64]) -> Result<(), Error>,
    ) -> Result<Vec<String>, Error> {
        let Self { model, path, .. } = *self;
        let stated = self.reading.conventions();
        // A pipe cannot be read twice, so it is one batch.
        let mut is_whole = !self.path.is_file();
        let mut batch = reader.next_rows(if is_whole { usize::MAX } else { 4096 })?;
        let mut evidence = Evidence::default();
        let mut notices = Notices::default();
        let mut rows = 0;
        model.gather_evidence(&batch, &mut evidence).in_file(path)?;
        require!(batch.rows() > 0, "{}: the table has no rows of data", path.display());
        while batch.rows() > 0 {
            if !is_whole && model.is_undecided(&batch, &evidence)? {
                (evidence, is_whole) = (self.whole_evidence()?, true);
            }
            let predictions =
                model.predict_batch(&batch, &stated, &evidence, &mut notices).in_file(path)?;
            visit(&batch, &predictions)?;
            rows += batch.rows();
            batch = reader.next_rows(batch_rows(&batch))?;
            if !is_whole {
                model.gather_evidence(&batch, &mut evidence)?;
            }
        }
        Ok(warnings_of(path, &reader, notices, rows))
    }
}

/// What was passed over, and how many rows are unlike the training rows.
pub(super) fn warnings_of(
    path: &Path,
    reader: &AnyTable,
    notices: Notices,
    rows: usize,
) -> Vec<String> {
    let counts = [
        (notices.outside, "a value outside the training range"),
        (notices.unseen, "an unseen category, taken as an average one"),
        (notices.missing, "a missing value"),
    ];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    let counts = counts.map(|(count, what)| format!("{count} of {rows} rows have {what}"));
    reader
        .notes()
        .into_iter()
        .chain(counts)
        .map(|text| format!("{}: {text}", path.display()))
        .collect()
}
