//! The bases in which images are sparse.

use serde::{Deserialize, Serialize};

/// An orthonormal basis in which images are sparse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// For each image, the one of the others in which its readings need the least. A `lambda` that
    /// is stated belongs to one basis, and so takes the pixels.
    Auto,
    /// The pixels themselves.
    #[default]
    Pixel,
    /// The two-dimensional DCT-II.
    Dct,
    /// Products of Haar wavelets. An odd length is split as evenly as it can be.
    Haar,
    /// Daubechies' wavelets with four vanishing moments, on a periodic image. Where the sides are
    /// powers of two, they are PyWavelets' `wavedec2(image, "db4", mode="periodization")`.
    Wavelet,
}
