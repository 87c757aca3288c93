//! MNIST's IDX format: two zeros, a type, a rank, big-endian lengths, and the values.

use std::io::Read;

use super::loading::Loading;
use super::set::require_room;
use super::{Images, Size};
use crate::file::{read_up_to, value_count};

const UNSIGNED_BYTE: u8 = 8;

pub(super) fn read(mut reader: impl Read, loading: &Loading) -> Result<Images, String> {
    let Loading { options, planes, memory, .. } = *loading;
    let mut next = |count| {
        let bytes = read_up_to(&mut reader, count)
            .map_err(|cause| format!("the file is damaged or cut short: {cause}"))?;
        match bytes.len() {
            got if got < count => Err(format!("the file is cut short by {} bytes", count - got)),
            _ => Ok(bytes),
        }
    };
    match next(4)?[2..] {
        [UNSIGNED_BYTE, 3] => {}
        [_, 1] => return Err("this IDX file holds labels, not images".to_owned()),
        _ => return Err("IDX images must be bytes of shape (count, height, width)".to_owned()),
    }
    let lengths = next(12)?;
    let length = |axis: usize| u32::from_be_bytes(lengths.as_chunks().0[axis]) as usize;
    let size = Size { height: length(1), width: length(2) };
    let size = size.checked().map_err(|cause| cause.to_string())?;
    require_room(options.taken(length(0)), size, planes.count(), memory)?;
    let bytes = next(value_count(&[options.taken(length(0)), size.pixels()])?)?;
    // Reading past the end also makes gzip compare its checksum.
    match read_up_to(reader, 1) {
        Err(cause) => Err(format!("the file is damaged or cut short: {cause}")),
        Ok(rest) if !rest.is_empty() && options.taken(length(0)) == length(0) => {
            Err(format!("the file goes on after the {} images of its header", length(0)))
        }
        Ok(_) => Ok(Images::of_bytes(bytes, size)),
    }
}
