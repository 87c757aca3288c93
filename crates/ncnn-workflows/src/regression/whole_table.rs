//! The second paper's scaling.

use ncnn_columns::{Numeric, Table};

/// A table as the paper scales it: inputs to [−1, 1] and the target to [0, 1], over all rows.
pub struct WholeTable(Numeric);

/// Some rows of a [`WholeTable`].
pub struct Examples {
    /// Row-major.
    pub inputs: Vec<f64>,
    /// One for each row.
    pub targets: Vec<f64>,
}

impl WholeTable {
    /// Scales every column that is read.
    pub fn new(table: &Table, target: usize) -> Result<Self, ncnn_columns::Error> {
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

    /// The number of inputs in a row.
    pub fn columns(&self) -> usize {
        self.0.columns
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.0.targets.len()
    }

    /// These rows.
    pub fn take(&self, rows: &[usize]) -> Examples {
        let Numeric { columns, inputs, targets } = &self.0;
        Examples {
            inputs: rows
                .iter()
                .flat_map(|row| &inputs[row * columns..][..*columns])
                .copied()
                .collect(),
            targets: rows.iter().map(|&row| targets[row]).collect(),
        }
    }
}
