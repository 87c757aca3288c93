//! A set of grey images in memory.

use ncnn_columns::setting;

use super::{Depth, Size};
use crate::file::value_count;

/// Grey values as their files hold them. Bytes stay bytes, which takes a quarter of the memory.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Levels {
    Bytes(Vec<u8>),
    Floats(Vec<f32>),
}

/// The nearest byte to a level in [0, 1]. Levels outside are clipped.
pub(super) fn byte(level: f32) -> u8 {
    (level * 255.0).round() as u8
}

/// Grey images of one size, with pixels row by row. Whole numbers are divided by their
/// [white](Depth::white), and floating-point ones stay as they are.
#[derive(Debug, Clone, PartialEq)]
pub struct Images {
    pub(super) levels: Levels,
    pub(super) size: Size,
    pub(super) depth: Option<Depth>,
    /// One for each image, or none.
    pub(super) names: Vec<String>,
    pub(super) doubt: Option<String>,
}

/// Refuses `count` images that would not fit in `memory` bytes, or are beyond the limit.
pub(super) fn require_room(
    count: usize,
    size: Size,
    bytes_each: usize,
    memory: u64,
) -> Result<(), String> {
    let bytes = count as f64 * size.pixels() as f64 * bytes_each as f64;
    if bytes <= memory as f64 && value_count(&[count, size.pixels()]).is_ok() {
        return Ok(());
    }
    Err(format!(
        "{count} images of {size} need {:.1} GB of memory, which is too much\n  \
         help: take fewer with {}, or make them smaller with {} or {}",
        bytes / 1e9,
        setting!("limit = N"),
        setting!("resize = \"HxW\""),
        setting!("crop = \"HxW\"")
    ))
}

impl Images {
    pub(super) fn new(levels: Levels, size: Size, depth: Option<Depth>) -> Self {
        Self { levels, size, depth, names: Vec::new(), doubt: None }
    }

    pub(super) fn of_bytes(bytes: Vec<u8>, size: Size) -> Self {
        let largest = bytes.iter().copied().fold(0, u8::max).into();
        let depth = Depth { ceiling: Some(255.0), largest, chosen_white: None };
        Self::new(Levels::Bytes(bytes), size, Some(depth))
    }

    /// How the images' whole numbers become levels. Floating-point images have no depth.
    pub fn depth(&self) -> Option<Depth> {
        self.depth
    }

    /// Has this whole number become the level 1.
    pub fn with_white(self, white: f32) -> Self {
        Self { depth: self.depth.map(|depth| Depth { chosen_white: Some(white), ..depth }), ..self }
    }

    /// The file of each image, and its page, if they come from image files.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Says how an array was read that might have been meant otherwise.
    pub fn doubt(&self) -> Option<&str> {
        self.doubt.as_deref()
    }

    /// The number of images.
    pub fn count(&self) -> usize {
        let values = match &self.levels {
            Levels::Bytes(bytes) => bytes.len(),
            Levels::Floats(floats) => floats.len(),
        };
        values / self.pixels()
    }

    /// The size of each image.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The number of rows in each image.
    pub fn height(&self) -> usize {
        self.size.height
    }

    /// The number of pixels in a row.
    pub fn width(&self) -> usize {
        self.size.width
    }

    /// The number of pixels in each image.
    pub fn pixels(&self) -> usize {
        self.size.pixels()
    }

    /// Copies one image to `out`.
    ///
    /// # Panics
    ///
    /// If there is no such image, or `out` does not have [`pixels`](Self::pixels) values.
    pub fn write_f32(&self, index: usize, out: &mut [f32]) {
        assert_eq!(out.len(), self.pixels(), "the buffer must hold one image");
        let range = index * out.len()..(index + 1) * out.len();
        let white = self.depth.map_or(1.0, Depth::white);
        match &self.levels {
            Levels::Bytes(bytes) => {
                out.iter_mut()
                    .zip(&bytes[range])
                    .for_each(|(out, &it)| *out = f32::from(it) / white);
            }
            Levels::Floats(floats) => {
                out.iter_mut().zip(&floats[range]).for_each(|(out, value)| *out = value / white);
            }
        }
    }

    /// A set of one image.
    pub(super) fn pick(&self, index: usize) -> Self {
        let range = index * self.pixels()..(index + 1) * self.pixels();
        let levels = match &self.levels {
            Levels::Bytes(bytes) => Levels::Bytes(bytes[range].to_vec()),
            Levels::Floats(floats) => Levels::Floats(floats[range].to_vec()),
        };
        Self::new(levels, self.size, self.depth)
    }

    pub(super) fn truncate(&mut self, count: usize) {
        let values = count.saturating_mul(self.pixels());
        match &mut self.levels {
            Levels::Bytes(bytes) => bytes.truncate(values),
            Levels::Floats(floats) => floats.truncate(values),
        }
        self.names.truncate(count);
    }

    /// Makes room for `count` images in all, or says that they are too many for `memory` bytes.
    pub(super) fn reserve(&mut self, count: usize, memory: u64) -> Result<(), String> {
        let size = self.size;
        let bytes_each = if let Levels::Bytes(_) = self.levels { 1 } else { 4 };
        require_room(count, size, bytes_each, memory)?;
        let more = count.saturating_sub(self.count()) * self.pixels();
        let reserved = match &mut self.levels {
            Levels::Bytes(bytes) => bytes.try_reserve_exact(more),
            Levels::Floats(floats) => floats.try_reserve_exact(more),
        };
        reserved.or_else(|_| require_room(count, size, bytes_each, 0))
    }

    /// Brings whole numbers to the scale of another type, or with `None` to levels from 0 to 1.
    fn convert(&mut self, other: Option<Depth>) {
        let Some(own) = self.depth else { return };
        let factor = other.map_or(1.0, Depth::white_of_type) / own.white_of_type();
        if other.is_none() || factor > 1.0 {
            self.levels = Levels::Floats(match &self.levels {
                Levels::Bytes(bytes) => bytes.iter().map(|&it| f32::from(it) * factor).collect(),
                Levels::Floats(floats) => floats.iter().map(|value| value * factor).collect(),
            });
            self.depth = other.map(|other| Depth { largest: other.white_of_type(), ..other });
        }
    }

    /// Adds images of the same size. Where their types differ, each type's white is the same white.
    pub(super) fn append(&mut self, mut more: Self) {
        self.convert(more.depth);
        more.convert(self.depth);
        if let (Some(own), Some(other)) = (&mut self.depth, more.depth) {
            own.largest = own.largest.max(other.largest);
            own.ceiling = own.ceiling.and(other.ceiling);
        }
        match (&mut self.levels, more.levels) {
            (Levels::Bytes(bytes), Levels::Bytes(more)) => bytes.extend(more),
            (Levels::Floats(floats), Levels::Floats(more)) => floats.extend(more),
            (Levels::Floats(floats), Levels::Bytes(more)) => {
                floats.extend(more.into_iter().map(f32::from));
            }
            (Levels::Bytes(bytes), Levels::Floats(more)) => {
                self.levels = Levels::Floats(bytes.drain(..).map(f32::from).chain(more).collect());
            }
        }
        self.names.append(&mut more.names);
    }
}
