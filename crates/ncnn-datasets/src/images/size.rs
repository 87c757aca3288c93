use std::fmt;
use std::str::FromStr;

use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Error;

/// The most pixels of an image, which are those of 16,384x16,384. One side may have them all.
pub(super) const MAX_PIXELS: usize = 1 << 28;

/// The height and width of an image, in pixels. It is written `HxW`, or `N` for a square.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Size {
    /// The number of rows.
    pub height: usize,
    /// The number of pixels in a row.
    pub width: usize,
}

impl Size {
    /// A size with equal sides.
    pub const fn square(side: usize) -> Self {
        Self { height: side, width: side }
    }

    /// The number of pixels.
    pub const fn pixels(self) -> usize {
        self.height * self.width
    }

    pub(crate) fn checked(self) -> Result<Self, Error> {
        let fits = (1..=MAX_PIXELS).contains(&self.height.saturating_mul(self.width));
        fits.then_some(self).ok_or_else(|| {
            Error::Setting(format!(
                "the size is {self}, but an image must have 1 to {MAX_PIXELS} pixels (16384x16384)"
            ))
        })
    }
}

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}x{}", self.height, self.width)
    }
}

impl FromStr for Size {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (height, width) = text.split_once(['x', 'X', '×']).unwrap_or((text, text));
        match (height.trim().parse(), width.trim().parse()) {
            (Ok(height), Ok(width)) => Self { height, width }.checked(),
            _ => Err(Error::Setting(format!("`{text}` is not a size such as 64 or 48x64"))),
        }
    }
}

impl Serialize for Size {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SizeVisitor)
    }
}

struct SizeVisitor;

impl Visitor<'_> for SizeVisitor {
    type Value = Size;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a size such as 64 or \"48x64\"")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Size, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, side: i64) -> Result<Size, E> {
        self.visit_str(&side.to_string())
    }

    fn visit_u64<E: de::Error>(self, side: u64) -> Result<Size, E> {
        self.visit_str(&side.to_string())
    }
}
