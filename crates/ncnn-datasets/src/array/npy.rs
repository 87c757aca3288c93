//! NumPy's `.npy` files.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use npyz::{DType, Endianness, NpyHeader, TypeChar};

use super::number::{Encoding, Number};
use super::reader::{ArrayReader, Header, Order};
use super::stored::Stored;
use crate::Error;
use crate::array_path::array_file;
use crate::file::read_up_to;

/// A header of plain numbers takes about 128 bytes.
pub(super) const MAX_HEADER_BYTES: usize = 4096;

/// Why a header gives no array of numbers.
#[derive(Debug, thiserror::Error)]
pub(super) enum HeaderFault {
    #[error("unpack this gzipped .npy file first")]
    Gzipped,
    #[error("the .npy header is damaged or cut short")]
    Damaged,
    #[error("it does not hold a plain array of numbers")]
    NotPlain,
    #[error("its type is {0}; save it as float32 or float64")]
    OtherType(String),
}

/// All that comes before the numbers.
pub(super) struct Preamble {
    pub(super) header: Header,
    pub(super) encoding: Encoding,
    /// Its own length in bytes.
    pub(super) length: usize,
}

pub(super) fn open(path: &Path) -> Result<ArrayReader, Error> {
    let mut file = File::open(array_file(path)).map_err(Error::io(path))?;
    let start = read_up_to(&mut file, MAX_HEADER_BYTES).map_err(Error::io(path))?;
    let preamble = Preamble::parse(&start).map_err(|fault| Error::invalid(path, fault))?;
    let file_bytes = file.metadata().map_err(Error::io(path))?.len();
    let open = || {
        preamble.require_size(file_bytes)?;
        let source = BufReader::with_capacity(4096, file);
        let stored = Stored::new(source, preamble.length as u64, preamble.encoding);
        ArrayReader::streamed(path, preamble.header, stored)
    };
    open().map_err(|cause| Error::invalid(path, cause))
}

/// The text of the header at the `start` of a file, and the place of the byte after it.
pub(super) fn header_text(start: &[u8]) -> Result<(&[u8], usize), HeaderFault> {
    let (text_start, length) = match *start {
        [0x1F, 0x8B, ..] => return Err(HeaderFault::Gzipped),
        [_, _, _, _, _, _, 1, _, a, b, ..] => (10, usize::from(u16::from_le_bytes([a, b]))),
        [_, _, _, _, _, _, _, _, a, b, c, d, ..] => (12, u32::from_le_bytes([a, b, c, d]) as usize),
        _ => return Err(HeaderFault::Damaged),
    };
    let text = start[text_start..].get(..length).ok_or(HeaderFault::Damaged)?;
    Ok((text, text_start + length))
}

impl Preamble {
    /// `npyz` allocates whatever length a header claims, recurses on brackets and multiplies the
    /// axes unchecked, so it sees only short, flat headers of few digits.
    pub(super) fn parse(start: &[u8]) -> Result<Self, HeaderFault> {
        let (text, length) = header_text(start)?;
        let count = |is: fn(&u8) -> bool| text.iter().copied().filter(is).count();
        if count(|byte| b"([{".contains(byte)) > 2 || count(u8::is_ascii_digit) > 19 {
            return Err(HeaderFault::NotPlain);
        }
        let parsed = NpyHeader::from_reader(start).map_err(|_| HeaderFault::Damaged)?;
        let DType::Plain(plain) = parsed.dtype() else { return Err(HeaderFault::NotPlain) };
        let other_type = || HeaderFault::OtherType(parsed.dtype().descr());
        let number = match plain.type_char() {
            TypeChar::Bool
            | TypeChar::Uint
            | TypeChar::Int
            | TypeChar::Float
            | TypeChar::Complex => {
                number_of(plain.type_char(), plain.size_field()).ok_or_else(other_type)?
            }
            _ => return Err(other_type()),
        };
        let header = Header {
            shape: parsed.shape().iter().map(|&length| length as usize).collect(),
            number,
            is_complex: plain.type_char() == TypeChar::Complex,
            order: match parsed.order() {
                npyz::Order::C => Order::RowMajor,
                npyz::Order::Fortran => Order::ColumnMajor,
            },
        };
        let encoding = Encoding { number, is_big_endian: plain.endianness() == Endianness::Big };
        Ok(Self { header, encoding, length })
    }

    /// Refuses a file whose size is not the one that the header calls for.
    pub(super) fn require_size(&self, file_bytes: u64) -> Result<(), String> {
        let (bytes, present) = (self.header.bytes(), file_bytes.saturating_sub(self.length as u64));
        if present == bytes {
            return Ok(());
        }
        let fault = if present < bytes { "is cut short" } else { "goes on after its array" };
        let shape = &self.header.shape;
        Err(format!(
            "the file {fault}: the shape {shape:?} takes {bytes} bytes, and it has {present}"
        ))
    }
}

fn number_of(kind: TypeChar, bytes: u64) -> Option<Number> {
    Some(match (kind, bytes) {
        (TypeChar::Bool, 1) => Number::Bool,
        (TypeChar::Uint, 1) => Number::U8,
        (TypeChar::Uint, 2) => Number::U16,
        (TypeChar::Uint, 4) => Number::U32,
        (TypeChar::Uint, 8) => Number::U64,
        (TypeChar::Int, 1) => Number::I8,
        (TypeChar::Int, 2) => Number::I16,
        (TypeChar::Int, 4) => Number::I32,
        (TypeChar::Int, 8) => Number::I64,
        (TypeChar::Float, 2) => Number::F16,
        (TypeChar::Float, 4) | (TypeChar::Complex, 8) => Number::F32,
        (TypeChar::Float, 8) | (TypeChar::Complex, 16) => Number::F64,
        _ => return None,
    })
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
