//! Every page of a TIFF file.

use std::io::Cursor;

use image::metadata::Orientation;
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::{ByteOrder, Tag};
use tiff::{ColorType, TiffError};

use super::fault::Fault;
use super::pixels::{Alpha, Channels, Colour, Planes, Sample};
use super::set::Levels;
use super::{Images, Size};

/// Values of the tag `PhotometricInterpretation`.
const BLACK_IS_ZERO: u16 = 1;
const PALETTE: u16 = 3;
/// The bits of `NewSubfileType` that mark a thumbnail and a mask.
const NOT_A_PAGE: u32 = 0b101;

type Reader = Decoder<Cursor<Vec<u8>>>;

impl From<TiffError> for Fault {
    fn from(error: TiffError) -> Self {
        match error {
            TiffError::UnsupportedError(cause) => Self::Unsupported(cause.to_string()),
            TiffError::LimitsExceeded => Self::Unsupported("a page is too large".to_owned()),
            _ => Self::Damaged(error.to_string()),
        }
    }
}

/// Calls `take` with each page, until it has had enough. A page may take `most_bytes`.
pub(super) fn pages(
    bytes: Vec<u8>,
    planes: Planes,
    most_bytes: usize,
    mut take: impl FnMut(Images) -> Result<bool, Fault>,
) -> Result<(), Fault> {
    let mut limits = Limits::default();
    (limits.decoding_buffer_size, limits.intermediate_buffer_size) = (most_bytes, most_bytes);
    let mut reader = Decoder::new(Cursor::new(bytes))?.with_limits(limits);
    for index in 0.. {
        let kind = reader.find_tag_unsigned::<u32>(Tag::NewSubfileType)?.unwrap_or(0);
        let is_page = index == 0 || kind & NOT_A_PAGE == 0;
        if is_page && !take(page(&mut reader, index, planes)?)? || !reader.more_images() {
            break;
        }
        reader.next_image()?;
    }
    Ok(())
}

/// The `tiff` crate refuses a palette, but reads its indices if the page calls them grey levels.
fn relabel_as_grey(reader: &mut Reader, index: usize) -> Result<(), Fault> {
    let encode = match reader.byte_order() {
        ByteOrder::LittleEndian => u16::to_le_bytes,
        ByteOrder::BigEndian => u16::to_be_bytes,
    };
    let directory = reader.ifd_pointer().map_or(0, |pointer| pointer.0 as usize);
    let bytes = reader.inner().get_mut();
    // A directory is a count, and entries of a tag, a type, a count and a value.
    let (count, entry, value) = if bytes[2..4] == encode(43) { (8, 20, 12) } else { (2, 12, 8) };
    let mut entries =
        bytes.get_mut(directory + count..).unwrap_or_default().chunks_exact_mut(entry);
    if let Some(entry) =
        entries.find(|it| it[..2] == encode(Tag::PhotometricInterpretation.to_u16()))
    {
        entry[value..value + 2].copy_from_slice(&encode(BLACK_IS_ZERO));
    }
    Ok(reader.seek_to_image(index)?)
}

fn page(reader: &mut Reader, index: usize, planes: Planes) -> Result<Images, Fault> {
    let (width, height) = reader.dimensions()?;
    let size = Size { height: height as usize, width: width as usize }.checked()?;
    let mut palette = None;
    if reader.find_tag_unsigned(Tag::PhotometricInterpretation)? == Some(PALETTE) {
        palette = Some(reader.get_tag_u16_vec(Tag::ColorMap)?);
        relabel_as_grey(reader, index)?;
    }
    let kind = reader.colortype()?;
    let (bits, count) = (kind.bit_depth(), usize::from(kind.num_samples()));
    let extra = reader.find_tag_unsigned_vec::<u16>(Tag::ExtraSamples)?.unwrap_or_default();
    let alpha = match (extra.first(), kind) {
        (Some(1), _) => Alpha::Premultiplied,
        (Some(2), _) | (None, ColorType::RGBA(_)) => Alpha::Straight,
        _ => Alpha::None,
    };
    let colour = match kind {
        ColorType::RGB(_) | ColorType::RGBA(_) => Colour::Rgb,
        ColorType::CMYK(_) | ColorType::CMYKA(_) => Colour::Cmyk,
        ColorType::YCbCr(_) => Colour::YCbCr,
        ColorType::Gray(_) | ColorType::GrayA(_) => Colour::Grey,
        ColorType::Multiband { num_samples: 2, .. } if alpha != Alpha::None => Colour::Grey,
        _ => {
            return Err(Fault::Unsupported(format!("its pixels are {kind:?}, not grey or colour")));
        }
    };

    let mut decoded = DecodingResult::U8(Vec::new());
    let layout = reader.read_image_to_buffer(&mut decoded)?;
    let (mut values, mut sample) = floats(decoded);
    if bits < 8 {
        values = unpacked(&values, bits, size.width * count / layout.planes);
    }
    if layout.planes > 1 && values.len() >= count * size.pixels() {
        let pixel = |at: usize| values[at % count * size.pixels() + at / count];
        values = (0..count * size.pixels()).map(pixel).collect();
    }
    if values.len() != count * size.pixels() {
        return Err(Fault::Unsupported("its channels are not all the size of the page".to_owned()));
    }
    let mut channels = Channels { count, colour, alpha, sample };
    if let Some(palette) = palette {
        // It lists all reds, then all greens and then all blues. Some programs write 8 bits of the 16.
        let (colours, is_narrow) = (palette.len() / 3, palette.iter().all(|&level| level < 256));
        let level = |at: usize| f32::from(if is_narrow { palette[at] } else { palette[at] >> 8 });
        if values.iter().step_by(count).any(|&index| index as usize >= colours) {
            return Err(Fault::Damaged("a pixel is not in the palette".to_owned()));
        }
        let with_colour = |pixel: &[f32]| {
            let [red, green, blue] =
                [0, 1, 2].map(|channel| level(channel * colours + pixel[0] as usize));
            [red, green, blue, pixel.get(1).copied().unwrap_or(255.0)]
        };
        values = values.chunks(count).flat_map(with_colour).collect();
        sample = Sample::Unsigned(255);
        channels = Channels { count: 4, colour: Colour::Rgb, alpha, sample };
    } else if bits < 8 {
        values.iter_mut().for_each(|value| *value *= f32::from(255 / ((1_u8 << bits) - 1)));
    }
    let orientation = reader.find_tag_unsigned(Tag::Orientation)?.and_then(Orientation::from_exif);
    let image = channels.image(values, size, index, planes).map_err(Fault::Other)?;
    Ok(orientation.into_iter().fold(image, upright))
}

fn floats(decoded: DecodingResult) -> (Vec<f32>, Sample) {
    macro_rules! cast {
        ($values:ident, $sample:expr) => {
            ($values.into_iter().map(|value| value as f32).collect(), $sample)
        };
    }
    match decoded {
        DecodingResult::U8(values) => cast!(values, Sample::Unsigned(u8::MAX.into())),
        DecodingResult::U16(values) => cast!(values, Sample::Unsigned(u16::MAX)),
        DecodingResult::U32(values) => cast!(values, Sample::Whole),
        DecodingResult::U64(values) => cast!(values, Sample::Whole),
        DecodingResult::I8(values) => cast!(values, Sample::Whole),
        DecodingResult::I16(values) => cast!(values, Sample::Whole),
        DecodingResult::I32(values) => cast!(values, Sample::Whole),
        DecodingResult::I64(values) => cast!(values, Sample::Whole),
        DecodingResult::F16(values) => (values.into_iter().map(f32::from).collect(), Sample::Float),
        DecodingResult::F32(values) => (values, Sample::Float),
        DecodingResult::F64(values) => cast!(values, Sample::Float),
    }
}

/// Values of 1, 2 or 4 bits, from the bytes that hold them. Each row of `length` starts a new byte.
fn unpacked(bytes: &[f32], bits: u8, length: usize) -> Vec<f32> {
    let bits = usize::from(bits);
    let value = move |row: &[f32], at: usize| {
        let pair = [0, 1].map(|next| row.get(at * bits / 8 + next).map_or(0, |&byte| byte as u8));
        f32::from(u16::from_be_bytes(pair) >> (16 - bits - at * bits % 8) & ((1 << bits) - 1))
    };
    let rows = bytes.chunks((length * bits).div_ceil(8));
    rows.flat_map(|row| (0..length).map(move |at| value(row, at))).collect()
}

fn upright(image: Images, orientation: Orientation) -> Images {
    let Size { height, width } = image.size;
    let code = orientation.to_exif();
    let size = if code > 4 { Size { height: width, width: height } } else { image.size };
    let source = |at: usize| {
        let (plane, at) = (at / size.pixels(), at % size.pixels());
        let (down, across) = (at / size.width, at % size.width);
        let (row, column) = if code > 4 { (across, down) } else { (down, across) };
        let row = if [3, 4, 6, 7].contains(&code) { height - 1 - row } else { row };
        let column = if [2, 3, 7, 8].contains(&code) { width - 1 - column } else { column };
        plane * size.pixels() + row * width + column
    };
    let levels = match &image.levels {
        _ if code == 1 => return image,
        Levels::Bytes(bytes) => {
            Levels::Bytes((0..bytes.len()).map(|at| bytes[source(at)]).collect())
        }
        Levels::Floats(floats) => {
            Levels::Floats((0..floats.len()).map(|at| floats[source(at)]).collect())
        }
    };
    Images { levels, size, ..image }
}
