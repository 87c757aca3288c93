//! A linear decoder.

use burn::Tensor;
use ncnn_kernels::linalg::rows_of;
use ncnn_kernels::{Linalg, to_vec};

use crate::archive::Archive;
use crate::decoder::{in_batches, upload};
use crate::operator::require_matrix;
use crate::spectrum::rotate_exactly;
use crate::{Decoder, Error, Recovery, Sensing};

/// It works on whitened readings `z = Q y + noise`, where `Q` has orthonormal rows, so the matrix's
/// scale, mean and repeated rows do not matter.
#[derive(Clone)]
pub(crate) struct Estimator<B: Linalg> {
    /// `[measurements, rank]`: from readings to `z`.
    pub(crate) whitening: Tensor<B, 2>,
    /// The mean image, and its `z`.
    pub(crate) mean: Tensor<B, 2>,
    pub(crate) centre: Tensor<B, 2>,
    /// `[rank, pixels]`.
    pub(crate) gain: Tensor<B, 2>,
    pub(crate) range: [f32; 2],
}

impl<B: Linalg> Estimator<B> {
    pub(crate) fn whiten(&self, measured: &[f32]) -> Tensor<B, 2> {
        let measured = upload(measured, self.measurements(), &self.gain.device());
        B::product(measured, self.whitening.clone())
    }

    /// The unclipped estimate from `z`.
    pub(crate) fn estimate(&self, whitened: Tensor<B, 2>) -> Tensor<B, 2> {
        B::product(whitened - self.centre.clone(), self.gain.clone()) + self.mean.clone()
    }

    pub(crate) fn clip(&self, images: Tensor<B, 2>) -> Tensor<B, 2> {
        images.clamp(self.range[0], self.range[1])
    }

    /// `Q`.
    pub(crate) fn rows(&self, sensing: &Sensing) -> Result<Tensor<B, 2>, Error> {
        let (operator, pixels) = (sensing.operator(), sensing.shape().pixels());
        let matrix = require_matrix(&*operator, "this model")?;
        let rows = rotate_exactly(&to_vec(self.whitening.clone()), rows_of(&matrix, pixels));
        Ok(upload(rows, pixels, &self.gain.device()))
    }

    pub(crate) fn measurements(&self) -> usize {
        self.whitening.dims()[0]
    }

    pub(crate) fn save(&self, archive: &mut Archive) {
        archive.put("whitening", &self.whitening);
        archive.put("mean", &self.mean);
        archive.put("centre", &self.centre);
        archive.put("gain", &self.gain);
        archive.put_values("range", self.range.to_vec(), 2);
    }

    pub(crate) fn load(
        archive: &mut Archive,
        sensing: &Sensing,
        device: &B::Device,
    ) -> Result<Self, Error> {
        let pixels = sensing.shape().pixels();
        let [rank, _] = archive.shape("gain")?;
        let range = archive.take_values("range", [1, 2])?;
        Ok(Self {
            whitening: archive.take("whitening", [sensing.measurements(), rank], device)?,
            mean: archive.take("mean", [1, pixels], device)?,
            centre: archive.take("centre", [1, rank], device)?,
            gain: archive.take("gain", [rank, pixels], device)?,
            range: [range[0], range[1].max(range[0])],
        })
    }
}

impl<B: Linalg> Decoder for Estimator<B> {
    fn recover(&self, measured: &[f32]) -> Result<Recovery, Error> {
        in_batches::<B>(&self.gain.device(), measured, self.measurements(), 256, |batch| {
            to_vec(self.clip(self.estimate(self.whiten(batch)))).into()
        })
    }
}
