//! Fitting the linear estimate with the least mean squared error.

use burn::Tensor;
use faer::Mat;
use ncnn_kernels::linalg::rows_of;
use ncnn_kernels::{Linalg, to_vec};

use super::data::{TrainingData, Yardstick};
use super::estimator::Estimator;
use super::guard::Guard;
use super::statistics::Statistics;
use crate::decoder::upload;
use crate::factor::{inverse_root, narrow, widen};
use crate::spectrum::{Spectrum, rotate_exactly};
use crate::{Decoder, Error, ImageSet};

/// The sample covariance's shares that validation chooses among.
const SHARES: [f32; 8] = [1.0, 0.997, 0.98, 0.92, 0.8, 0.55, 0.25, 0.0];

/// The linear decoder, with what other methods may build on.
pub(crate) struct LinearFit<B: Linalg> {
    pub(crate) estimator: Estimator<B>,
    /// `Q`.
    pub(crate) rows: Tensor<B, 2>,
    /// The noise's standard deviation in each coordinate of `z`.
    pub(crate) noise: Vec<f32>,
    statistics: Statistics<B>,
    choice: Choice<B>,
    /// The number of training images, and the mean of their pixels' variances.
    count: usize,
    variance: f32,
}

/// One of the [`SHARES`].
struct Choice<B: Linalg> {
    share: f32,
    validation_psnr: f64,
    /// `L⁻¹`, where `L Lᵀ` is the covariance of `z`.
    root: Tensor<B, 2>,
}

/// `Q C Qᵀ`, from `cross = Q C`.
fn project<B: Linalg>(cross: Tensor<B, 2>, rows: &Tensor<B, 2>) -> Mat<f64> {
    let projected = to_vec(B::product_transposed(cross, rows.clone()));
    widen(rows_of(&projected, rows.dims()[0]))
}

/// `L⁻¹` for `covariance` plus the `noise`'s variances times `noise_weight`.
fn root<B: Linalg>(
    mut covariance: Mat<f64>,
    noise: &[f32],
    noise_weight: f64,
    device: &B::Device,
) -> Result<Tensor<B, 2>, Error> {
    for (at, &deviation) in noise.iter().enumerate() {
        covariance[(at, at)] += noise_weight * f64::from(deviation).powi(2);
    }
    Ok(upload(narrow(inverse_root(covariance.as_ref())?.as_ref()), noise.len(), device))
}

/// `(L Lᵀ)⁻¹ cross`.
fn gain<B: Linalg>(root: &Tensor<B, 2>, cross: Tensor<B, 2>) -> Tensor<B, 2> {
    B::product(root.clone().transpose(), B::product(root.clone(), cross))
}

impl<B: Linalg> LinearFit<B> {
    pub(crate) fn new(data: &TrainingData, device: &B::Device) -> Result<Self, Error> {
        let pixels = data.sensing.shape().pixels();
        let matrix = rows_of(data.sensing.matrix(), pixels);
        let spectrum = Spectrum::new(matrix, matrix)?;
        let noise =
            spectrum.squares.iter().map(|square| data.sensing.noise_std() / square.sqrt() as f32);
        let noise = Vec::from_iter(noise);
        let whitening = spectrum.rotation(|square| square.sqrt().recip());
        // A model that is loaded has no spectrum, and must come to the same rows.
        let rows = upload::<B>(rotate_exactly(&whitening, matrix), pixels, device);
        let statistics = Statistics::new(data, &rows);
        let mean = upload(&data.moments.mean[..], pixels, device);
        let mut estimator = Estimator {
            whitening: upload(whitening, noise.len(), device),
            centre: B::product_transposed(mean.clone(), rows.clone()),
            gain: rows.clone(),
            range: data.moments.bounds,
            mean,
        };

        let readings = estimator.whiten(&data.measured) - estimator.centre.clone();
        let [sample, prior] = [1.0, 0.0].map(|share| project(statistics.cross(share), &rows));
        let mut best: Option<Choice<B>> = None;
        for share in SHARES {
            let covariance = &sample * f64::from(share) + &prior * f64::from(1.0 - share);
            let root = root::<B>(covariance, &noise, 1.0, device)?;
            let weights =
                B::product(B::product_transposed(readings.clone(), root.clone()), root.clone());
            let images = B::product(weights, statistics.cross(share)) + estimator.mean.clone();
            let validation_psnr = data.psnr(&to_vec(estimator.clip(images)));
            if best.as_ref().is_none_or(|best| validation_psnr > best.validation_psnr) {
                best = Some(Choice { share, validation_psnr, root });
            }
        }
        let choice = best.expect("there are shares");
        tracing::debug!("the sample has a share of {} in the covariance", choice.share);
        estimator.gain = gain(&choice.root, statistics.cross(choice.share));
        Ok(Self {
            estimator,
            rows,
            noise,
            statistics,
            choice,
            count: data.train.count(),
            variance: data.moments.variance(),
        })
    }

    pub(crate) fn yardstick(&self, data: &TrainingData) -> Result<Yardstick, Error> {
        let standardised = |rows: &Tensor<B, 2>| {
            to_vec(B::product_transposed(rows.clone(), self.choice.root.clone()))
        };
        let Estimator { whitening, centre, .. } = &self.estimator;
        Ok(Yardstick {
            guard: Some(Guard::new(standardised(whitening), standardised(centre), &data.measured)),
            recovered: self.estimator.recover(&data.measured)?.images,
        })
    }

    /// The gain for another covariance: the sample has this `share`, `ridge` of the mean variance
    /// is added to every pixel's, and the noise's variance is multiplied by `noise_weight`.
    pub(crate) fn other_gain(
        &self,
        share: f32,
        ridge: f32,
        noise_weight: f64,
    ) -> Result<Tensor<B, 2>, Error> {
        let cross = self.statistics.cross(share) + self.rows.clone() * (ridge * self.variance);
        let root = root::<B>(
            project(cross.clone(), &self.rows),
            &self.noise,
            noise_weight,
            &cross.device(),
        )?;
        Ok(gain(&root, cross))
    }

    /// The estimate of training `images` that the decoder would give had it not seen them, from their
    /// `clean` and their `noisy` `z` (the Sherman-Morrison formula). What it gives as it stands is
    /// too good, and would teach a denoiser nothing.
    pub(crate) fn unseen_estimate(
        &self,
        images: Tensor<B, 2>,
        clean: Tensor<B, 2>,
        noisy: Tensor<B, 2>,
    ) -> Tensor<B, 2> {
        let Estimator { centre, mean, .. } = &self.estimator;
        let clean = clean - centre.clone();
        let [own, seen] = [clean.clone(), noisy.clone() - centre.clone()]
            .map(|z| B::product_transposed(z, self.choice.root.clone()));
        let weight = self.choice.share / self.count as f32;
        let left = (1.0_f32 - B::row_dots(own.clone(), own.clone()) * weight).clamp_min(1e-3);
        let excess = B::row_dots(own, seen) * weight / left;
        self.estimator.estimate(noisy + clean * excess.clone()) - (images - mean.clone()) * excess
    }
}
