//! NumPy's `.npy` files, a few rows at a time.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use npyz::{DType, Deserialize, NpyHeader, Order, TypeChar, TypeRead};

use crate::Error;
use crate::file::{read_up_to, value_count};

/// A header of plain numbers takes about 128 bytes.
const MAX_HEADER_BYTES: usize = 4096;
/// How many bytes are converted at a time.
const CHUNK_BYTES: usize = 1 << 22;

/// Reads an array along its first axis, and gives each row in C order.
pub(crate) struct NpyReader {
    path: PathBuf,
    file: File,
    dtype: DType,
    kind: (TypeChar, usize),
    shape: Vec<usize>,
    order: Order,
    data_start: u64,
    rows_read: usize,
}

impl NpyReader {
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let invalid = |cause: String| Error::invalid(path, cause);
        let mut file = File::open(path).map_err(Error::io(path))?;
        let start = read_up_to(&mut file, MAX_HEADER_BYTES).map_err(Error::io(path))?;
        let (header, data_start) = parse_header(&start).map_err(invalid)?;
        let dtype = header.dtype();
        let kind = match &dtype {
            DType::Plain(plain) => (plain.type_char(), plain.size_field() as usize),
            _ => (TypeChar::RawData, 0),
        };
        if to_floats(&[], &dtype, kind, &mut Vec::new()).is_err() {
            let cause = format!("its type is {}; save it as float32 or float64", dtype.descr());
            return Err(invalid(cause));
        }
        let shape: Vec<usize> = header.shape().iter().map(|&length| length as usize).collect();
        if shape.is_empty() || shape.contains(&0) {
            return Err(invalid(format!("the array is empty: its shape is {shape:?}")));
        }
        let bytes = header.len().saturating_mul(kind.1 as u64);
        let present = file.metadata().map_err(Error::io(path))?.len().saturating_sub(data_start);
        if present != bytes {
            let fault = if present < bytes { "is cut short" } else { "goes on after its array" };
            return Err(invalid(format!(
                "the file {fault}: the shape {shape:?} takes {bytes} bytes, and it has {present}"
            )));
        }
        let order = header.order();
        Ok(Self {
            path: path.to_owned(),
            file,
            dtype,
            kind,
            shape,
            order,
            data_start,
            rows_read: 0,
        })
    }

    pub(crate) fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The kind of number, and its size in bytes.
    pub(crate) fn kind(&self) -> (TypeChar, usize) {
        self.kind
    }

    /// Takes an array of one axis as one row.
    pub(crate) fn widen(&mut self) {
        if self.shape.len() == 1 {
            self.make_one_row();
        }
    }

    /// Takes the whole array as one row.
    pub(crate) fn make_one_row(&mut self) {
        self.shape.insert(0, 1);
    }

    pub(crate) fn row_length(&self) -> usize {
        self.shape[1..].iter().product()
    }

    /// Up to `rows` more rows, as floats.
    pub(crate) fn next_rows(&mut self, rows: usize) -> Result<Vec<f32>, Error> {
        let mut left = rows.min(self.shape[0] - self.rows_read);
        let mut values = Vec::with_capacity(self.checked_count(left)?);
        // In Fortran order each chunk costs a seek for every column, so chunks are long.
        let least = if self.order == Order::C { 1 } else { 1024 };
        let step = (CHUNK_BYTES / (self.row_length() * self.kind.1)).max(least);
        while left > 0 {
            let bytes = self.next_bytes(step.min(left))?;
            to_floats(&bytes, &self.dtype, self.kind, &mut values)
                .map_err(Error::io(&self.path))?;
            left = left.saturating_sub(step);
        }
        Ok(values)
    }

    /// The stored bytes of `rows` more rows, which the array must have.
    pub(crate) fn next_bytes(&mut self, rows: usize) -> Result<Vec<u8>, Error> {
        let mut bytes = vec![0; self.checked_count(rows)? * self.kind.1];
        match self.order {
            Order::C => self.read_at(self.rows_read * self.row_length(), &mut bytes),
            Order::Fortran => self.read_columns(rows, &mut bytes),
        }
        .map_err(Error::io(&self.path))?;
        self.rows_read += rows;
        Ok(bytes)
    }

    fn checked_count(&self, rows: usize) -> Result<usize, Error> {
        value_count(&[rows, self.row_length()]).map_err(|cause| Error::invalid(&self.path, cause))
    }

    fn read_at(&self, item: usize, bytes: &mut [u8]) -> io::Result<()> {
        (&self.file).seek(SeekFrom::Start(self.data_start + (item * self.kind.1) as u64))?;
        (&self.file).read_exact(bytes)
    }

    fn read_columns(&self, rows: usize, bytes: &mut [u8]) -> io::Result<()> {
        let (item_bytes, length) = (self.kind.1, self.row_length());
        let mut column = vec![0; rows * item_bytes];
        let mut file = io::BufReader::with_capacity(4096, &self.file);
        file.seek(SeekFrom::Start(self.data_start + (self.rows_read * item_bytes) as u64))?;
        for stored in 0..length {
            file.read_exact(&mut column)?;
            file.seek_relative(((self.shape[0] - rows) * item_bytes) as i64)?;
            // The first axis varies fastest in `stored`, and the last in `place`.
            let (place, _) = self.shape[1..].iter().fold((0, stored), |(place, rest), &axis| {
                (place * axis + rest % axis, rest / axis)
            });
            let rows = bytes.chunks_exact_mut(length * item_bytes);
            for (row, item) in rows.zip(column.chunks_exact(item_bytes)) {
                row[place * item_bytes..][..item_bytes].copy_from_slice(item);
            }
        }
        Ok(())
    }
}

/// The header, and where the values start.
///
/// `npyz` allocates whatever length a header claims, recurses on brackets and multiplies the
/// axes unchecked, so it sees only short, flat headers of few digits.
fn parse_header(start: &[u8]) -> Result<(NpyHeader, u64), String> {
    let (text_start, length) = match *start {
        [0x1F, 0x8B, ..] => return Err("unpack this gzipped .npy file first".to_owned()),
        [_, _, _, _, _, _, 1, _, a, b, ..] => (10, usize::from(u16::from_le_bytes([a, b]))),
        [_, _, _, _, _, _, _, _, a, b, c, d, ..] => (12, u32::from_le_bytes([a, b, c, d]) as usize),
        _ => (0, usize::MAX),
    };
    let text =
        start[text_start..].get(..length).ok_or("the .npy header is damaged or cut short")?;
    let count = |is: fn(&u8) -> bool| text.iter().copied().filter(is).count();
    if count(|byte| b"([{".contains(byte)) > 2 || count(u8::is_ascii_digit) > 19 {
        return Err("it does not hold a plain array of numbers".to_owned());
    }
    let header = NpyHeader::from_reader(start).map_err(|_| "the .npy header is damaged")?;
    Ok((header, (text_start + length) as u64))
}

fn to_floats(
    bytes: &[u8],
    dtype: &DType,
    kind: (TypeChar, usize),
    floats: &mut Vec<f32>,
) -> io::Result<()> {
    fn each<T: Deserialize>(
        (bytes, dtype, floats): (&[u8], &DType, &mut Vec<f32>),
        convert: impl Fn(T) -> f32,
    ) -> io::Result<()> {
        let reader = T::reader(dtype).map_err(io::Error::other)?;
        for item in bytes.chunks_exact(size_of::<T>()) {
            floats.push(convert(reader.read_one(item)?));
        }
        Ok(())
    }
    let work = (bytes, dtype, floats);
    match kind {
        (TypeChar::Float, 2) => each(work, half::f16::to_f32),
        (TypeChar::Float, 4) => each(work, |value: f32| value),
        (TypeChar::Float, 8) => each(work, |value: f64| value as f32),
        (TypeChar::Bool, 1) => each::<bool>(work, f32::from),
        (TypeChar::Uint, 1) => each::<u8>(work, f32::from),
        (TypeChar::Uint, 2) => each::<u16>(work, f32::from),
        (TypeChar::Uint, 4) => each(work, |value: u32| value as f32),
        (TypeChar::Uint, 8) => each(work, |value: u64| value as f32),
        (TypeChar::Int, 1) => each::<i8>(work, f32::from),
        (TypeChar::Int, 2) => each::<i16>(work, f32::from),
        (TypeChar::Int, 4) => each(work, |value: i32| value as f32),
        (TypeChar::Int, 8) => each(work, |value: i64| value as f32),
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}

/// A version 1 header, after which rows can be streamed to any writer.
pub(crate) fn header(dtype: &str, rows: usize, row_shape: &[usize]) -> Vec<u8> {
    let axes = row_shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let text =
        format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({rows}, {axes}), }}");
    let length = (10 + text.len() + 1).next_multiple_of(64) - 10;
    let padded = format!("{text:0$}\n", length - 1);
    [b"\x93NUMPY\x01\x00", &(length as u16).to_le_bytes()[..], padded.as_bytes()].concat()
}
