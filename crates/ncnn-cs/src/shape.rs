//! The size of an image.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Error;

/// 16,384 by 16,384.
const MOST_PIXELS: usize = 1 << 28;

/// The size of an image. A signal is an image of one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// The number of rows.
    pub height: usize,
    /// The number of pixels in a row.
    pub width: usize,
}

impl Shape {
    /// `height` rows of `width` pixels.
    pub const fn new(height: usize, width: usize) -> Self {
        Self { height, width }
    }

    /// The number of pixels.
    pub const fn pixels(self) -> usize {
        self.height * self.width
    }

    /// Refuses an image that is empty, or has more than 2²⁸ pixels.
    pub fn check(self) -> Result<(), Error> {
        if (1..=MOST_PIXELS).contains(&self.height.saturating_mul(self.width)) {
            return Ok(());
        }
        Err(Error::Unusable(format!(
            "the size is {self}, but an image must have from 1 to {MOST_PIXELS} pixels"
        )))
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}x{}", self.height, self.width)
    }
}
