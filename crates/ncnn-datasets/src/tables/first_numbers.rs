//! Judging whether the numbers in a table's first row name its columns.

use super::Record;
use super::measured::{Measured, number};

/// How many of the rows below it the first row is compared with.
const COMPARED_ROWS: usize = 50;

/// What the numbers in a table's first row are.
pub(super) enum FirstNumbers {
    /// Years, wavelengths, or pandas' 0, 1, 2.
    Names,
    Values,
    /// They are unlike the values below, but in no order.
    Apart,
    /// They could as well be either.
    Doubtful,
}

impl FirstNumbers {
    pub(super) fn judge(first: &Record, below: &[Record], measured: &Measured) -> Self {
        let row = FirstRow::new(first, below, measured);
        if row.numbers.is_empty() || row.below.is_empty() {
            return Self::Values;
        }
        let is_ordered = row.is_ordered();
        let is_ladder = row.is_ladder();
        let lies_apart = row.lies_apart();
        let is_over_fractions = row.is_whole_over_fractions();
        match row.numbers.len() {
            _ if is_ordered && row.has_the_only_years() => Self::Names,
            3.. if is_ladder && (lies_apart || is_over_fractions) => Self::Names,
            4.. if is_ladder && row.starts_a_count() => Self::Names,
            5.. if is_ordered && lies_apart && row.has_rare_order() => Self::Names,
            2 if row.starts_a_count() && row.numbers[0] == 0.0 && is_over_fractions => {
                Self::Doubtful
            }
            _ if lies_apart => Self::Apart,
            _ => Self::Values,
        }
    }
}

/// The numbers that the first row has in measured columns, and the rows to compare them with.
struct FirstRow<'a> {
    /// The column of each number.
    columns: Vec<usize>,
    numbers: Vec<f64>,
    /// From each number to the next.
    steps: Vec<f64>,
    below: &'a [Record],
}

impl<'a> FirstRow<'a> {
    fn new(first: &Record, below: &'a [Record], measured: &Measured) -> Self {
        let has_number = |&column: &usize| number(first.get(column)).is_some();
        let columns: Vec<usize> = measured.columns().filter(has_number).collect();
        let numbers = numbers_in(first, &columns);
        let steps = steps_between(&numbers);
        Self { columns, numbers, steps, below: &below[..below.len().min(COMPARED_ROWS)] }
    }

    fn values_below(&self, column: usize) -> impl Iterator<Item = f64> {
        self.below.iter().filter_map(move |row| number(row.get(column)))
    }

    /// Whether the numbers only rise, or only fall.
    fn is_ordered(&self) -> bool {
        self.steps.iter().all(|&step| step > 0.0) || self.steps.iter().all(|&step| step < 0.0)
    }

    /// Whether the numbers are evenly spaced, and those of few other rows are.
    fn is_ladder(&self) -> bool {
        are_even(&self.steps) && self.is_rare_below(are_even)
    }

    /// Whether few other rows run the way of the first step throughout. It needs two numbers.
    fn has_rare_order(&self) -> bool {
        self.is_rare_below(|steps| steps.iter().all(|step| step * self.steps[0] > 0.0))
    }

    /// Whether under a quarter of the rows below have such steps. In a table whose rows are like
    /// that, the first row is just another.
    fn is_rare_below(&self, are_alike: impl Fn(&[f64]) -> bool) -> bool {
        let is_alike = |row: &&Record| are_alike(&steps_between(&numbers_in(row, &self.columns)));
        4 * self.below.iter().filter(is_alike).count() < self.below.len()
    }

    /// Whether the first number is from 0 to 1, and the second is 1 more. It needs two numbers.
    fn starts_a_count(&self) -> bool {
        (0.0..=1.0).contains(&self.numbers[0]) && self.steps[0] == 1.0
    }

    /// Whether each number is a year, and most values in each of their columns are not.
    fn has_the_only_years(&self) -> bool {
        let has_few_years = |&column: &usize| {
            2 * self.values_below(column).filter(|&value| is_year(value)).count() < self.below.len()
        };
        self.numbers.iter().copied().all(is_year) && self.columns.iter().all(has_few_years)
    }

    /// Whether the numbers are whole, and each of their columns has a fraction.
    fn is_whole_over_fractions(&self) -> bool {
        let has_fraction = |&column: &usize| !self.values_below(column).all(is_whole);
        self.numbers.iter().copied().all(is_whole) && self.columns.iter().all(has_fraction)
    }

    /// Whether each number is outside the range of its column.
    fn lies_apart(&self) -> bool {
        self.columns.iter().zip(&self.numbers).all(|(&column, &first)| {
            self.values_below(column).all(|value| value < first)
                || self.values_below(column).all(|value| value > first)
        })
    }
}

fn numbers_in(row: &Record, columns: &[usize]) -> Vec<f64> {
    columns.iter().filter_map(|&column| number(row.get(column))).collect()
}

fn steps_between(numbers: &[f64]) -> Vec<f64> {
    numbers.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

fn are_even(steps: &[f64]) -> bool {
    steps.iter().all(|step| (step - steps[0]).abs() < 1e-6 * step.abs())
}

fn is_whole(value: f64) -> bool {
    value.fract() == 0.0
}

fn is_year(value: f64) -> bool {
    is_whole(value) && (1800.0..2200.0).contains(&value)
}
