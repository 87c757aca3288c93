//! The range of levels that figures and pictures of some images are for.

use serde::{Deserialize, Serialize};

use crate::{ImageSet, Selection};

/// The whites of 8, 10, 12, 14 and 16 bits, which floating-point images may still be on.
const WHITES: [f32; 5] = [255.0, 1023.0, 4095.0, 16_383.0, 65_535.0];
/// Noise may carry floating-point pixels this far above a white of 1.
const MOST_UNIT: f32 = 1.5;

/// The levels that stand for black and for white.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Levels {
    /// The level of black, which is 0 unless the images are signed.
    pub black: f32,
    /// The level of white.
    pub white: f32,
}

impl Levels {
    /// From 0 to 1.
    pub const UNIT: Self = Self { black: 0.0, white: 1.0 };

    /// From 0 to the white of the fewest bits that hold the images. Signed images, and
    /// floating-point ones that are on no such scale, have their own range.
    pub fn of(images: &dyn ImageSet) -> Self {
        let whole = images.whole_numbers();
        if whole.is_some_and(|whole| whole.bounds.is_some()) {
            return Self::UNIT;
        }
        let indices = Vec::from_iter(0..images.count());
        let (mut low, mut high) = (f32::MAX, f32::MIN);
        for batch in (Selection { set: images, indices: &indices }).batches() {
            low = batch.iter().copied().fold(low, f32::min);
            high = batch.iter().copied().fold(high, f32::max);
        }
        let is_signed = low < -0.25 * high.abs();
        let holds = |white: &f32| (white / 4.0..=*white).contains(&high);
        match () {
            () if low >= high => Self::UNIT,
            () if is_signed => Self { black: low, white: high },
            () if whole.is_some() || (0.25..=MOST_UNIT).contains(&high) => Self::UNIT,
            () => Self { black: 0.0, white: WHITES.into_iter().find(holds).unwrap_or(high) },
        }
    }

    /// The difference of white and black, which is PSNR's peak.
    pub fn peak(self) -> f32 {
        self.white - self.black
    }

    /// `images` over the peak, as [`Quality`](crate::Quality) and [`mean_psnr`](crate::mean_psnr) take them.
    pub fn over_peak(self, images: &[f32]) -> Vec<f32> {
        images.iter().map(|level| level / self.peak()).collect()
    }

    /// `images` with black at 0 and white at 1, as pictures take them.
    pub fn shown(self, images: &[f32]) -> Vec<f32> {
        images.iter().map(|level| (level - self.black) / self.peak()).collect()
    }

    pub(crate) fn psnr(self, truth: &[f32], recovered: &[f32], pixels: usize) -> f64 {
        crate::mean_psnr(&self.over_peak(truth), &self.over_peak(recovered), pixels)
    }
}
