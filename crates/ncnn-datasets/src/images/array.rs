//! Images in an array.

use std::path::Path;

use super::loading::Loading;
use super::pixels::{Channels, Planes, Sample};
use super::set::require_room;
use super::{Images, Size};
use crate::Error;
use crate::array::{ArrayReader, Number, shape_text};

/// How many values are read, cropped and scaled at a time.
const CHUNK_VALUES: usize = 1 << 24;

/// An array whose header has been read, and whose images fit in memory.
pub(super) struct Stack {
    array: ArrayReader,
    count: usize,
    size: Size,
    channels: Channels,
    doubt: Option<String>,
}

impl Stack {
    pub(super) fn new(
        path: &Path,
        mut array: ArrayReader,
        loading: &Loading,
    ) -> Result<Self, Error> {
        let invalid = |cause| Error::invalid(path, cause);
        let Loading { options, planes, memory, .. } = *loading;
        let header = array.header();
        if header.is_complex {
            return Err(invalid(
                "its numbers are complex, and images are real\n  help: save their magnitude or their real part".to_owned(),
            ));
        }
        let shape = shape_text(&header.shape);
        let mut doubt = None;
        let (count, height, width, channels) = match header.shape[..] {
            [length] | [1, length] => (1, 1, length, 1),
            [height, width] => {
                doubt = Some(format!(
                    "{}: its shape is {shape}, which is read as one image\n  help: if each row is an image, \
                     save it as (count, height, width), and signals as (count, 1, length)",
                    path.display()
                ));
                (1, height, width, 1)
            }
            [height, width, channels @ (3 | 4)] if planes == Planes::Rgb => {
                (1, height, width, channels)
            }
            [(5..), (5..), 3 | 4] => {
                return Err(invalid(format!(
                    "its shape is {shape}, which may be one colour image or many narrow ones\n  help: save \
                     one image as (1, height, width, channels), and many as (count, height, width, 1)"
                )));
            }
            [count, height, width, channels @ (1 | 3 | 4)] if height > 1 || channels == 1 => {
                (count, height, width, channels)
            }
            [count, height, width] | [count, 1, height, width] => (count, height, width, 1),
            _ => {
                return Err(invalid(format!(
                    "its shape is {shape}, not (count, height, width) or (count, height, width, channels)"
                )));
            }
        };
        let size = Size { height, width }
            .checked()
            .map_err(|cause| invalid(format!("its shape is {shape}: {cause}")))?;
        let sample = match header.number {
            Number::F16 | Number::F32 | Number::F64 => Sample::Float,
            Number::Bool => Sample::Unsigned(1),
            Number::U8 => Sample::Unsigned(u8::MAX.into()),
            Number::U16 => Sample::Unsigned(u16::MAX),
            _ => Sample::Whole,
        };
        if header.shape[0] != count {
            array.make_one_row();
        }
        if array.held_bytes() > memory {
            return Err(invalid(format!(
                "it is unpacked whole, which needs {:.1} GB of memory\n  help: save it as .npy",
                array.held_bytes() as f64 / 1e9
            )));
        }
        let stack = Self {
            array,
            count: options.taken(count),
            size,
            channels: Channels::usual(channels, sample),
            doubt,
        };
        let (kept, bytes_each) =
            (options.resize.or(options.crop).unwrap_or(size), if stack.is_bytes() { 1 } else { 4 });
        require_room(stack.count, kept, bytes_each * planes.count(), memory).map_err(invalid)?;
        Ok(stack)
    }

    fn is_bytes(&self) -> bool {
        self.channels.count == 1 && self.channels.sample == Sample::Unsigned(u8::MAX.into())
    }
}

pub(super) fn read(path: &Path, array: ArrayReader, loading: &Loading) -> Result<Images, Error> {
    let invalid = |cause| Error::invalid(path, cause);
    let Loading { options, planes, memory, .. } = *loading;
    let mut stack = Stack::new(path, array, loading)?;
    let (count, size, step) =
        (stack.count, stack.size, CHUNK_VALUES.div_ceil(stack.array.row_length()));
    let mut next = |first: usize| {
        let rows = step.min(count - first);
        let images = match stack.is_bytes() {
            true => Images::of_bytes(stack.array.next_rows(rows)?, size).repeated(planes.count()),
            false => stack
                .channels
                .images(stack.array.next_rows(rows)?, size, first, planes)
                .map_err(invalid)?,
        };
        options.reshape_all(images).map_err(invalid)
    };
    let mut images = next(0)?;
    images.reserve(count, planes.count(), memory).map_err(invalid)?;
    for first in (step..count).step_by(step) {
        images.append(next(first)?);
    }
    Ok(Images { doubt: stack.doubt, ..images })
}
