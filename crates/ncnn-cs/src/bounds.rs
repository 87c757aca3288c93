//! Limits on the pixels of a solver's images.

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::require;

/// Limits on every pixel, which hold throughout the iteration. In a file they are `[low, high]` or
/// `"non-negative"`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", expecting = "expected `[low, high]` or \"non-negative\"")]
pub enum Bounds {
    /// From 0 up.
    NonNegative,
    /// `[low, high]`.
    #[serde(untagged)]
    Box([f32; 2]),
}

impl Bounds {
    pub(crate) fn range(bounds: Option<Self>) -> [f32; 2] {
        match bounds {
            None => [f32::NEG_INFINITY, f32::INFINITY],
            Some(Self::NonNegative) => [0.0, f32::INFINITY],
            Some(Self::Box(range)) => range,
        }
    }

    /// Takes away a solver's `bounds` and `clip`, and gives the range that they kept images in.
    pub(crate) fn lift(bounds: &mut Option<Self>, clip: &mut bool) -> [f32; 2] {
        let range = Self::range(bounds.take());
        if std::mem::take(clip) { range.map(|bound| bound.clamp(0.0, 1.0)) } else { range }
    }

    pub(crate) fn check(bounds: Option<Self>) -> Result<(), Error> {
        let Some(Self::Box([low, high])) = bounds else { return Ok(()) };
        let holds = low < high && low.is_finite() && high.is_finite();
        require(holds, "bounds", "must be two finite, rising numbers, or \"non-negative\"")
    }
}
