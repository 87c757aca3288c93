//! What ART is asked to do.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::{Bounds, Stop};

/// The order in which a sweep visits the matrix's rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RowOrder {
    /// First to last.
    #[default]
    Cyclic,
    /// One fixed shuffle, which helps where neighbouring rows are alike.
    Random,
    /// First to last, and back.
    Symmetric,
}

impl RowOrder {
    /// Puts a sweep's rows, which are first to last, in this order.
    pub(super) fn arrange<T>(self, rows: &mut [T]) {
        if self == Self::Random {
            rows.shuffle(&mut rand_pcg::Pcg64::seed_from_u64(0));
        }
    }
}

/// Kaczmarz's method from zero: `y += relaxation (xᵢ − aᵢ·y) aᵢ / ‖aᵢ‖²` for each row in turn.
///
/// Where the operator's regularised solve is exact, a sweep takes all rows at once. For orthogonal
/// rows, such as Hadamard patterns, that is the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Art {
    /// Passes over the rows; 10 by default.
    pub sweeps: usize,
    /// Between 0 and 2; 1 by default.
    pub relaxation: f32,
    /// The order of the rows.
    pub order: RowOrder,
    /// Applied after each sweep.
    pub bounds: Option<Bounds>,
    /// An image stops early once a sweep changes it by less than this share. With 0, none does.
    pub tolerance: f32,
    /// Clips the result to [0, 1], once.
    pub clip: bool,
}

impl Default for Art {
    fn default() -> Self {
        let order = RowOrder::Cyclic;
        Self { sweeps: 10, relaxation: 1.0, order, bounds: None, tolerance: 0.0, clip: false }
    }
}

impl Art {
    /// How an image ends if it ends now, from the squares of its last change and of its length.
    pub(super) fn stop(&self, change: f64, length: f64) -> Stop {
        match self.tolerance {
            0.0 => Stop::Completed,
            tolerance if change <= f64::from(tolerance).powi(2) * length => Stop::Converged,
            _ => Stop::NotConverged,
        }
    }
}
