//! What charts and image grids share: the embedded font, text layout and PNG encoding.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::sync::Once;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::Error;
use crate::text::one_line;

/// The embedded font's name, followed by what an SVG viewer should use if it lacks it.
const FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";
/// The text chunk that tells our pictures from other people's.
const SIGNATURE: (&str, &str) = ("Software", "ncnn-report");
pub(super) const INK: RGBColor = RGBColor(34, 34, 34);

pub(super) type Drawn<B> = Result<(), DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;

/// Text of this height in pixels, anchored at its left end and vertical middle.
pub(super) fn font(size: u32) -> TextStyle<'static> {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        let registered =
            plotters::style::register_font(FAMILY, FontStyle::Normal, dejavu::sans::regular());
        assert!(registered.is_ok(), "the embedded font is valid");
    });
    (FAMILY, size).into_font().color(&INK).pos(Pos::new(HPos::Left, VPos::Center))
}

pub(super) fn text_width(text: &str, size: u32) -> u32 {
    font(size).font.box_size(text).map_or(0, |(width, _)| width)
}

/// `text` on one line of at most `width` pixels, cut short if need be.
pub(super) fn fit(text: &str, size: u32, width: u32) -> String {
    let mut fitted: String = one_line(text).chars().take(width as usize).collect();
    if text_width(&fitted, size) <= width {
        return fitted;
    }
    let ends: Vec<_> = fitted.char_indices().map(|(end, _)| end).collect();
    let fitting = ends.partition_point(|&end| text_width(&fitted[..end], size) + size <= width);
    fitted.truncate(ends[fitting.saturating_sub(1)]);
    fitted + "…"
}

/// `text` on up to four lines of at most `width` pixels.
pub(super) fn wrap(text: &str, size: u32, width: u32) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        let is_last = lines.len() == 4;
        match lines.last_mut() {
            Some(line) if is_last || text_width(&format!("{line} {word}"), size) <= width => {
                line.extend([" ", word])
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines.iter().map(|line| fit(line, size, width)).collect()
}

/// Draws on a white bitmap and encodes it.
pub(super) fn png(
    (width, height): (u32, u32),
    draw: impl for<'a> FnOnce(&DrawingArea<BitMapBackend<'a>, Shift>) -> Drawn<BitMapBackend<'a>>,
) -> Result<Vec<u8>, Error> {
    let mut pixels = vec![u8::MAX; 3 * width as usize * height as usize];
    draw(&BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area())
        .map_err(Error::rendering("a picture"))?;
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let encode = || {
        encoder.add_text_chunk(SIGNATURE.0.into(), SIGNATURE.1.into())?;
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&pixels).and_then(|()| writer.finish())
    };
    encode().map_err(Error::rendering("a PNG file"))?;
    Ok(bytes)
}

/// Whether the file at `path` is a PNG that this crate drew.
pub fn is_own_picture(path: &Path) -> bool {
    let read = || png::Decoder::new(BufReader::new(File::open(path).ok()?)).read_info().ok();
    let is_signed = |reader: png::Reader<_>| {
        reader
            .info()
            .uncompressed_latin1_text
            .iter()
            .any(|it| (&*it.keyword, &*it.text) == SIGNATURE)
    };
    path.is_file() && read().is_some_and(is_signed)
}
