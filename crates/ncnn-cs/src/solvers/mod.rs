//! The methods that need no training.

mod admm;
mod art;
mod omp;
mod penalised;

use serde::{Deserialize, Serialize};

pub use art::{Art, RowOrder};
pub use omp::Omp;
pub use penalised::{Lambda, Lasso, TotalVariation};

use crate::Error;
use crate::error::require;

/// The most iterations or sweeps that can be asked for.
const MOST_ITERATIONS: usize = 100_000_000;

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
    fn range(bounds: Option<Self>) -> [f32; 2] {
        match bounds {
            None => [f32::NEG_INFINITY, f32::INFINITY],
            Some(Self::NonNegative) => [0.0, f32::INFINITY],
            Some(Self::Box(range)) => range,
        }
    }

    fn check(bounds: Option<Self>) -> Result<(), Error> {
        let Some(Self::Box([low, high])) = bounds else { return Ok(()) };
        let holds = low < high && low.is_finite() && high.is_finite();
        require(holds, "bounds", "must be two finite, rising numbers, or \"non-negative\"")
    }
}

fn require_tolerance(tolerance: f32) -> Result<(), Error> {
    require((0.0..1.0).contains(&tolerance), "tolerance", "must be at least 0 and below 1")
}
