//! The training images' first two moments, as far as the matrix sees them. No matrix here is
//! pixels by pixels.

use burn::Tensor;
use ncnn_kernels::{Kernels, to_vec};

use crate::decoder::upload;
use crate::{Basis, Error, ImageSet, Selection, Shape, WholeNumbers, error};

/// Added to each pixel's variance in the prior, as a share of the mean variance.
const FLOOR: f32 = 0.02;

/// Floating-point images end at 0, or at 1, if this share of their pixels lies exactly there and
/// none beyond. Any other end is only what the training images happened to hold.
const PILE: f64 = 1e-3;

pub(super) struct Statistics<B: Kernels> {
    pub(super) count: usize,
    pub(super) mean: Vec<f32>,
    /// The mean of the pixels' variances.
    pub(super) variance: f32,
    /// The greatest magnitude of a level.
    pub(super) largest: f32,
    /// What no image of this kind goes beyond.
    pub(super) bounds: [f32; 2],
    /// `Q C`, for the matrix's orthonormal rows `Q` and the images' covariance `C`.
    sample: Tensor<B, 2>,
    /// The same for a covariance that needs few images: each pixel has its own variance, and their
    /// correlations are diagonal in the DCT.
    prior: Tensor<B, 2>,
}

impl<B: Kernels> Statistics<B> {
    pub(super) fn new(images: Selection, shape: Shape, rows: &Tensor<B, 2>) -> Result<Self, Error> {
        let (count, pixels, device) = (images.count(), shape.pixels(), rows.device());
        let (mut sums, mut squares) = (vec![0.0_f64; pixels], vec![0.0_f64; pixels]);
        let (mut lows, mut highs) = (vec![f32::MAX; pixels], vec![f32::MIN; pixels]);
        let mut piles = [0.0, 1.0].map(|end| (end, 0));
        for batch in images.batches() {
            error::rows("training images", &batch, pixels)?;
            for (end, pile) in &mut piles {
                *pile += batch.iter().filter(|&level| level == end).count();
            }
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
        let variance = variances.iter().sum::<f32>() / pixels as f32;
        let deviations: Vec<_> =
            variances.iter().map(|own| (own + FLOOR * variance).sqrt()).collect();

        let (centre, deviations) =
            (upload::<B>(&mean[..], pixels, &device), upload::<B>(deviations, pixels, &device));
        let dct = Basis::Dct.analysis::<B>(shape, &device);
        let (mut sample, mut spectrum) = (rows.zeros_like(), centre.zeros_like());
        for batch in images.batches() {
            let centred = upload(batch, pixels, &device) - centre.clone();
            let seen = B::product_transposed(rows.clone(), centred.clone());
            sample = B::product_add(sample, seen, centred.clone());
            let waves = dct.apply(centred / deviations.clone());
            let ones = Tensor::ones([1, waves.dims()[0]], &device);
            spectrum = B::product_add(spectrum, ones, waves.clone() * waves);
        }
        let spectrum = upload(to_vec(spectrum / count as f32), pixels, &device);
        let prior =
            dct.adjoint(dct.apply(rows.clone() * deviations.clone()) * spectrum) * deviations;
        let range =
            [lows.into_iter().fold(f32::MAX, f32::min), highs.into_iter().fold(f32::MIN, f32::max)];
        let bound = |side: usize, open: f32| {
            let (end, pile) = piles[side];
            let is_end = range[side] == end && pile as f64 >= PILE * (count * pixels) as f64;
            if is_end { end } else { open }
        };
        let bounds = match images.whole_numbers() {
            Some(WholeNumbers { bounds: Some(bounds), .. }) => bounds,
            Some(_) => [bound(0, f32::MIN), f32::MAX],
            None => [bound(0, f32::MIN), bound(1, f32::MAX)],
        };
        let largest = range[0].abs().max(range[1].abs());
        Ok(Self { count, mean, variance, largest, bounds, sample: sample / count as f32, prior })
    }

    /// `Q C`, where the sample has this `share` of the covariance and the prior has the rest.
    pub(super) fn cross(&self, share: f32) -> Tensor<B, 2> {
        self.sample.clone() * share + self.prior.clone() * (1.0 - share)
    }
}
