//! Images in a NumPy array.

use std::path::Path;

use npyz::TypeChar;

use super::{ImageOptions, Images, Levels, Size, grey};
use crate::Error;
use crate::npy::NpyReader;

pub(super) fn read(path: &Path, options: &ImageOptions) -> Result<Images, Error> {
    let invalid = |cause| Error::invalid(path, cause);
    let mut array = NpyReader::open(path)?;
    let (rows, height, width, channels) = match *array.shape() {
        [height, width] => (height, height, width, 1),
        [count, height, width] | [count, 1, height, width] => {
            (options.taken(count), height, width, 1)
        }
        [count, height, width, channels @ (1 | 3 | 4)] => {
            (options.taken(count), height, width, channels)
        }
        ref shape => {
            return Err(invalid(format!("its shape is {shape:?}, not (count, height, width)")));
        }
    };
    let size = Size { height, width }.checked().map_err(|cause| invalid(cause.to_string()))?;

    let white = match array.kind() {
        (TypeChar::Uint, 1) if channels == 1 => {
            return Ok(Images { levels: Levels::Bytes(array.next_bytes(rows)?), size });
        }
        (TypeChar::Float | TypeChar::Bool, _) => None,
        (TypeChar::Uint, 2) => Some(65_535.0),
        _ => Some(255.0),
    };
    let mut values = array.next_rows(rows)?;
    if let Some(white) = white {
        if let Some(value) = values.iter().find(|value| !(0.0..=white).contains(*value)) {
            return Err(invalid(format!(
                "a pixel is {value}, but whole-number images must run from 0 to 255\n  \
                 help: save them as uint16, or as floats from 0 to 1"
            )));
        }
        values.iter_mut().for_each(|value| *value /= white);
    }
    if channels > 1 {
        values = values.chunks_exact(channels).map(|rgb| grey([rgb[0], rgb[1], rgb[2]])).collect();
    }
    Ok(Images { levels: Levels::of_floats(values).map_err(invalid)?, size })
}
