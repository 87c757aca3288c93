//! An array of any format, a few rows at a time.

use std::path::{Path, PathBuf};

use super::number::{Number, Value, zeros};
use super::sparse::SparseRows;
use super::stored::Stored;
use crate::Error;
use crate::file::value_count;

/// How an array's numbers lie in its file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    RowMajor,
    ColumnMajor,
    Sparse,
}

/// What a file says of an array before its numbers.
#[derive(Debug, Clone)]
pub(crate) struct Header {
    pub(crate) shape: Vec<usize>,
    /// The type of the numbers, or of each part of a complex one.
    pub(crate) number: Number,
    pub(crate) is_complex: bool,
    pub(crate) order: Order,
}

impl Header {
    /// How many real numbers make up one element.
    pub(crate) fn parts(&self) -> usize {
        if self.is_complex { 2 } else { 1 }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.shape.is_empty() || self.shape.contains(&0)
    }

    /// The bytes that the array takes when it is dense.
    pub(super) fn bytes(&self) -> u64 {
        let element = (self.parts() * self.number.bytes()) as u64;
        self.shape.iter().fold(element, |bytes, &length| bytes.saturating_mul(length as u64))
    }
}

/// A shape as NumPy prints it.
pub(crate) fn shape_text(shape: &[usize]) -> String {
    let axes = Vec::from_iter(shape.iter().map(usize::to_string)).join(", ");
    format!("({axes}{})", if shape.len() == 1 { "," } else { "" })
}

/// An array's numbers, ready to be read.
pub(super) enum Content {
    Dense(Stored),
    Sparse(SparseRows),
}

type Unpack = Box<dyn FnMut() -> Result<Content, String> + Send>;

/// Reads an array along its first axis, and gives each row in row-major order.
pub(crate) struct ArrayReader {
    path: PathBuf,
    header: Header,
    /// It runs at the first read, so that a caller can refuse the array from its header.
    unpack: Unpack,
    content: Option<Content>,
    /// Whether the whole array is held in memory while it is read.
    is_held: bool,
    rows_read: usize,
}

impl ArrayReader {
    /// An array that is read from where it lies.
    pub(super) fn streamed(path: &Path, header: Header, stored: Stored) -> Result<Self, String> {
        let unpack = Box::new(|| unreachable!("the content is there from the start"));
        Ok(Self {
            content: Some(Content::Dense(stored)),
            ..Self::new(path, header, unpack, false)?
        })
    }

    /// An array that is unpacked whole, when its first row is read.
    pub(super) fn packed(
        path: &Path,
        header: Header,
        unpack: impl FnMut() -> Result<Content, String> + Send + 'static,
    ) -> Result<Self, String> {
        if header.order != Order::Sparse {
            value_count(&header.shape)?;
        }
        Self::new(path, header, Box::new(unpack), true)
    }

    /// An array of real numbers in memory.
    pub(crate) fn of_floats(
        path: &Path,
        values: Vec<f32>,
        shape: Vec<usize>,
        order: Order,
    ) -> Result<Self, Error> {
        let header = Header { shape, number: Number::F32, is_complex: false, order };
        Self::streamed(path, header, Stored::of_floats(values))
            .map_err(|cause| Error::invalid(path, cause))
    }

    fn new(path: &Path, header: Header, unpack: Unpack, is_held: bool) -> Result<Self, String> {
        if header.is_empty() {
            return Err(format!("the array is empty: its shape is {:?}", header.shape));
        }
        Ok(Self { path: path.to_owned(), header, unpack, content: None, is_held, rows_read: 0 })
    }

    pub(crate) fn header(&self) -> &Header {
        &self.header
    }

    /// The memory that reading takes, however few rows are read.
    pub(crate) fn held_bytes(&self) -> u64 {
        if self.is_held && self.header.order != Order::Sparse { self.header.bytes() } else { 0 }
    }

    /// Takes the whole array as one row.
    pub(crate) fn make_one_row(&mut self) {
        self.header.shape.insert(0, 1);
    }

    /// The number of real values in a row.
    pub(crate) fn row_length(&self) -> usize {
        self.header.shape[1..].iter().product::<usize>() * self.header.parts()
    }

    /// Reverses the axes.
    pub(crate) fn transpose(&mut self) -> Result<(), Error> {
        self.header.shape.reverse();
        match self.header.order {
            Order::RowMajor => self.header.order = Order::ColumnMajor,
            Order::ColumnMajor => self.header.order = Order::RowMajor,
            Order::Sparse => {
                if let Content::Sparse(matrix) = self.take_content()? {
                    let turned =
                        matrix.transposed().map_err(|it| Error::invalid(&self.path, it))?;
                    self.content = Some(Content::Sparse(turned));
                }
            }
        }
        Ok(())
    }

    fn take_content(&mut self) -> Result<Content, Error> {
        let content = self.content.take().map_or_else(&mut self.unpack, Ok);
        content.map_err(|cause| Error::invalid(&self.path, cause))
    }

    /// The array, if it is sparse. A dense one is not read.
    pub(super) fn into_sparse(mut self) -> Result<Option<SparseRows>, Error> {
        if self.header.order == Order::Sparse
            && let Content::Sparse(matrix) = self.take_content()?
        {
            return Ok(Some(matrix));
        }
        Ok(None)
    }

    /// Up to `rows` more rows.
    pub(crate) fn next_rows<T: Value>(&mut self, rows: usize) -> Result<Vec<T>, Error> {
        let rows = rows.min(self.header.shape[0] - self.rows_read);
        if rows == 0 {
            return Ok(Vec::new());
        }
        let content = self.take_content()?;
        let length = self.row_length();
        let content = self.content.insert(content);
        let mut values = value_count(&[rows, length])
            .and_then(zeros)
            .map_err(|cause| Error::invalid(&self.path, cause))?;
        let Header { shape, order, is_complex, .. } = &self.header;
        // A vector lies the same way in both orders.
        let is_vector = shape.iter().filter(|&&axis| axis > 1).count() < 2;
        match content {
            Content::Sparse(matrix) => {
                matrix.write_dense(self.rows_read * length, &mut values);
                Ok(())
            }
            Content::Dense(stored) if *order == Order::RowMajor || is_vector => {
                stored.read_at(self.rows_read * length, &mut values)
            }
            Content::Dense(stored) if *is_complex => {
                stored.read_column_major::<T, 2>(shape, self.rows_read, &mut values)
            }
            Content::Dense(stored) => {
                stored.read_column_major::<T, 1>(shape, self.rows_read, &mut values)
            }
        }
        .map_err(Error::io(&self.path))?;
        self.rows_read += rows;
        Ok(values)
    }
}
