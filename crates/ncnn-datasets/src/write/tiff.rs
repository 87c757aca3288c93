//! Writing a stack of images as the pages of a TIFF file.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use tiff::TiffError;
use tiff::encoder::colortype::{ColorType, Gray16, Gray32Float, RGB16, RGB32Float};
use tiff::encoder::{TiffEncoder, TiffKindBig, TiffValue};

use crate::array::shape_text;
use crate::file::invalid_input;
use crate::images::{Size, sixteen_bits};

/// More than the tags of a page take, apart from its list of strips.
const TAG_BYTES: f64 = 512.0;

#[derive(Clone, Copy)]
pub(super) enum Samples {
    Float,
    Whole { black: f32, white: f32 },
}

enum Encoder {
    Classic(TiffEncoder<BufWriter<File>>),
    Big(TiffEncoder<BufWriter<File>, TiffKindBig>),
}

/// The encoder goes back to link each page to the last, so it writes to a temporary file.
pub(super) struct TiffWriter {
    encoder: Encoder,
    file: File,
    size: Size,
    is_colour: bool,
    samples: Samples,
}

fn io_error(error: TiffError) -> io::Error {
    match error {
        TiffError::IoError(cause) => cause,
        other => io::Error::other(other),
    }
}

/// Whether the file may pass 4 GiB, beyond which only BigTIFF can point.
fn needs_big_tiff(shape: &[usize], samples: Samples) -> bool {
    let sample_bytes = if let Samples::Float = samples { 4.0 } else { 2.0 };
    let page_bytes = shape[1..].iter().fold(sample_bytes, |bytes, &length| bytes * length as f64);
    // A strip has a million bytes, and takes 8 more in the list.
    shape[0] as f64 * (page_bytes * 1.0001 + TAG_BYTES) > f64::from(u32::MAX)
}

impl TiffWriter {
    pub(super) fn new(shape: &[usize], samples: Samples) -> io::Result<Self> {
        let ([(1..), height, width] | [(1..), height, width, 3]) = *shape else {
            return Err(invalid_input(format!(
                "TIFF holds images, and this array's shape is {}\n  help: end the name in .npy, .mat or .csv",
                shape_text(shape)
            )));
        };
        let size = Size { height, width }.checked().map_err(invalid_input)?;
        if let Samples::Whole { black, white } = samples
            && !(white - black).is_finite()
        {
            return Err(invalid_input(format!("levels from {black} to {white} are not finite")));
        }
        let file = tempfile::tempfile().map_err(|cause| {
            let folder = std::env::temp_dir();
            let text = format!("a TIFF needs a temporary file in {}: {cause}", folder.display());
            io::Error::new(cause.kind(), text)
        })?;
        let sink = BufWriter::new(file.try_clone()?);
        let encoder = match needs_big_tiff(shape, samples) {
            true => TiffEncoder::new_big(sink).map(Encoder::Big),
            false => TiffEncoder::new(sink).map(Encoder::Classic),
        };
        let is_colour = shape.len() == 4;
        Ok(Self { encoder: encoder.map_err(io_error)?, file, size, is_colour, samples })
    }

    pub(super) fn add_page(&mut self, levels: &[f32]) -> io::Result<()> {
        match self.samples {
            Samples::Float if self.is_colour => self.write::<RGB32Float>(levels),
            Samples::Float => self.write::<Gray32Float>(levels),
            Samples::Whole { black, white } => {
                let scale = |level: &f32| sixteen_bits((level - black) / (white - black));
                let whole = Vec::from_iter(levels.iter().map(scale));
                if self.is_colour {
                    self.write::<RGB16>(&whole)
                } else {
                    self.write::<Gray16>(&whole)
                }
            }
        }
    }

    fn write<C: ColorType>(&mut self, samples: &[C::Inner]) -> io::Result<()>
    where
        [C::Inner]: TiffValue,
    {
        let (width, height) = (self.size.width as u32, self.size.height as u32);
        match &mut self.encoder {
            Encoder::Classic(encoder) => encoder.write_image::<C>(width, height, samples),
            Encoder::Big(encoder) => encoder.write_image::<C>(width, height, samples),
        }
        .map_err(io_error)
    }

    pub(super) fn finish(mut self, out: &mut dyn Write) -> io::Result<()> {
        // Each page ends with a seek, which empties the buffer, so no error is lost here.
        drop(self.encoder);
        self.file.rewind()?;
        io::copy(&mut io::BufReader::with_capacity(1 << 18, self.file), out).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stack_is_big_tiff_from_4_gib_on() {
        assert!(!needs_big_tiff(&[1000, 1024, 1024], Samples::Float));
        assert!(needs_big_tiff(&[1024, 1024, 1024], Samples::Float));
        assert!(!needs_big_tiff(&[1024, 1024, 1024], Samples::Whole { black: 0.0, white: 1.0 }));
        assert!(needs_big_tiff(&[20_000_000, 1, 1], Samples::Float));
    }
}
