//! The Hadamard or Fourier coefficients that a file lists.

use std::path::{Path, PathBuf};

use ncnn_cs::Shape;
use ncnn_datasets::MatrixReader;

use super::options::PixelOrder;
use crate::Error;
use crate::error::{refuse, require};

/// Indices in a file: flat ones, or pairs of a row and a column.
#[derive(Clone)]
pub(super) struct List {
    pub(super) path: PathBuf,
    /// From 0.
    numbers: Vec<u64>,
    is_pairs: bool,
}

impl List {
    /// They count from 0, but for MATLAB's and those that run from 1 to their own number.
    pub(super) fn read(path: &Path) -> Result<Self, Error> {
        let shown = path.display();
        require!(
            ncnn_datasets::array_file(path).exists(),
            "{shown} is neither a file nor an order\n  help: the orders are hyperbolic, cake-cutting, russian-doll, zigzag, square, sequency, natural and random"
        );
        let reader = MatrixReader::open(path)?;
        let (columns, is_matlab, is_vector) =
            (reader.columns(), reader.is_matlab(), reader.shape().len() == 1);
        let mut numbers = reader.read_indices()?;
        let is_row = is_vector || columns == numbers.len();
        require!(
            is_row || columns <= 2,
            "{shown}: an order is one row or column of indices, or two columns, but it has {columns}"
        );
        let least = numbers.iter().copied().min().unwrap_or(0);
        let is_whole = numbers.iter().max() == Some(&(numbers.len() as u64));
        if least > 0 && (is_matlab || is_whole) {
            numbers.iter_mut().for_each(|number| *number -= 1);
        } else if least == 1 {
            refuse!(
                "{shown}: its least index is 1, so it may count from 0 or from 1\n  help: count from 0, and include the flat pattern, which is 0; or give a mask"
            );
        }
        Ok(Self { path: path.to_owned(), numbers, is_pairs: !is_row && columns == 2 })
    }

    pub(super) fn len(&self) -> usize {
        self.numbers.len() / if self.is_pairs { 2 } else { 1 }
    }

    /// The first `count`, row by row.
    pub(super) fn indices(
        &self,
        count: usize,
        shape: Shape,
        order: PixelOrder,
    ) -> Result<Vec<u32>, Error> {
        let [height, width] = [shape.height, shape.width].map(|side| side as u64);
        let entries = self.numbers.chunks(if self.is_pairs { 2 } else { 1 }).take(count);
        let index = |(place, entry): (usize, &[u64])| match *entry {
            [row, column] if row < height && column < width => Ok((row * width + column) as u32),
            [flat] if flat < height * width => Ok(order.place(flat as usize, shape) as u32),
            _ => refuse!("{}: entry {place} lies outside images of {shape}", self.path.display()),
        };
        (1..).zip(entries).map(index).collect()
    }
}
