//! A model's predictions for a whole file, a batch at a time.

use std::path::Path;

use anyhow::{Context, ensure};
use convex_inc::{Evidence, Model, Notices};
use ncnn_columns::RawTable;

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
    pub(super) fn open(&self) -> anyhow::Result<AnyTable> {
        self.reading.open(
            self.path,
            if self.model.format_version() == 1 { Edition::First } else { Edition::Current },
        )
    }

    /// What all of the file's cells show of its numbers and dates.
    fn whole_evidence(&self) -> anyhow::Result<Evidence> {
        let (mut reader, mut evidence) = (self.open()?, Evidence::default());
        let mut batch = reader.next_rows(1)?;
        while batch.rows() > 0 {
            self.model.gather_evidence(&batch, &mut evidence)?;
            batch = reader.next_rows(batch_rows(&batch))?;
        }
        Ok(evidence)
    }

    /// Calls `visit` with each batch of rows and their predictions.
    pub(super) fn each_batch(
        &self,
        mut reader: AnyTable,
        mut visit: impl FnMut(&RawTable, &[f64]) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let (model, shown, stated) = (self.model, self.path.display(), self.reading.conventions());
        let named = || shown.to_string();
        // A pipe cannot be read twice, so it is one batch.
        let mut is_whole = !self.path.is_file();
        let mut batch = reader.next_rows(if is_whole { usize::MAX } else { 4096 })?;
        let (mut evidence, mut notices, mut rows) = (Evidence::default(), Notices::default(), 0);
        model.gather_evidence(&batch, &mut evidence).with_context(named)?;
        ensure!(batch.rows() > 0, "{shown}: the table has no rows of data");
        while batch.rows() > 0 {
            if !is_whole && model.is_undecided(&batch, &evidence)? {
                (evidence, is_whole) = (self.whole_evidence()?, true);
            }
            let predictions = model
                .predict_batch(&batch, &stated, &evidence, &mut notices)
                .with_context(named)?;
            visit(&batch, &predictions)?;
            rows += batch.rows();
            batch = reader.next_rows(batch_rows(&batch))?;
            if !is_whole {
                model.gather_evidence(&batch, &mut evidence)?;
            }
        }
        warn_of(self.path, &reader, notices, rows);
        Ok(())
    }
}

/// Tells the user what was passed over, and of the rows that are unlike the training rows.
pub(super) fn warn_of(path: &Path, reader: &AnyTable, notices: Notices, rows: usize) {
    let (shown, Notices { outside, unseen, missing }) = (path.display(), notices);
    reader.notes().iter().for_each(|note| tracing::warn!("{shown}: {note}"));
    for (count, what) in [
        (outside, "a value outside the training range"),
        (unseen, "an unseen category, taken as an average one"),
        (missing, "a missing value"),
    ] {
        if count > 0 {
            tracing::warn!("{shown}: {count} of {rows} rows have {what}");
        }
    }
}
