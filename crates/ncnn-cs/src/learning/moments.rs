//! Each pixel's mean and variance over the training images, and the range of their levels.

use crate::{Error, ImageSet, Selection, WholeNumbers, error};

/// Floating-point images end at 0, or at 1, if this share of their pixels lies exactly there and
/// none beyond. Any other end is only what the training images happened to hold.
const PILE: f64 = 1e-3;

pub(crate) struct Moments {
    pub(crate) mean: Vec<f32>,
    pub(crate) variances: Vec<f32>,
    /// The greatest magnitude of a level.
    pub(crate) largest: f32,
    /// What no image of this kind goes beyond.
    pub(crate) bounds: [f32; 2],
}

impl Moments {
    pub(super) fn new(images: Selection) -> Result<Self, Error> {
        let count = images.count();
        let pixels = images.pixels();
        let mut sums = vec![0.0_f64; pixels];
        let mut squares = vec![0.0_f64; pixels];
        let mut lows = vec![f32::MAX; pixels];
        let mut highs = vec![f32::MIN; pixels];
        let mut zeros = 0;
        let mut ones = 0;
        for batch in images.batches() {
            error::rows("training images", &batch, pixels)?;
            zeros += batch.iter().filter(|&&level| level == 0.0).count();
            ones += batch.iter().filter(|&&level| level == 1.0).count();
            for image in batch.chunks(pixels) {
                for ((sum, square), &level) in sums.iter_mut().zip(&mut squares).zip(image) {
                    *sum += f64::from(level);
                    *square += f64::from(level) * f64::from(level);
                }
                for ((low, high), &level) in lows.iter_mut().zip(&mut highs).zip(image) {
                    (*low, *high) = (low.min(level), high.max(level));
                }
            }
        }
        if lows == highs {
            return Err(Error::Unusable("the training images are all the same".into()));
        }
        let mean: Vec<_> = sums.iter().map(|sum| (sum / count as f64) as f32).collect();
        let spread = |(sum, square): (&f64, f64)| {
            (square / count as f64 - (sum / count as f64).powi(2)).max(0.0) as f32
        };
        let variances: Vec<_> = sums.iter().zip(squares).map(spread).collect();

        let low = lows.into_iter().fold(f32::MAX, f32::min);
        let high = highs.into_iter().fold(f32::MIN, f32::max);
        let is_pile = |pile: usize| pile as f64 >= PILE * (count * pixels) as f64;
        let floor = if low == 0.0 && is_pile(zeros) { 0.0 } else { f32::MIN };
        let ceiling = if high == 1.0 && is_pile(ones) { 1.0 } else { f32::MAX };
        let bounds = match images.whole_numbers() {
            Some(WholeNumbers { bounds: Some(bounds), .. }) => bounds,
            Some(_) => [floor, f32::MAX],
            None => [floor, ceiling],
        };
        Ok(Self { mean, variances, largest: low.abs().max(high.abs()), bounds })
    }

    /// The mean of the pixels' variances.
    pub(crate) fn variance(&self) -> f32 {
        self.variances.iter().sum::<f32>() / self.variances.len() as f32
    }
}
