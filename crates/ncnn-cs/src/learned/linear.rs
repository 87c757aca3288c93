//! The linear estimate with the least mean squared error.
//!
//! It works on whitened readings `z = Q y + noise`, where `Q` has orthonormal rows, so the
//! matrix's scale, mean and repeated rows do not matter.

use burn::Tensor;
use faer::Mat;
use ncnn_kernels::linalg::rows_of;
use ncnn_kernels::{Kernels, to_vec};
use serde::{Deserialize, Serialize};

use super::Lesson;
use super::statistics::Statistics;
use crate::archive::Archive;
use crate::decoder::{in_batches, upload};
use crate::factor::{inverse_root, narrow, widen};
use crate::spectrum::{Spectrum, rotate_exactly};
use crate::{Decoder, Error, Recovery, Sensing};

/// The sample covariance's shares that validation chooses among.
const SHARES: [f32; 8] = [1.0, 0.997, 0.98, 0.92, 0.8, 0.55, 0.25, 0.0];

/// `mean + C Aᵀ (A C Aᵀ + noise)⁻¹ (x − A mean)`. With few images, their covariance `C` is drawn
/// towards a smooth one, as far as the validation images call for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Linear {
    /// Clips the result to the levels that images of the training images' type can have; on by default.
    pub clip: bool,
}

impl Default for Linear {
    fn default() -> Self {
        Self { clip: true }
    }
}

impl Linear {
    pub(super) fn apply<B: Kernels>(&self, estimator: Estimator<B>) -> Estimator<B> {
        Estimator {
            range: if self.clip { estimator.range } else { [f32::MIN, f32::MAX] },
            ..estimator
        }
    }
}

#[derive(Clone)]
pub(super) struct Estimator<B: Kernels> {
    /// `[measurements, rank]`: from readings to `z`.
    pub(super) whitening: Tensor<B, 2>,
    /// The mean image, and its `z`.
    pub(super) mean: Tensor<B, 2>,
    pub(super) centre: Tensor<B, 2>,
    /// `[rank, pixels]`.
    pub(super) gain: Tensor<B, 2>,
    pub(super) range: [f32; 2],
}

impl<B: Kernels> Estimator<B> {
    pub(super) fn whiten(&self, measured: &[f32]) -> Tensor<B, 2> {
        let measured = upload(measured, self.whitening.dims()[0], &self.gain.device());
        B::product(measured, self.whitening.clone())
    }

    /// The unclipped estimate from `z`.
    pub(super) fn estimate(&self, whitened: Tensor<B, 2>) -> Tensor<B, 2> {
        B::product(whitened - self.centre.clone(), self.gain.clone()) + self.mean.clone()
    }

    pub(super) fn clip(&self, images: Tensor<B, 2>) -> Tensor<B, 2> {
        images.clamp(self.range[0], self.range[1])
    }

    /// `Q`.
    pub(super) fn rows(&self, sensing: &Sensing) -> Tensor<B, 2> {
        let rows = rotate_exactly(&to_vec(self.whitening.clone()), sensing.rows());
        upload(rows, sensing.shape().pixels(), &self.gain.device())
    }

    pub(super) fn save(&self, archive: &mut Archive) {
        archive.put("whitening", &self.whitening);
        archive.put("mean", &self.mean);
        archive.put("centre", &self.centre);
        archive.put("gain", &self.gain);
        archive.put_values("range", self.range.to_vec(), 2);
    }

    pub(super) fn load(
        archive: &mut Archive,
        sensing: &Sensing,
        device: &B::Device,
    ) -> Result<Self, Error> {
        let (pixels, rank) = (sensing.shape().pixels(), archive.shape("gain")?[0]);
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

impl<B: Kernels> Decoder for Estimator<B> {
    fn recover(&self, measured: &[f32]) -> Result<Recovery, Error> {
        in_batches::<B>(measured, self.whitening.dims()[0], 256, |batch| {
            to_vec(self.clip(self.estimate(self.whiten(batch)))).into()
        })
    }
}

/// The linear decoder, with what the other methods build on.
pub(super) struct LinearFit<B: Kernels> {
    pub(super) estimator: Estimator<B>,
    pub(super) statistics: Statistics<B>,
    /// `Q`.
    pub(super) rows: Tensor<B, 2>,
    /// The noise's standard deviation in each coordinate of `z`.
    pub(super) noise: Vec<f32>,
    /// The share that validation chose.
    pub(super) share: f32,
    /// `L⁻¹`, where `L Lᵀ` is the covariance of `z`.
    pub(super) root: Tensor<B, 2>,
}

/// `Q C Qᵀ`, from `cross = Q C`.
fn project<B: Kernels>(cross: Tensor<B, 2>, rows: &Tensor<B, 2>) -> Mat<f64> {
    let projected = to_vec(B::product_transposed(cross, rows.clone()));
    widen(rows_of(&projected, rows.dims()[0]))
}

/// `L⁻¹` for `covariance` plus the `noise`'s variances times `distrust`.
fn root<B: Kernels>(
    mut covariance: Mat<f64>,
    noise: &[f32],
    distrust: f64,
    device: &B::Device,
) -> Result<Tensor<B, 2>, Error> {
    for (at, &deviation) in noise.iter().enumerate() {
        covariance[(at, at)] += distrust * f64::from(deviation).powi(2);
    }
    Ok(upload(narrow(inverse_root(covariance.as_ref())?.as_ref()), noise.len(), device))
}

/// `(L Lᵀ)⁻¹ cross`.
fn gain<B: Kernels>(root: &Tensor<B, 2>, cross: Tensor<B, 2>) -> Tensor<B, 2> {
    B::product(root.clone().transpose(), B::product(root.clone(), cross))
}

impl<B: Kernels> LinearFit<B> {
    pub(super) fn new(lesson: &Lesson, device: &B::Device) -> Result<Self, Error> {
        let (sensing, pixels) = (lesson.sensing, lesson.sensing.shape().pixels());
        let spectrum = Spectrum::new(sensing.rows(), sensing.rows())?;
        let noise =
            spectrum.squares.iter().map(|square| sensing.noise_std() / square.sqrt() as f32);
        let whitening = spectrum.rotation(|square| square.sqrt().recip());
        // A model that is loaded has no spectrum, and must come to the same rows.
        let rows = rotate_exactly(&whitening, sensing.rows());
        let (noise, rows) = (Vec::from_iter(noise), upload::<B>(rows, pixels, device));
        let statistics = Statistics::new(lesson.train, sensing.shape(), &rows)?;
        let mean = upload(&statistics.mean[..], pixels, device);
        let mut estimator = Estimator {
            whitening: upload(whitening, noise.len(), device),
            centre: B::product_transposed(mean.clone(), rows.clone()),
            gain: rows.clone(),
            range: statistics.bounds,
            mean,
        };

        let readings = estimator.whiten(&lesson.measured) - estimator.centre.clone();
        let [sample, prior] = [1.0, 0.0].map(|share| project(statistics.cross(share), &rows));
        let mut best: Option<(f64, f32, Tensor<B, 2>)> = None;
        for share in SHARES {
            let covariance = &sample * f64::from(share) + &prior * f64::from(1.0 - share);
            let root = root::<B>(covariance, &noise, 1.0, device)?;
            let weights =
                B::product(B::product_transposed(readings.clone(), root.clone()), root.clone());
            let images = B::product(weights, statistics.cross(share)) + estimator.mean.clone();
            let psnr = lesson.psnr(&to_vec(estimator.clip(images)));
            if best.as_ref().is_none_or(|&(most, ..)| psnr > most) {
                best = Some((psnr, share, root));
            }
        }
        let (_, share, root) = best.expect("there are shares");
        tracing::debug!("the sample has a share of {share} in the covariance");
        estimator.gain = gain(&root, statistics.cross(share));
        Ok(Self { estimator, statistics, rows, noise, share, root })
    }

    /// The gain for another covariance: the sample has this `share`, `ridge` of the mean variance
    /// is added to every pixel's, and the noise's variance is multiplied by `distrust`.
    pub(super) fn other_gain(
        &self,
        share: f32,
        ridge: f32,
        distrust: f64,
    ) -> Result<Tensor<B, 2>, Error> {
        let cross =
            self.statistics.cross(share) + self.rows.clone() * (ridge * self.statistics.variance);
        let root =
            root::<B>(project(cross.clone(), &self.rows), &self.noise, distrust, &cross.device())?;
        Ok(gain(&root, cross))
    }

    /// The estimate of training `images` that the decoder would give had it not seen them, from their
    /// `clean` and their `noisy` `z` (the Sherman-Morrison formula). What it gives as it stands is
    /// too good, and would teach a denoiser nothing.
    pub(super) fn unseen_estimate(
        &self,
        images: Tensor<B, 2>,
        clean: Tensor<B, 2>,
        noisy: Tensor<B, 2>,
    ) -> Tensor<B, 2> {
        let Estimator { centre, mean, .. } = &self.estimator;
        let clean = clean - centre.clone();
        let [own, seen] = [clean.clone(), noisy.clone() - centre.clone()]
            .map(|z| B::product_transposed(z, self.root.clone()));
        let weight = self.share / self.statistics.count as f32;
        let left = (1.0_f32 - B::row_dots(own.clone(), own.clone()) * weight).clamp_min(1e-3);
        let excess = B::row_dots(own, seen) * weight / left;
        self.estimator.estimate(noisy + clean * excess.clone()) - (images - mean.clone()) * excess
    }
}
