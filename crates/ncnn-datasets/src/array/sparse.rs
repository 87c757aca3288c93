//! Sparse matrices in compressed rows.

use super::number::{Value, zeros};
use crate::file::first_not_finite;

/// The most rows or columns, which is the most pixels of an image.
const MAX_SIDE: usize = 1 << 28;
/// Each row takes memory even if the file has nothing for it. Past this many rows, there must be
/// an entry for every `MAX_ROWS_PER_ENTRY` of them.
const FREE_ROWS: usize = 1 << 20;
const MAX_ROWS_PER_ENTRY: usize = 16;

pub(super) const COMPLEX_REFUSAL: &str = "the sparse matrix is complex, which is not read\n  help: \
    put the rows of its real part above those of its imaginary part";

/// A sparse matrix in compressed rows (CSR).
///
/// As [`read`](Self::read) gives it, its values are finite, and each row's columns are in range,
/// ascending and distinct. Entries that a file repeats are summed.
#[derive(Debug, Clone, PartialEq)]
pub struct SparseRows {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// Row `i` has the entries `offsets[i]..offsets[i + 1]`.
    pub offsets: Vec<usize>,
    /// The column of each entry, from 0.
    pub indices: Vec<u32>,
    /// The value of each entry.
    pub values: Vec<f32>,
}

/// The axis along which a file groups its entries.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Major {
    Rows,
    Columns,
}

/// The rows and columns of a sparse array of this shape, if it is a matrix within the limits.
pub(super) fn checked_sides(shape: &[usize]) -> Result<[usize; 2], String> {
    match *shape {
        [rows, columns] if rows.max(columns) <= MAX_SIDE => Ok([rows, columns]),
        _ => Err(format!(
            "the sparse array's shape is {shape:?}, but it must have two axes of at most {MAX_SIDE}"
        )),
    }
}

fn damaged(cause: impl std::fmt::Display) -> String {
    format!("the sparse matrix is damaged: {cause}")
}

fn require_below(indices: &[u32], count: usize, axis: &str) -> Result<(), String> {
    if (indices.iter().copied().fold(0, u32::max) as usize) < count {
        return Ok(());
    }
    let entry = indices.iter().take_while(|&&index| (index as usize) < count).count() + 1;
    Err(damaged(format_args!("entry {entry} lies outside its {count} {axis}")))
}

impl SparseRows {
    /// A matrix from compressed rows or columns. Entries after the last offset are spare room.
    pub(super) fn of_compressed(
        [rows, columns]: [usize; 2],
        major: Major,
        offsets: &[u32],
        mut indices: Vec<u32>,
        mut values: Vec<f32>,
    ) -> Result<Self, String> {
        let (groups, length, axis) = match major {
            Major::Rows => (rows, columns, "columns"),
            Major::Columns => (columns, rows, "rows"),
        };
        if offsets.len() != groups + 1 {
            return Err(damaged(format_args!(
                "it has {} offsets, not {}",
                offsets.len(),
                groups + 1
            )));
        }
        let entries = offsets[groups] as usize;
        let present = indices.len().min(values.len());
        if offsets[0] != 0 || !offsets.is_sorted() || entries > present {
            return Err(damaged(format_args!("its offsets do not rise from 0 to {present}")));
        }
        indices.truncate(entries);
        values.truncate(entries);
        require_below(&indices, length, axis)?;
        let offsets = offsets.iter().map(|&offset| offset as usize).collect();
        let stored = Self { rows: groups, columns: length, offsets, indices, values };
        if major == Major::Rows { stored } else { stored.transposed()? }.canonical()
    }

    /// A matrix from the row, the column and the value of each entry, in any order.
    pub(super) fn of_coordinates(
        sides: [usize; 2],
        rows: &[u32],
        columns: &[u32],
        values: &[f32],
    ) -> Result<Self, String> {
        if rows.len() != values.len() || columns.len() != values.len() {
            return Err(damaged("its rows, columns and values differ in number"));
        }
        require_below(rows, sides[0], "rows")?;
        require_below(columns, sides[1], "columns")?;
        Self::grouped(sides, rows, columns.iter().copied(), values)?.canonical()
    }

    pub(super) fn transposed(&self) -> Result<Self, String> {
        let lengths = self.offsets.windows(2).map(|pair| pair[1] - pair[0]);
        let rows = lengths.zip(0..).flat_map(|(length, row)| std::iter::repeat_n(row, length));
        Self::grouped([self.columns, self.rows], &self.indices, rows, &self.values)
    }

    /// Sorts entries by their rows, with a stable counting sort.
    fn grouped(
        [rows, columns]: [usize; 2],
        entry_rows: &[u32],
        entry_columns: impl Iterator<Item = u32>,
        entry_values: &[f32],
    ) -> Result<Self, String> {
        let entries = entry_values.len();
        if rows > FREE_ROWS.max(MAX_ROWS_PER_ENTRY * entries) {
            return Err(format!(
                "the sparse matrix has {rows} rows but only {entries} entries\n  help: leave out its empty rows"
            ));
        }
        let mut offsets = zeros::<usize>(rows + 1)?;
        entry_rows.iter().for_each(|&row| offsets[row as usize + 1] += 1);
        (0..rows).for_each(|row| offsets[row + 1] += offsets[row]);
        let mut next = offsets.clone();
        let mut indices = zeros(entries)?;
        let mut values = zeros(entries)?;
        for ((&row, column), &value) in entry_rows.iter().zip(entry_columns).zip(entry_values) {
            let place = &mut next[row as usize];
            indices[*place] = column;
            values[*place] = value;
            *place += 1;
        }
        Ok(Self { rows, columns, offsets, indices, values })
    }

    /// Sorts each row, sums repeated entries, and refuses a value that is not finite.
    fn canonical(mut self) -> Result<Self, String> {
        let is_ascending = |range: &[usize]| {
            let row = &self.indices[range[0]..range[1]];
            row.iter().zip(row.iter().skip(1)).fold(true, |all, (one, next)| all & (one < next))
        };
        if !self.offsets.windows(2).all(is_ascending) {
            self.sort_and_sum();
        }
        match first_not_finite(&self.values) {
            None => Ok(self),
            Some(entry) => Err(format!(
                "row {}, column {} is {}, which is not a finite number",
                self.offsets.partition_point(|&offset| offset <= entry),
                self.indices[entry] + 1,
                self.values[entry]
            )),
        }
    }

    fn sort_and_sum(&mut self) {
        let mut entries: Vec<(u32, f32)> = Vec::new();
        let mut start = 0;
        let mut kept = 0;
        for offset in &mut self.offsets[1..] {
            entries.clear();
            entries.extend((start..*offset).map(|entry| (self.indices[entry], self.values[entry])));
            entries.sort_by_key(|&(column, _)| column);
            for repeats in entries.chunk_by(|one, next| one.0 == next.0) {
                self.indices[kept] = repeats[0].0;
                self.values[kept] = repeats.iter().map(|&(_, value)| value).sum();
                kept += 1;
            }
            start = std::mem::replace(offset, kept);
        }
        self.indices.truncate(kept);
        self.values.truncate(kept);
    }

    /// Writes whole rows over the zeros of `out`. `first` counts the dense values before them.
    pub(super) fn write_dense<T: Value>(&self, first: usize, out: &mut [T]) {
        let ranges = self.offsets[first / self.columns..].windows(2);
        for (row, range) in out.chunks_exact_mut(self.columns).zip(ranges) {
            for entry in range[0]..range[1] {
                row[self.indices[entry] as usize] = T::from_f64(self.values[entry].into());
            }
        }
    }
}
