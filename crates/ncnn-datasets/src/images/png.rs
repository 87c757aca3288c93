//! Writing an image.

use std::io::{self, Write};

use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};

use super::Size;
use super::set::byte;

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
