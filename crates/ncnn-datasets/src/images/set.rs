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

/// As [`byte`], with 16 bits.
pub(crate) fn sixteen_bits(level: f32) -> u16 {
    (level * 65_535.0).round() as u16
}

/// Grey images of one size, with pixels row by row. Whole numbers are divided by their
/// [white](Depth::white), and floating-point ones stay as they are.
///
/// A colour image is three of them in a row: its red, green and blue planes.
#[derive(Debug, Clone, PartialEq)]
pub struct Images {
    pub(super) levels: Levels,
    pub(super) size: Size,
    pub(super) depth: Option<Depth>,
    /// One for each image, whatever its planes, or none.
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
    Err(memory_refusal(&format!("{count} images of {size}"), bytes))
}

pub(super) fn memory_refusal(images: &str, bytes: f64) -> String {
    format!(
        "{images} need {:.1} GB of memory, which is too much\n  \
         help: take fewer with {}, or make them smaller with {} or {}",
        bytes / 1e9,
        setting!("limit = N"),
        setting!("resize = \"HxW\""),
        setting!("crop = \"HxW\"")
    )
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

    /// The file of each image, and its page, if they come from image files. The three planes of a
    /// colour image share one name.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Says how an array was read that might have been meant otherwise.
    pub fn doubt(&self) -> Option<&str> {
        self.doubt.as_deref()
    }

    /// The number of images, or of planes if they are in colour.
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
        self.write_levels(index * out.len(), out);
    }

    /// Copies the part of one image that has this `size`, and its corner at `top` and `left`.
    ///
    /// # Panics
    ///
    /// If there is no such image, the window is not inside it, or `out` does not have its size.
    pub fn write_window(&self, index: usize, top: usize, left: usize, size: Size, out: &mut [f32]) {
        assert_eq!(out.len(), size.pixels(), "the buffer must hold the window");
        assert!(
            top + size.height <= self.height() && left + size.width <= self.width(),
            "the window must be inside the image"
        );
        for (row, out) in (top..).zip(out.chunks_exact_mut(size.width.max(1))) {
            self.write_levels(index * self.pixels() + row * self.width() + left, out);
        }
    }

    /// Makes each row of each image a signal, which is an image of one row. That settles any
    /// [`doubt`](Self::doubt). Images of several rows lose their names.
    pub fn into_signals(self) -> Self {
        let names = if self.height() == 1 { self.names } else { Vec::new() };
        Self { size: Size { height: 1, ..self.size }, names, doubt: None, ..self }
    }

    /// Fills `out` with the levels from the pixel `first` of the whole set on.
    fn write_levels(&self, first: usize, out: &mut [f32]) {
        let range = first..first + out.len();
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

    /// Each grey image as this many equal planes.
    pub(super) fn repeated(self, planes: usize) -> Self {
        fn repeat<T: Copy>(values: &[T], pixels: usize, planes: usize) -> Vec<T> {
            let each = values.chunks(pixels).flat_map(|image| std::iter::repeat_n(image, planes));
            Vec::from_iter(each).concat()
        }
        let levels = match &self.levels {
            _ if planes == 1 => return self,
            Levels::Bytes(bytes) => Levels::Bytes(repeat(bytes, self.pixels(), planes)),
            Levels::Floats(floats) => Levels::Floats(repeat(floats, self.pixels(), planes)),
        };
        Self { levels, ..self }
    }

    /// Keeps `count` images of this many `planes`.
    pub(super) fn truncate(&mut self, count: usize, planes: usize) {
        let values = count.saturating_mul(planes * self.pixels());
        match &mut self.levels {
            Levels::Bytes(bytes) => bytes.truncate(values),
            Levels::Floats(floats) => floats.truncate(values),
        }
        self.names.truncate(count);
    }

    /// Makes room for `count` images in all, each of this many `planes`, or says that they are too
    /// many for `memory` bytes.
    pub(super) fn reserve(
        &mut self,
        count: usize,
        planes: usize,
        memory: u64,
    ) -> Result<(), String> {
        let size = self.size;
        let bytes_each = if let Levels::Bytes(_) = self.levels { planes } else { 4 * planes };
        require_room(count, size, bytes_each, memory)?;
        let more = (count * planes).saturating_sub(self.count()) * self.pixels();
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

    /// Brings two sets to one scale, on which each type's white is the same white.
    fn match_depth(&mut self, other: &mut Self) {
        self.convert(other.depth);
        other.convert(self.depth);
        if let (Some(own), Some(other)) = (&mut self.depth, other.depth) {
            own.largest = own.largest.max(other.largest);
            own.ceiling = own.ceiling.and(other.ceiling);
        }
        other.depth = self.depth;
    }

    /// Gives sets of any sizes the depth that they would have as one set.
    pub(super) fn share_depth(sets: &mut [Self]) {
        let Some((first, rest)) = sets.split_first_mut() else { return };
        // The first pass finds the common depth, and the second hands it to every set.
        for _ in 0..2 {
            rest.iter_mut().for_each(|set| first.match_depth(set));
        }
    }

    /// Adds images of the same size.
    pub(super) fn append(&mut self, mut more: Self) {
        self.match_depth(&mut more);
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
