use crate::error::{Error, require, require_count};

/// The most input columns that a network takes.
pub const MAX_COLUMNS: usize = 4096;

/// A number that a table may hold: `f32` or `f64`.
pub trait Value: Copy + Into<f64> + Send + Sync {}

impl Value for f32 {}
impl Value for f64 {}

/// A borrowed table of finite numbers, one row after another.
#[derive(Debug, Clone, Copy)]
pub struct Rows<'a, T> {
    values: &'a [T],
    columns: usize,
}

impl<'a, T: Value> Rows<'a, T> {
    /// Checks that `values` is finite and fills whole rows of 1 to [`MAX_COLUMNS`] columns.
    pub fn new(values: &'a [T], columns: usize) -> Result<Self, Error> {
        let allowed = (1..=MAX_COLUMNS).contains(&columns);
        require(allowed, "columns", "from 1 to 4096", columns as f64)?;
        let whole_rows = values.len().next_multiple_of(columns);
        require_count("values", whole_rows, values.len())?;
        match first_not_finite(values) {
            Some(index) => {
                Err(Error::Input { row: index / columns + 1, column: index % columns + 1 })
            }
            None => Ok(Self { values, columns }),
        }
    }

    /// The number of rows.
    pub fn count(&self) -> usize {
        self.values.len() / self.columns
    }

    /// The number of values in a row.
    pub fn columns(&self) -> usize {
        self.columns
    }

    pub(crate) fn values(&self) -> &'a [T] {
        self.values
    }

    /// Checks that there is something to learn from: rows, each with a finite target.
    #[cfg(feature = "train")]
    pub(crate) fn require_targets(&self, targets: &[f64]) -> Result<(), Error> {
        crate::error::require_some("rows", self.count())?;
        require_count("targets", self.count(), targets.len())?;
        require_finite_targets(targets)
    }
}

pub(crate) fn require_finite_targets(targets: &[f64]) -> Result<(), Error> {
    first_not_finite(targets).map_or(Ok(()), |index| Err(Error::Target { row: index + 1 }))
}

fn first_not_finite<T: Value>(values: &[T]) -> Option<usize> {
    let bad = |&value: &T| !value.into().is_finite();
    // A pass with no early exit vectorises, and nearly every table passes it.
    let any = values.iter().fold(false, |any, value| any | bad(value));
    any.then(|| values.iter().position(bad))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bad_tables_are_refused_with_their_place() {
        let error = Rows::new(&[0.0, 1.0, 2.0, f32::NAN, 4.0, 5.0], 3).unwrap_err();
        assert_eq!(error, Error::Input { row: 2, column: 1 });
        assert!(Rows::new(&[0.0; 5], 3).is_err());
        assert!(Rows::<f64>::new(&[], 0).is_err());
        assert_eq!(Rows::<f64>::new(&[], 3).unwrap().count(), 0);
    }
}
