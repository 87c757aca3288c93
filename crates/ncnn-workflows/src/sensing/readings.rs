//! A file of readings, a batch of rows at a time.

use std::path::Path;

use ncnn_cs::Sensing;
use ncnn_datasets::MatrixReader;

use crate::Error;
use crate::error::{refuse, require};

/// A sample of the rows has from this many to twice as many.
const SAMPLE_ROWS: usize = 32;

pub(super) struct Readings<'a> {
    pub(super) path: &'a Path,
    pub(super) sensing: &'a Sensing,
}

/// What one pass over the whole file has found.
pub(super) struct Survey {
    pub(super) rows: usize,
    /// Rows that are spread evenly over the file, and the largest row.
    pub(super) sample: Vec<f32>,
}

impl Readings<'_> {
    /// Calls `visit` with each batch, and counts the rows.
    pub(super) fn each_batch(
        &self,
        mut visit: impl FnMut(&[f32]) -> Result<(), Error>,
    ) -> Result<usize, Error> {
        let (shown, expected) = (self.path.display(), self.sensing.measurements());
        require!(
            !ncnn_report::is_stream(self.path) || self.path.is_file(),
            "{shown}: readings are read twice, so they must be in a file"
        );
        let mut reader = MatrixReader::open(self.path)?;
        if reader.columns() == 1 && expected > 1 {
            let column = reader.next_rows(expected + 2)?;
            return match &column[..] {
                // pandas writes the name `0` above a series that has none.
                [0.0, readings @ ..] | readings if readings.len() == expected => {
                    visit(readings).map(|()| 1)
                }
                _ => refuse!(
                    "{shown}: it is one column, which is one image, but it does not have the matrix's {expected} measurements\n  help: save one row for each image"
                ),
            };
        }
        let help = if reader.expected_rows() == expected {
            "\n  help: it looks transposed; save one row for each image"
        } else {
            ""
        };
        require!(
            reader.columns() == expected,
            "{shown}: each row has {} values, but the matrix makes {expected} measurements{help}",
            reader.columns()
        );
        let rows = ((1 << 21) / self.sensing.shape().pixels()).clamp(64, 4096).next_multiple_of(64);
        let mut count = 0;
        while let batch @ [_, ..] = &reader.next_rows(rows)?[..] {
            visit(batch)?;
            count += batch.len() / expected;
        }
        require!(count > 0, "{shown}: it has no readings");
        Ok(count)
    }

    /// Reads every row, so that a bad one is found before any work is done.
    pub(super) fn survey(&self) -> Result<Survey, Error> {
        let length = self.sensing.measurements();
        let mut sample = Vec::new();
        let mut stride = 1;
        let mut index = 0_usize;
        let mut largest_row = Vec::new();
        let mut largest_energy = 0.0;
        let rows = self.each_batch(|batch| {
            for row in batch.chunks(length) {
                if index.is_multiple_of(stride) {
                    sample.extend(row);
                }
                if sample.len() == 2 * SAMPLE_ROWS * length {
                    sample = sample.chunks(length).step_by(2).flatten().copied().collect();
                    stride *= 2;
                }
                let energy = ncnn_kernels::linalg::dot(row, row);
                if energy > largest_energy {
                    largest_energy = energy;
                    largest_row = row.to_vec();
                }
                index += 1;
            }
            Ok(())
        })?;
        sample.extend(largest_row.into_iter().filter(|_| stride > 1));
        Ok(Survey { rows, sample })
    }
}
