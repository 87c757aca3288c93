//! The Hadamard or Fourier coefficients that a mask marks, or that a file lists.

use std::path::{Path, PathBuf};

use ncnn_cs::Shape;
use ncnn_datasets::MatrixReader;

use super::file::{is_pictures, read_pictures};
use super::options::PixelOrder;
use crate::Error;
use crate::error::{At, refuse, require};

/// How far from zero frequency a mask's middle is compared with its corners.
const NEAR: usize = 2;

#[derive(Clone)]
pub(super) struct Mask {
    pub(super) path: PathBuf,
    pub(super) shape: Shape,
    order: PixelOrder,
    /// Row-by-row indices, in the order of the readings.
    pub(super) indices: Vec<u32>,
}

impl Mask {
    pub(super) fn read(path: &Path, order: PixelOrder) -> Result<Self, Error> {
        let shown = path.display();
        let (values, shape) = if is_pictures(path) {
            read_pictures(path)?
        } else {
            let reader = MatrixReader::open(path)?;
            require!(!reader.is_complex(), "{shown}: a mask holds 0 and 1, but this is complex");
            let width = *reader.shape().last().expect("an array has an axis");
            Shape::new(reader.expected_rows().max(1), reader.columns()).check().in_file(path)?;
            let values = reader.read_all()?;
            let shape = Shape::new(values.len() / width, width);
            (values, shape)
        };
        require!(
            values.len() == shape.pixels(),
            "{shown}: a mask is one image, but it holds several"
        );
        let Some(&mark) = values.iter().find(|&&value| value != 0.0) else {
            refuse!("{shown}: the mask marks no coefficient")
        };
        if let Some(at) = values.iter().position(|&value| value != 0.0 && value != mark) {
            refuse!(
                "{shown}: a mask holds 0 and one other value, but it has {mark}, and {} in row {}, column {}",
                values[at],
                at / shape.width + 1,
                at % shape.width + 1
            );
        }
        let places = (0..shape.pixels()).map(|index| order.place(index, shape));
        let indices =
            places.filter(|&place| values[place] != 0.0).map(|place| place as u32).collect();
        Ok(Self { path: path.to_owned(), shape, order, indices })
    }

    /// An index's distances from zero frequency, down and across, if that is at `[0, 0]`.
    fn frequency(&self, index: u32) -> [usize; 2] {
        let Shape { height, width } = self.shape;
        let (row, column) = (index as usize / width, index as usize % width);
        [row.min(height - row), column.min(width - column)]
    }

    /// Moves zero frequency from the middle to `[0, 0]`, if the mask is clearly denser there. It says
    /// whether it has. The readings keep their order.
    pub(super) fn uncentre(&mut self) -> bool {
        let Shape { height, width } = self.shape;
        let moved = Vec::from_iter(self.indices.iter().map(|&index| {
            let (row, column) = (index as usize / width, index as usize % width);
            ((row + height.div_ceil(2)) % height * width + (column + width.div_ceil(2)) % width)
                as u32
        }));
        let near = |indices: &[u32]| {
            indices
                .iter()
                .filter(|&&index| self.frequency(index).iter().all(|&it| it <= NEAR))
                .count()
        };
        let mean_distance = |indices: &[u32]| self.mean_distance(indices, std::iter::repeat(1.0));
        let is_centred = near(&moved) > near(&self.indices)
            && mean_distance(&moved) < 0.95 * mean_distance(&self.indices);
        if is_centred {
            self.indices = moved;
        }
        is_centred
    }

    /// The weighted mean distance of these coefficients from zero frequency, as a share of the sides.
    fn mean_distance(&self, indices: &[u32], weights: impl Iterator<Item = f64>) -> f64 {
        let (mut sum, mut total) = (0.0, 0.0);
        for (&index, weight) in indices.iter().zip(weights) {
            let [down, across] = self.frequency(index).map(|it| it as f64);
            sum += weight * (down / self.shape.height as f64 + across / self.shape.width as f64);
            total += weight;
        }
        sum / total
    }

    /// The readings of a mask that was centred may be in the order that it has now. They are, if that
    /// puts their energy at lower frequencies. It says whether it has changed the order.
    pub(super) fn follow(&mut self, readings: &[f32]) -> bool {
        let mut sorted = self.indices.clone();
        match self.order {
            PixelOrder::Row => sorted.sort_unstable(),
            PixelOrder::Column => sorted.sort_by_key(|&at| (at as usize % self.shape.width, at)),
        }
        let energies =
            || readings.chunks(2).map(|parts| parts.iter().map(|&it| f64::from(it).powi(2)).sum());
        let is_lower =
            self.mean_distance(&sorted, energies()) < self.mean_distance(&self.indices, energies());
        if is_lower {
            self.indices = sorted;
        }
        is_lower
    }
}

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
