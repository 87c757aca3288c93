//! The training images' covariance, as far as the matrix sees it. No matrix here is pixels by pixels.

use burn::Tensor;
use ncnn_kernels::{Linalg, to_vec};

use super::data::TrainingData;
use crate::decoder::upload;
use crate::image_map::ImageMap;
use crate::{Basis, ImageSet};

/// Added to each pixel's variance in the prior, as a share of the mean variance.
const FLOOR: f32 = 0.02;

pub(super) struct Statistics<B: Linalg> {
    /// `Q C`, for the matrix's orthonormal rows `Q` and the images' covariance `C`.
    sample: Tensor<B, 2>,
    /// The same for a covariance that needs few images: each pixel has its own variance, and their
    /// correlations are diagonal in the DCT.
    prior: Tensor<B, 2>,
}

impl<B: Linalg> Statistics<B> {
    pub(super) fn new(data: &TrainingData, rows: &Tensor<B, 2>) -> Self {
        let count = data.train.count() as f32;
        let pixels = data.train.pixels();
        let device = rows.device();
        let floor = FLOOR * data.moments.variance();
        let deviations = data.moments.variances.iter().map(|own| (own + floor).sqrt());
        let deviations = upload::<B>(Vec::from_iter(deviations), pixels, &device);
        let centre = upload::<B>(&data.moments.mean[..], pixels, &device);
        let dct = ImageMap::<B>::basis(Basis::Dct, data.sensing.shape(), &device);
        let mut sample = rows.zeros_like();
        let mut spectrum = centre.zeros_like();
        for batch in data.train.batches() {
            let centred = upload(batch, pixels, &device) - centre.clone();
            let seen = B::product_transposed(rows.clone(), centred.clone());
            sample = B::product_add(sample, seen, centred.clone());
            let waves = dct.apply(centred / deviations.clone());
            let ones = Tensor::ones([1, waves.dims()[0]], &device);
            spectrum = B::product_add(spectrum, ones, waves.clone() * waves);
        }
        let spectrum = upload(to_vec(spectrum / count), pixels, &device);
        let prior =
            dct.adjoint(dct.apply(rows.clone() * deviations.clone()) * spectrum) * deviations;
        Self { sample: sample / count, prior }
    }

    /// `Q C`, where the sample has this `share` of the covariance and the prior has the rest.
    pub(super) fn cross(&self, share: f32) -> Tensor<B, 2> {
        self.sample.clone() * share + self.prior.clone() * (1.0 - share)
    }
}
