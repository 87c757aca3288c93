//! A table whose columns have types.

use crate::gap_code::GapCode;
use crate::{Error, Format, Header, Typing, quoted, setting};

/// The code of a missing category.
pub const NO_CATEGORY: u32 = u32::MAX;

/// How often the average row is repeated where weights are not small whole numbers.
const REPEATS: f64 = 8.0;

/// What one column holds.
#[derive(Debug, Clone, PartialEq)]
pub enum Column {
    /// Numbers, or dates as days since 1970.
    Numbers {
        /// How they were written.
        format: Format,
        /// One for each row; NaN where it is missing.
        values: Vec<f64>,
    },
    /// Text, or numbers that stand for categories.
    Categories {
        /// Each category's key, in order of declaration or appearance. Once they are sorted,
        /// [`find_category`](crate::find_category) finds a cell among them.
        keys: Vec<String>,
        /// For each row an index into `keys`, or [`NO_CATEGORY`].
        codes: Vec<u32>,
    },
    /// A column that was not read.
    Ignored,
}

/// A table whose columns have types. [`RawTable::into_table`](crate::RawTable::into_table)
/// makes one.
#[derive(Debug, Clone, PartialEq)]
pub struct Table {
    pub(crate) header: Header,
    pub(crate) columns: Vec<Column>,
    /// For each column that is not read, though the user has not asked for that, the reason.
    pub(crate) reasons: Vec<Option<String>>,
    pub(crate) rows: usize,
    /// One for each row, or none.
    pub(crate) weights: Vec<f64>,
    pub(crate) typing: Typing,
    pub(crate) notes: Vec<String>,
}

/// A table as plain numbers.
#[derive(Debug, Clone, PartialEq)]
pub struct Numeric {
    /// The number of inputs in a row.
    pub columns: usize,
    /// The inputs, row after row.
    pub inputs: Vec<f64>,
    /// One target for each row.
    pub targets: Vec<f64>,
}

impl Table {
    /// The column names.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The columns, in the header's order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// What the user said about the columns.
    pub fn typing(&self) -> &Typing {
        &self.typing
    }

    /// Each choice that was made in reading the table and that its owner should hear of.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Puts the notes of the file's reader before the table's own.
    pub fn with_notes(mut self, notes: Vec<String>) -> Self {
        self.notes.splice(..0, notes);
        self
    }

    /// Why a column is [`Column::Ignored`], in words.
    pub fn why_ignored(&self, column: usize) -> &str {
        self.reasons[column].as_deref().unwrap_or("it is ignored")
    }

    /// Whether the file gives its rows different weights.
    pub fn is_weighted(&self) -> bool {
        self.weights.windows(2).any(|pair| pair[0] != pair[1])
    }

    /// These `rows`, each repeated in proportion to its weight. Small whole weights are met exactly,
    /// and others to an eighth of their mean.
    pub fn repeated_by_weight(&self, rows: &[usize]) -> Vec<usize> {
        let weights = || rows.iter().map(|&row| self.weights.get(row).copied().unwrap_or(1.0));
        let mean = weights().sum::<f64>() / rows.len() as f64;
        if !self.is_weighted() || mean == 0.0 {
            return rows.to_vec();
        }
        let are_counts = mean <= REPEATS && weights().all(|weight| weight.fract() == 0.0);
        let scale = if are_counts { 1.0 } else { REPEATS / mean };
        let (mut repeated, mut due) = (Vec::new(), 0.0);
        for (&row, weight) in rows.iter().zip(weights()) {
            due += scale * weight;
            repeated.resize(due.round() as usize, row);
        }
        repeated
    }

    /// Forgets a column.
    pub fn ignore(&mut self, column: usize) {
        self.columns[column] = Column::Ignored;
    }

    /// A column of numbers, with NaN where one is missing.
    pub fn numbers(&self, column: usize) -> Result<&[f64], Error> {
        match &self.columns[column] {
            Column::Numbers { values, .. } => Ok(values),
            _ => Err(self.error(column, "does not hold numbers")),
        }
    }

    fn error(&self, column: usize, cause: &'static str) -> Error {
        Error::Column { column: self.header.names()[column].clone(), cause }
    }

    /// Leaves out the rows that have no number in `target`, and a last row that sums the others.
    /// A target that looks as if it has a code for its gaps, such as -999, is refused.
    pub fn with_target(mut self, target: usize) -> Result<Self, Error> {
        let targets = self.numbers(target)?;
        let mut keep: Vec<bool> = targets.iter().map(|value| !value.is_nan()).collect();
        let missing = keep.iter().filter(|&&kept| !kept).count();
        if missing == self.rows {
            return Err(self.error(target, "has no values"));
        }
        if ends_with_sum(targets) {
            keep[self.rows - 1] = false;
            self.notes.push("the last row is left out: its target is the sum of the others".into());
        }
        self.check_gap_codes(target)?;
        if self.is_weighted() {
            self.notes.push("each row counts as much as the weight that the file gives it".into());
        }
        if missing > 0 {
            let rows = if missing == 1 {
                "row has no target and is"
            } else {
                "rows have no target and are"
            };
            self.notes.push(format!("{missing} {rows} left out"));
        }
        self.rows = keep.iter().filter(|&&kept| kept).count();
        let mut kept = keep.iter();
        self.weights.retain(|_| kept.next() == Some(&true));
        for column in self.columns.iter_mut().filter(|_| self.rows < keep.len()) {
            let mut kept = keep.iter();
            match column {
                Column::Numbers { values, .. } => values.retain(|_| kept.next() == Some(&true)),
                Column::Categories { codes, .. } => codes.retain(|_| kept.next() == Some(&true)),
                Column::Ignored => {}
            }
        }
        Ok(self)
    }

    /// In an input such a code does less harm, so it gets a note.
    fn check_gap_codes(&mut self, target: usize) -> Result<(), Error> {
        let is_real =
            |code: &GapCode| self.typing.real.iter().any(|it| it.parse() == Ok(code.value));
        for (index, column) in self.columns.iter().enumerate() {
            let Column::Numbers { format, values } = column else { continue };
            let found =
                GapCode::find(values).filter(|it| !format.kind.is_temporal() && !is_real(it));
            let Some(GapCode { value, count }) = found else { continue };
            let column = self.header.names()[index].clone();
            if index == target {
                return Err(Error::GapCode { column, value, count, rows: self.rows });
            }
            self.notes.push(format!(
                "column {} is {value} in {count} rows, far from its other values; if that marks a gap, give {}",
                quoted(&column),
                setting!("missing = [{value}]")
            ));
        }
        Ok(())
    }

    /// Every other column as an input, with categories as their codes 0, 1, 2 and so on.
    /// No value may be missing.
    pub fn to_numeric(&self, target: usize) -> Result<Numeric, Error> {
        let complete = |index: usize| {
            let values: Vec<f64> = match &self.columns[index] {
                Column::Categories { codes, .. } => {
                    let number =
                        |&code| if code == NO_CATEGORY { f64::NAN } else { f64::from(code) };
                    codes.iter().map(number).collect()
                }
                _ => self.numbers(index)?.to_vec(),
            };
            match values.iter().any(|value| value.is_nan()) {
                true => Err(self.error(index, "has missing values")),
                false => Ok(values),
            }
        };
        let is_input = |&index: &usize| index != target && self.columns[index] != Column::Ignored;
        let columns: Vec<Vec<f64>> =
            (0..self.columns.len()).filter(is_input).map(complete).collect::<Result<_, _>>()?;
        let inputs = (0..self.rows).flat_map(|row| columns.iter().map(move |column| column[row]));
        self.numbers(target)?;
        Ok(Numeric { columns: columns.len(), inputs: inputs.collect(), targets: complete(target)? })
    }
}

/// Whether the last value is the sum of the others, and too far above them to be so by chance.
fn ends_with_sum(values: &[f64]) -> bool {
    let Some((&last, others)) = values.split_last() else {
        return false;
    };
    let others = others.iter().filter(|value| !value.is_nan());
    let largest = others.clone().fold(0.0, |largest: f64, value| largest.max(value.abs()));
    last.abs() > 3.0 * largest && (others.sum::<f64>() - last).abs() <= 1e-4 * last.abs()
}
