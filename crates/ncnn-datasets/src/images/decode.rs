//! One image file's bytes to grey levels.

use std::error::Error;
use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, GrayImage, ImageDecoder, ImageReader, RgbImage};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::size::MAX_SIDE;
use super::{Images, Levels, Size, grey};

/// Decodes by content, whatever the file's name, and turns a photo upright.
pub(super) fn decode(bytes: &[u8]) -> Result<Images, Box<dyn Error>> {
    let (mut image, orientation) = match bytes {
        [0xFF, 0xD8, ..] => jpeg(bytes)?,
        _ => other(bytes)?,
    };
    image.apply_orientation(orientation);
    let size = Size { height: image.height() as usize, width: image.width() as usize }.checked()?;
    Ok(Images { levels: levels(image)?, size })
}

/// `image` paints the rest of a cut JPEG grey, so its decoder is called directly, in strict mode.
fn jpeg(bytes: &[u8]) -> Result<(DynamicImage, Orientation), Box<dyn Error>> {
    let options = DecoderOptions::default()
        .set_strict_mode(true)
        .set_max_height(MAX_SIDE)
        .set_max_width(MAX_SIDE);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers()?;
    // The first channel of these is the grey image, and the others need no work.
    let has_grey = matches!(decoder.input_colorspace(), Some(ColorSpace::Luma | ColorSpace::YCbCr));
    let wanted = if has_grey { ColorSpace::Luma } else { ColorSpace::RGB };
    decoder.set_options(options.jpeg_set_out_colorspace(wanted));
    let pixels = decoder.decode()?;
    let (width, height) = decoder.dimensions().ok_or("it has no size")?;
    let image = if has_grey {
        GrayImage::from_raw(width as u32, height as u32, pixels).map(DynamicImage::from)
    } else {
        RgbImage::from_raw(width as u32, height as u32, pixels).map(DynamicImage::from)
    };
    let orientation = decoder.exif().and_then(|exif| Orientation::from_exif_chunk(exif));
    Ok((image.ok_or("it has too few pixels")?, orientation.unwrap_or(Orientation::NoTransforms)))
}

fn other(bytes: &[u8]) -> Result<(DynamicImage, Orientation), Box<dyn Error>> {
    let mut decoder = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?.into_decoder()?;
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    Ok((DynamicImage::from_decoder(decoder)?, orientation))
}

/// Drops any alpha channel, and keeps every bit of a deep image.
fn levels(image: DynamicImage) -> Result<Levels, String> {
    let colour = image.color();
    if colour.bytes_per_pixel() > colour.channel_count() {
        return Levels::of_floats(image.into_rgb32f().pixels().map(|rgb| grey(rgb.0)).collect());
    }
    Ok(Levels::Bytes(if colour.has_color() {
        image.into_rgb8().pixels().map(|rgb| (grey(rgb.0.map(f32::from)) + 0.5) as u8).collect()
    } else {
        image.into_luma8().into_raw()
    }))
}

impl Levels {
    /// Takes floats that are on the scale from 0 to 1. Noise may carry them a little beyond it.
    pub(super) fn of_floats(floats: Vec<f32>) -> Result<Self, String> {
        match floats.iter().find(|level| !(-0.5..=1.5).contains(*level)) {
            Some(level) => Err(format!(
                "a pixel is {level}, but floating-point images must run from 0 to 1\n  \
                 help: rescale them, or save levels from 0 to 255 as uint8"
            )),
            None => Ok(Self::Floats(floats)),
        }
    }
}
