//! Images in a NumPy array.

use std::path::Path;

use npyz::TypeChar;

use super::pixels::{Channels, Sample};
use super::set::require_room;
use super::{ImageOptions, Images, Size};
use crate::Error;
use crate::npy::NpyReader;

/// How many values are read, cropped and scaled at a time.
const CHUNK_VALUES: usize = 1 << 24;

/// An array whose header has been read, and whose images fit in memory.
pub(super) struct Stack {
    array: NpyReader,
    count: usize,
    size: Size,
    channels: Channels,
    doubt: Option<String>,
}

impl Stack {
    pub(super) fn open(path: &Path, options: &ImageOptions, memory: u64) -> Result<Self, Error> {
        let invalid = |cause| Error::invalid(path, cause);
        let mut array = NpyReader::open(path)?;
        let shape =
            format!("({})", Vec::from_iter(array.shape().iter().map(usize::to_string)).join(", "));
        let mut doubt = None;
        let (count, height, width, channels) = match *array.shape() {
            [height, width] => {
                doubt = Some(format!(
                    "{}: its shape is {shape}, which is read as one image\n  help: if each row is an image, \
                     save it as (count, height, width), and signals as (count, 1, length)",
                    path.display()
                ));
                (1, height, width, 1)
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
        if doubt.is_some() {
            array.make_one_row();
        }
        let sample = match array.kind() {
            (TypeChar::Float, _) => Sample::Float,
            (TypeChar::Bool, _) => Sample::Unsigned(1),
            (TypeChar::Uint, 1) => Sample::Unsigned(u8::MAX.into()),
            (TypeChar::Uint, 2) => Sample::Unsigned(u16::MAX),
            _ => Sample::Whole,
        };
        let stack = Self {
            array,
            count: options.taken(count),
            size,
            channels: Channels::usual(channels, sample),
            doubt,
        };
        let (kept, bytes_each) =
            (options.resize.or(options.crop).unwrap_or(size), if stack.is_bytes() { 1 } else { 4 });
        require_room(stack.count, kept, bytes_each, memory).map_err(invalid)?;
        Ok(stack)
    }

    fn is_bytes(&self) -> bool {
        self.channels.count == 1 && self.channels.sample == Sample::Unsigned(u8::MAX.into())
    }
}

pub(super) fn read(path: &Path, options: &ImageOptions, memory: u64) -> Result<Images, Error> {
    let invalid = |cause| Error::invalid(path, cause);
    let mut stack = Stack::open(path, options, memory)?;
    let (count, size, step) =
        (stack.count, stack.size, CHUNK_VALUES.div_ceil(stack.array.row_length()));
    let mut next = |first: usize| {
        let rows = step.min(count - first);
        let images = match stack.is_bytes() {
            true => Images::of_bytes(stack.array.next_bytes(rows)?, size),
            false => {
                stack.channels.images(stack.array.next_rows(rows)?, size, first).map_err(invalid)?
            }
        };
        options.reshape_all(images).map_err(invalid)
    };
    let mut images = next(0)?;
    images.reserve(count, memory).map_err(invalid)?;
    for first in (step..count).step_by(step) {
        images.append(next(first)?);
    }
    Ok(Images { doubt: stack.doubt, ..images })
}
