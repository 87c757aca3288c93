//! One image file's bytes to levels.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{
    DynamicImage, GrayImage, ImageDecoder, ImageError, ImageFormat, ImageReader, RgbImage,
};
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::fault::Fault;
use super::loading::Loading;
use super::pixels::{Channels, Planes, Sample, grey};
use super::{Images, Size, tiff};
use crate::file::MAX_INFLATION;

/// The bytes that a page may take when it is decoded, however short its file is.
const FREE_BYTES: u64 = 1 << 30;

impl From<ImageError> for Fault {
    fn from(error: ImageError) -> Self {
        match error {
            ImageError::Unsupported(_) | ImageError::Limits(_) => {
                Self::Unsupported(error.to_string())
            }
            _ => Self::Damaged(error.to_string()),
        }
    }
}

impl From<DecodeErrors> for Fault {
    fn from(error: DecodeErrors) -> Self {
        let cause = error.to_string();
        // The decoder has no kind of error for 12 bits, or for arithmetic or lossless coding.
        let is_limit = ["support", "limit"].iter().any(|word| cause.to_lowercase().contains(word));
        if is_limit { Self::Unsupported(cause) } else { Self::Damaged(cause) }
    }
}

/// Decodes by content, whatever the file's name, and turns a photo upright. `take` gets each page,
/// and says whether it wants more.
pub(super) fn decode(
    bytes: Vec<u8>,
    loading: &Loading,
    mut take: impl FnMut(Images) -> Result<bool, Fault>,
) -> Result<(), Fault> {
    let planes = loading.planes;
    // A page and its levels are held side by side.
    let most_bytes = FREE_BYTES.max(bytes.len() as u64 * MAX_INFLATION).min(loading.memory / 2);
    let (mut image, orientation) = match &bytes[..] {
        [] => return Err(Fault::Damaged("the file is empty".to_owned())),
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => {
            return tiff::pages(bytes, planes, most_bytes as usize, take);
        }
        [0xFF, 0xD8, ..] => jpeg(&bytes, planes)?,
        _ => other(&bytes, image::guess_format(&bytes)?, most_bytes)?,
    };
    image.apply_orientation(orientation);
    take(levels(image, planes)?).map(drop)
}

/// `image` paints the rest of a cut JPEG grey, so its decoder is called directly, in strict mode.
fn jpeg(bytes: &[u8], planes: Planes) -> Result<(DynamicImage, Orientation), Fault> {
    let options = DecoderOptions::default()
        .set_strict_mode(true)
        .set_max_height(u16::MAX.into())
        .set_max_width(u16::MAX.into());
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers()?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    Size { height, width }.checked()?;
    // The first channel of YCbCr is the grey image, and the others then need no work.
    let has_grey = match decoder.input_colorspace() {
        Some(ColorSpace::YCbCr) => planes == Planes::Grey,
        other => other == Some(ColorSpace::Luma),
    };
    let wanted = if has_grey { ColorSpace::Luma } else { ColorSpace::RGB };
    decoder.set_options(options.jpeg_set_out_colorspace(wanted));
    let pixels = decoder.decode()?;
    let image = if has_grey {
        GrayImage::from_raw(width as u32, height as u32, pixels).map(DynamicImage::from)
    } else {
        RgbImage::from_raw(width as u32, height as u32, pixels).map(DynamicImage::from)
    };
    let orientation = decoder.exif().and_then(|exif| Orientation::from_exif_chunk(exif));
    let image = image.ok_or_else(|| Fault::Damaged("it has too few pixels".to_owned()))?;
    Ok((image, orientation.unwrap_or(Orientation::NoTransforms)))
}

fn other(
    bytes: &[u8],
    format: ImageFormat,
    most_bytes: u64,
) -> Result<(DynamicImage, Orientation), Fault> {
    if format == ImageFormat::Png
        && image::codecs::png::PngDecoder::new(Cursor::new(bytes))?.is_apng()?
    {
        return Err(Fault::Unsupported(
            "it is an animated PNG; a TIFF may have several pages".to_owned(),
        ));
    }
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    let (width, height) = decoder.dimensions();
    let size = Size { height: height as usize, width: width as usize }.checked()?;
    if decoder.total_bytes() > most_bytes {
        return Err(Fault::Other(format!(
            "an image of {size} takes {:.1} GB, which is more than the memory or its file can hold",
            decoder.total_bytes() as f64 / 1e9
        )));
    }
    let orientation = decoder.orientation()?;
    Ok((DynamicImage::from_decoder(decoder)?, orientation))
}

/// Keeps every bit of a deep image.
fn levels(image: DynamicImage, planes: Planes) -> Result<Images, Fault> {
    let size = Size { height: image.height() as usize, width: image.width() as usize }.checked()?;
    let colour = image.color();
    let (values, sample) = match image {
        DynamicImage::ImageLuma8(greys) => {
            return Ok(Images::of_bytes(greys.into_raw(), size).repeated(planes.count()));
        }
        DynamicImage::ImageRgb8(colours) if planes == Planes::Rgb => {
            let mut bytes = Vec::with_capacity(colours.len());
            (0..3).for_each(|plane| bytes.extend(colours.pixels().map(|rgb| rgb[plane])));
            return Ok(Images::of_bytes(bytes, size));
        }
        DynamicImage::ImageRgb8(colours) => {
            let greys = colours.pixels().map(|rgb| (grey(rgb.0.map(f32::from)) + 0.5) as u8);
            return Ok(Images::of_bytes(greys.collect(), size));
        }
        _ if colour.bytes_per_pixel() == colour.channel_count() => {
            let values = image.as_bytes().iter().copied().map(f32::from).collect();
            (values, Sample::Unsigned(u8::MAX.into()))
        }
        _ => {
            let pairs = image.as_bytes().as_chunks().0.iter();
            (
                pairs.map(|&pair| u16::from_ne_bytes(pair).into()).collect(),
                Sample::Unsigned(u16::MAX),
            )
        }
    };
    Channels::usual(colour.channel_count().into(), sample)
        .image(values, size, 0, planes)
        .map_err(Fault::Other)
}
