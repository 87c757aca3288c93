//! Writing one `single` array as a `.mat` file.

use std::io::{self, Write};
use std::path::Path;

use super::element::{
    COMPLEX_FLAG, FILE_HEADER_BYTES, INT8, INT32, MATRIX, SINGLE, SINGLE_CLASS, UINT32,
};
use crate::array::reader::{ArrayReader, Order, shape_text};
use crate::file::{invalid_input, write_floats};

/// The most bytes of one variable that MATLAB loads from a level-5 file.
const MAX_BYTES: usize = i32::MAX as usize;
/// About how many values are turned to column-major at a time, and the least number of columns.
const CHUNK_VALUES: usize = 1 << 22;
const CHUNK_COLUMNS: usize = 32;

/// Collects the rows of an array. The file is column-major, so nothing is written before the last.
pub(crate) struct MatWriter {
    /// The file, up to the tag of the real part.
    start: Vec<u8>,
    shape: Vec<usize>,
    is_complex: bool,
    values: Vec<f32>,
}

fn tag(kind: u32, bytes: usize) -> Vec<u8> {
    [kind, bytes as u32].map(u32::to_le_bytes).concat()
}

fn padding(bytes: usize) -> Vec<u8> {
    vec![0; bytes.next_multiple_of(8) - bytes]
}

fn element(kind: u32, bytes: &[u8]) -> Vec<u8> {
    [&tag(kind, bytes.len()), bytes, &padding(bytes.len())].concat()
}

impl MatWriter {
    /// The product of `shape` must fit in a `usize`. One axis becomes a row vector.
    pub(crate) fn new(name: &str, shape: &[usize], is_complex: bool) -> io::Result<Self> {
        let shape = if let [length] = *shape { vec![1, length] } else { shape.to_vec() };
        let flags = SINGLE_CLASS | if is_complex { COMPLEX_FLAG } else { 0 };
        let axes = Vec::from_iter(shape.iter().flat_map(|&length| (length as u32).to_le_bytes()));
        let description = [
            element(UINT32, &[flags, 0].map(u32::to_le_bytes).concat()),
            element(INT32, &axes),
            element(INT8, name.as_bytes()),
        ]
        .concat();
        let parts = if is_complex { 2 } else { 1 };
        let count = shape.iter().product::<usize>();
        let part_bytes = 8 + (4 * count.min(MAX_BYTES)).next_multiple_of(8);
        let bytes = description.len() + parts * part_bytes;
        if bytes > MAX_BYTES {
            return Err(invalid_input(format!(
                "an array of shape {} is over the 2 GB that a .mat file holds\n  help: write it as .npy",
                shape_text(&shape)
            )));
        }
        let mut start = b"MATLAB 5.0 MAT-file, written by ncnn".to_vec();
        start.resize(FILE_HEADER_BYTES - 12, b' ');
        // The file has no store of objects. Then come the version and the byte order.
        start.extend(b"\0\0\0\0\0\0\0\0\0\x01IM");
        start.extend(tag(MATRIX, bytes).into_iter().chain(description));
        let mut values = Vec::new();
        values.try_reserve_exact(parts * count)?;
        Ok(Self { start, shape, is_complex, values })
    }

    pub(crate) fn append(&mut self, values: &[f32]) {
        self.values.extend(values);
    }

    pub(crate) fn finish(self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&self.start)?;
        let count = self.shape.iter().product::<usize>();
        let parts = if self.is_complex { 2 } else { 1 };
        if count == 0 {
            return out.write_all(&tag(SINGLE, 0).repeat(parts));
        }
        // A row-major array is the column-major one with its axes reversed, and the other way round.
        // The two parts of a complex number are its last axis, and so come out one after the other.
        let axes = self.shape.iter().copied().chain(self.is_complex.then_some(2));
        let reversed = axes.rev().collect();
        let mut array =
            ArrayReader::of_floats(Path::new(""), self.values, reversed, Order::ColumnMajor)
                .map_err(io::Error::other)?;
        let rows = count / array.row_length();
        let step = (CHUNK_VALUES / array.row_length()).max(CHUNK_COLUMNS);
        for _ in 0..parts {
            out.write_all(&tag(SINGLE, 4 * count))?;
            for first in (0..rows).step_by(step) {
                let values = array.next_rows(step.min(rows - first)).map_err(io::Error::other)?;
                write_floats(out, &values)?;
            }
            out.write_all(&padding(4 * count))?;
        }
        Ok(())
    }
}
