//! The penalty's weight that follows from one image's readings and their noise.
//!
//! The constants were chosen on CID22's training photographs, with blocks and with Hadamard, Fourier
//! and scrambled patterns, at noise from 0 to 0.2. That for pixels was chosen on MNIST and a field of stars.

use super::settings::Penalty;
use crate::Basis;
use crate::operator::Scale;

/// Without noise, the penalty moves a pixel by about this share of the contrast.
const LEAST_SHARE: f32 = 0.01;
/// With much noise and every pixel read, it moves one by this share of the noise.
const SHARE_OF_GRADIENT: f32 = 0.75;
const SHARE_OF_PIXELS: f32 = 1.3;
const SHARE_OF_BASIS: f32 = 2.3;
/// That share falls by these powers of the sampling ratio, and of the noise over the contrast.
const RATIO_POWER: f32 = 0.35;
const NOISE_POWER: f32 = 0.3;

pub(super) fn adaptive(penalty: Penalty, noise_std: f32, scale: &Scale, readings: &[f32]) -> f32 {
    let contrast = scale.brightness(readings).contrast;
    let ratio = (readings.len() as f32 / scale.pixels as f32).min(1.0);
    // In the image's units.
    let noise = noise_std / scale.eigenvalue.sqrt();
    let most = match penalty {
        Penalty::Gradient => SHARE_OF_GRADIENT,
        Penalty::Sparse(Basis::Pixel) => SHARE_OF_PIXELS,
        Penalty::Sparse(_) => SHARE_OF_BASIS,
    };
    let share = most * ratio.powf(RATIO_POWER) * (noise / contrast).min(1.0).powf(NOISE_POWER);
    (scale.eigenvalue * (LEAST_SHARE * contrast).hypot(share * noise)).max(1e-30)
}
