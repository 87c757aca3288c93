//! The tagged elements that a `.mat` file is made of.

use std::io::{self, Read, Take};

use crate::array::number::{Encoding, Number, Value, zeros};

/// The text, the version and the mark of the byte order.
pub(super) const FILE_HEADER_BYTES: usize = 128;

/// The types of element.
pub(super) const INT8: u32 = 1;
pub(super) const INT32: u32 = 5;
pub(super) const UINT32: u32 = 6;
pub(super) const SINGLE: u32 = 7;
pub(super) const MATRIX: u32 = 14;
pub(super) const COMPRESSED: u32 = 15;

/// The classes of array, which are the low byte of its flags.
pub(super) const SPARSE_CLASS: u32 = 5;
pub(super) const SINGLE_CLASS: u32 = 7;
pub(super) const COMPLEX_FLAG: u32 = 1 << 11;
pub(super) const LOGICAL_FLAG: u32 = 1 << 9;

/// The type of the numbers of a class. Cells, structs, objects and text have none.
pub(super) fn number_of_class(class: u32) -> Option<Number> {
    Some(match class {
        SPARSE_CLASS | 6 => Number::F64,
        SINGLE_CLASS => Number::F32,
        8 => Number::I8,
        9 => Number::U8,
        10 => Number::I16,
        11 => Number::U16,
        12 => Number::I32,
        13 => Number::U32,
        14 => Number::I64,
        15 => Number::U64,
        _ => return None,
    })
}

fn number_of_element(kind: u32) -> Option<Number> {
    Some(match kind {
        INT8 => Number::I8,
        // Some programs mark a name as UTF-8, which is type 16.
        2 | 16 => Number::U8,
        3 => Number::I16,
        4 => Number::U16,
        INT32 => Number::I32,
        UINT32 => Number::U32,
        SINGLE => Number::F32,
        9 => Number::F64,
        12 => Number::I64,
        13 => Number::U64,
        _ => return None,
    })
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> String {
    format!("the .mat file is damaged or cut short: {cause}")
}

/// An element of numbers. MATLAB stores them in the narrowest type that holds them, whatever
/// their class.
pub(super) struct Numbers {
    pub(super) encoding: Encoding,
    pub(super) bytes: Vec<u8>,
}

impl Numbers {
    pub(super) fn values<T: Value>(&self) -> Result<Vec<T>, String> {
        self.encoding.decode_all(&self.bytes)
    }
}

/// Reads elements one after another. The limit of `source` is the most bytes that can follow.
pub(super) struct Elements<R> {
    pub(super) source: Take<R>,
    pub(super) is_big_endian: bool,
}

impl<R: Read> Elements<R> {
    pub(super) fn word(&mut self) -> Result<u32, String> {
        let mut bytes = [0; 4];
        self.source.read_exact(&mut bytes).map_err(damaged)?;
        Ok(if self.is_big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) })
    }

    /// The next element, which may have at most `most` numbers.
    pub(super) fn numbers(&mut self, most: usize) -> Result<Numbers, String> {
        // An element of up to 4 bytes has its type and its length in one word.
        let (kind, length, alignment) = match self.word()? {
            kind @ ..=0xFFFF => (kind, self.word()? as usize, 8),
            both => (both & 0xFFFF, (both >> 16) as usize, 4),
        };
        let number = number_of_element(kind)
            .ok_or_else(|| damaged(format_args!("an element has the unknown type {kind}")))?;
        if length as u64 > self.source.limit() || length / number.bytes() > most {
            return Err(damaged(format_args!("an element claims {length} bytes")));
        }
        let mut bytes = zeros(length)?;
        self.source.read_exact(&mut bytes).map_err(damaged)?;
        self.skip((length.next_multiple_of(alignment) - length) as u64)?;
        Ok(Numbers { encoding: Encoding { number, is_big_endian: self.is_big_endian }, bytes })
    }

    /// Reads to the end of the variable, whatever length it claims, so that zlib compares its checksum.
    pub(super) fn finish(&mut self) -> Result<(), String> {
        self.source.set_limit(u64::MAX);
        self.skip(u64::MAX)
    }

    fn skip(&mut self, bytes: u64) -> Result<(), String> {
        io::copy(&mut self.source.by_ref().take(bytes), &mut io::sink()).map(drop).map_err(damaged)
    }
}
