//! The channels of a pixel to one grey value or to three planes, the same for every format.

use super::set::Levels;
use super::{Depth, Images, Size};
use crate::file::first_not_finite;

/// The grey of a colour, by ITU-R BT.601 as in JPEG.
pub(super) fn grey([red, green, blue]: [f32; 3]) -> f32 {
    green + 0.299 * (red - green) + 0.114 * (blue - green)
}

/// What each image is loaded as.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Planes {
    Grey,
    Rgb,
}

impl Planes {
    pub(super) fn count(self) -> usize {
        if self == Self::Rgb { 3 } else { 1 }
    }
}

/// The type that a file holds its values in.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sample {
    /// Whole numbers from 0 to this.
    Unsigned(u16),
    /// Signed or wider whole numbers, whose type says nothing of their range.
    Whole,
    Float,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Colour {
    Grey,
    Rgb,
    Cmyk,
    /// As in JPEG. The first channel is the grey image.
    YCbCr,
}

/// What the channel after the colour's is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Alpha {
    None,
    Straight,
    Premultiplied,
}

/// How the values of each pixel lie side by side.
#[derive(Clone, Copy)]
pub(super) struct Channels {
    pub(super) count: usize,
    pub(super) colour: Colour,
    pub(super) alpha: Alpha,
    pub(super) sample: Sample,
}

impl Channels {
    /// Grey or RGB, with alpha as a second or fourth channel.
    pub(super) fn usual(count: usize, sample: Sample) -> Self {
        let colour = if count < 3 { Colour::Grey } else { Colour::Rgb };
        let alpha = if count.is_multiple_of(2) { Alpha::Straight } else { Alpha::None };
        Self { count, colour, alpha, sample }
    }

    /// A pixel's grey, or its red, green or blue `plane`, laid over white.
    fn flatten(self, pixel: &[f32], plane: Option<usize>) -> f32 {
        let white = match self.sample {
            Sample::Unsigned(ceiling) => f32::from(ceiling),
            Sample::Whole => 255.0,
            Sample::Float => 1.0,
        };
        let pick = |colour: [f32; 3]| plane.map_or_else(|| grey(colour), |plane| colour[plane]);
        let (level, rest) = match (self.colour, pixel) {
            (Colour::Rgb, [red, green, blue, rest @ ..]) => (pick([*red, *green, *blue]), rest),
            (Colour::Cmyk, [cyan, magenta, yellow, black, rest @ ..]) => {
                ((white - pick([*cyan, *magenta, *yellow])) * (1.0 - black / white), rest)
            }
            (Colour::YCbCr, [luma, blue, red, rest @ ..]) if plane.is_some() => {
                let [blue, red] = [blue, red].map(|chroma| chroma - (white + 1.0) / 2.0);
                let offsets = [1.402 * red, -0.344_136 * blue - 0.714_136 * red, 1.772 * blue];
                ((luma + pick(offsets)).clamp(0.0, white), rest)
            }
            _ => (pixel[0], &pixel[1..]),
        };
        let cover = rest.first().map_or(1.0, |alpha| (alpha / white).clamp(0.0, 1.0));
        match self.alpha {
            Alpha::None => level,
            Alpha::Straight => level * cover + white * (1.0 - cover),
            Alpha::Premultiplied => level + white * (1.0 - cover),
        }
    }

    /// Images of these values. `first` is the first one's place in its file, from 0.
    pub(super) fn images(
        self,
        mut values: Vec<f32>,
        size: Size,
        first: usize,
        planes: Planes,
    ) -> Result<Images, String> {
        if let Some(at) = first_not_finite(&values) {
            let (image, pixel) = (at / self.count / size.pixels(), at / self.count % size.pixels());
            return Err(format!(
                "image {}, row {}, column {} is {}, which is not a finite number",
                first + image + 1,
                pixel / size.width + 1,
                pixel % size.width + 1,
                values[at]
            ));
        }
        if planes == Planes::Rgb {
            let mut levels = Vec::with_capacity(values.len() / self.count * 3);
            for image in values.chunks_exact(self.count * size.pixels()) {
                for plane in [0, 1, 2].map(Some) {
                    levels.extend(image.chunks_exact(self.count).map(|it| self.flatten(it, plane)));
                }
            }
            values = levels;
        } else if self.count > 1 {
            values = values.chunks_exact(self.count).map(|it| self.flatten(it, None)).collect();
        }
        let largest =
            values.iter().fold(0.0, |largest: f32, value| largest.max(value.abs())).round();
        let depth = |ceiling| Some(Depth { ceiling, largest, chosen_white: None });
        let depth = match self.sample {
            Sample::Unsigned(ceiling) => depth(Some(ceiling.into())),
            Sample::Whole => depth(None),
            Sample::Float => None,
        };
        Ok(Images::new(Levels::Floats(values), size, depth))
    }

    /// As [`images`](Self::images) for one image, whose 8 bits stay 8 bits.
    pub(super) fn image(
        self,
        values: Vec<f32>,
        size: Size,
        page: usize,
        planes: Planes,
    ) -> Result<Images, String> {
        Ok(match self.images(values, size, page, planes)? {
            Images { levels: Levels::Floats(greys), .. }
                if self.sample == Sample::Unsigned(255) =>
            {
                Images::of_bytes(greys.into_iter().map(|grey| (grey + 0.5) as u8).collect(), size)
            }
            image => image,
        })
    }
}
