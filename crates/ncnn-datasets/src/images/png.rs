//! Writing an image.

use std::io::{self, Write};

use image::codecs::png::PngEncoder;
use image::{ColorType, ImageEncoder};

use super::Size;
use super::set::{byte, sixteen_bits};
use crate::file::invalid_input;

/// Writes one image as an 8-bit grey PNG. Levels outside [0, 1] are clipped.
pub fn write_png(out: &mut (impl Write + ?Sized), pixels: &[f32], size: Size) -> io::Result<()> {
    write(out, pixels, size, ColorType::L8)
}

/// As [`write_png`], in colour. Each pixel has its red, green and blue side by side.
pub fn write_colour_png(
    out: &mut (impl Write + ?Sized),
    levels: &[f32],
    size: Size,
) -> io::Result<()> {
    write(out, levels, size, ColorType::Rgb8)
}

/// As [`write_png`] or [`write_colour_png`], with 16 bits.
pub fn write_png16(
    out: &mut (impl Write + ?Sized),
    levels: &[f32],
    size: Size,
    is_colour: bool,
) -> io::Result<()> {
    write(out, levels, size, if is_colour { ColorType::Rgb16 } else { ColorType::L16 })
}

fn write(out: impl Write, levels: &[f32], size: Size, colour: ColorType) -> io::Result<()> {
    let size = size.checked().map_err(invalid_input)?;
    let expected = size.pixels() * usize::from(colour.channel_count());
    if levels.len() != expected {
        let count = levels.len();
        return Err(invalid_input(format!(
            "an image of {size} has {expected} levels, not {count}"
        )));
    }
    let bytes: Vec<u8> = match colour.bytes_per_pixel() / colour.channel_count() {
        1 => levels.iter().copied().map(byte).collect(),
        _ => levels.iter().flat_map(|&level| sixteen_bits(level).to_ne_bytes()).collect(),
    };
    PngEncoder::new(out)
        .write_image(&bytes, size.width as u32, size.height as u32, colour.into())
        .map_err(io::Error::other)
}
