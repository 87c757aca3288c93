//! Sets of grey images.

mod array;
mod cache;
mod collection;
mod decode;
mod idx;
mod phantom;
mod reshape;
mod size;
mod source;

use std::io::{self, Write};

use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};

use crate::Error;
use crate::file::value_count;
pub use reshape::ImageOptions;
pub use size::Size;
pub use source::ImageSource;

/// Grey levels. Bytes stay bytes, which takes a quarter of the memory.
#[derive(Debug, Clone, PartialEq)]
enum Levels {
    Bytes(Vec<u8>),
    Floats(Vec<f32>),
}

fn level(byte: u8) -> f32 {
    f32::from(byte) / 255.0
}

/// The nearest byte to a level in [0, 1]. Levels outside are clipped.
fn byte(level: f32) -> u8 {
    (level * 255.0).round() as u8
}

/// The grey of a colour, by ITU-R BT.601 as in JPEG.
fn grey([red, green, blue]: [f32; 3]) -> f32 {
    green + 0.299 * (red - green) + 0.114 * (blue - green)
}

/// Grey images of one size, with levels from 0 (black) to 1 (white) and pixels row by row.
#[derive(Debug, Clone, PartialEq)]
pub struct Images {
    levels: Levels,
    size: Size,
}

impl Images {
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
        match &self.levels {
            Levels::Bytes(bytes) => {
                out.iter_mut().zip(&bytes[range]).for_each(|(out, &byte)| *out = level(byte));
            }
            Levels::Floats(floats) => out.copy_from_slice(&floats[range]),
        }
    }

    /// A set of one image.
    fn pick(&self, index: usize) -> Self {
        let range = index * self.pixels()..(index + 1) * self.pixels();
        let levels = match &self.levels {
            Levels::Bytes(bytes) => Levels::Bytes(bytes[range].to_vec()),
            Levels::Floats(floats) => Levels::Floats(floats[range].to_vec()),
        };
        Self { levels, size: self.size }
    }

    /// Makes room for `count` images in all, or says that they are too many.
    fn reserve(&mut self, count: usize) -> Result<(), Error> {
        let size = self.size;
        let more = value_count(&[count.saturating_sub(self.count()), self.pixels()]).ok();
        let reserved = more.and_then(|more| match &mut self.levels {
            Levels::Bytes(bytes) => bytes.try_reserve_exact(more).ok(),
            Levels::Floats(floats) => floats.try_reserve_exact(more).ok(),
        });
        reserved.ok_or_else(|| {
            let gigabytes = count as f64 * size.pixels() as f64 / 1e9;
            Error::Setting(format!(
                "{count} images of {size} need at least {gigabytes:.1} GB, which is too much\n  \
                 help: take fewer, or make them smaller with `--resize HxW` or `--crop HxW`"
            ))
        })
    }

    /// Adds images of the same size. One of more than 8 bits turns the whole set into floats.
    fn append(&mut self, more: Self) {
        match (&mut self.levels, more.levels) {
            (Levels::Bytes(bytes), Levels::Bytes(more)) => bytes.extend(more),
            (Levels::Floats(floats), Levels::Floats(more)) => floats.extend(more),
            (Levels::Floats(floats), Levels::Bytes(more)) => {
                floats.extend(more.into_iter().map(level));
            }
            (Levels::Bytes(bytes), Levels::Floats(more)) => {
                self.levels = Levels::Floats(bytes.drain(..).map(level).chain(more).collect());
            }
        }
    }
}

/// Writes one image as an 8-bit grey PNG. Levels outside [0, 1] are clipped.
pub fn write_png(out: &mut (impl Write + ?Sized), pixels: &[f32], size: Size) -> io::Result<()> {
    if pixels.len() != size.pixels() {
        let cause = format!("{} pixels do not fill an image of {size}", pixels.len());
        return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
    }
    let bytes: Vec<u8> = pixels.iter().copied().map(byte).collect();
    PngEncoder::new(out)
        .write_image(&bytes, size.width as u32, size.height as u32, ExtendedColorType::L8)
        .map_err(io::Error::other)
}
