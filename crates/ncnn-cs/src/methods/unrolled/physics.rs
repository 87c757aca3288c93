//! What the network is told of the readings: a first estimate, and each stage's correction.

use std::sync::Arc;

use burn::Tensor;
use burn::backend::Autodiff;
use ncnn_kernels::Linalg;

use crate::archive::Archive;
use crate::decoder::upload;
use crate::learning::{Estimator, LinearFit, Normalised, Stationary, TrainingData};
use crate::{Decoder, Error, ImageSet, Sensing};

/// A correction that is twice the residual would never settle.
const MOST_RESIDUAL_WEIGHT: f32 = 1.9;

pub(super) enum Physics<B: Linalg> {
    Matrix {
        linear: Estimator<B>,
        /// What brings the images' levels to about 1, where the convolutions work.
        scale: f32,
        gains: Gains<B>,
    },
    Operator(Arc<Stationary>),
}

/// The factors of a matrix's corrections. The magnification is part of them.
#[derive(Clone)]
pub(super) struct Gains<B: Linalg> {
    /// `Q`.
    rows: Tensor<B, 2>,
    /// The gain that turns a residual into an early stage's correction.
    feedback: Tensor<B, 2>,
    /// `[1, rank]`: what weighs the residual in a late stage, whose gain is `Q` itself.
    residual_weights: Tensor<B, 2>,
}

/// A batch, on levels of about unit size.
pub(super) struct Inputs<B: Linalg> {
    /// `[images, pixels]`.
    pub(super) estimate: Tensor<B, 2>,
    /// `[images, 1]`: what was taken from each image's levels, and what the rest was multiplied by.
    levels: Tensor<B, 2>,
    scales: Tensor<B, 2>,
    /// The least and the greatest level of an image.
    pub(super) bounds: [f32; 2],
    readings: Readings<B>,
}

enum Readings<B: Linalg> {
    Whitened(Tensor<B, 2>, Gains<B>),
    Normalised(Vec<f32>, Arc<Stationary>),
}

impl<B: Linalg> Physics<B> {
    pub(super) fn of_fit(
        fit: &LinearFit<B>,
        data: &TrainingData,
        magnification: f32,
    ) -> Result<Self, Error> {
        let rank = fit.noise.len();
        // The sample covariance fits its own images too well, unless they far outnumber the readings.
        let share = 0.75 * (1.0 - 4.0 * rank as f32 / data.train.count() as f32).max(0.0);
        // `noise` is in order, so this is its median.
        let typical = fit.noise[rank / 2];
        let relative = |own: f32| if typical > 0.0 { own / typical } else { 1.0 };
        let residual_weights = fit.noise.iter().map(|&own| {
            magnification * (3.0 / (1.0 + 2.0 * relative(own).powi(2))).min(MOST_RESIDUAL_WEIGHT)
        });
        let gains = Gains {
            rows: fit.rows.clone(),
            feedback: fit.other_gain(share, 0.3, 4.0)? * magnification,
            residual_weights: upload(Vec::from_iter(residual_weights), rank, &fit.rows.device()),
        };
        Ok(Self::Matrix {
            linear: fit.estimator.clone(),
            scale: data.moments.largest.recip(),
            gains,
        })
    }

    pub(super) fn linear(&self) -> &dyn Decoder {
        match self {
            Self::Matrix { linear, .. } => linear,
            Self::Operator(stationary) => &**stationary,
        }
    }

    pub(super) fn inputs(&self, measured: &[f32], device: &B::Device) -> Inputs<B> {
        match self {
            Self::Matrix { linear, .. } => {
                let whitened = linear.whiten(measured);
                self.whitened_inputs(whitened.clone(), linear.estimate(whitened))
            }
            Self::Operator(stationary) => {
                let Normalised { readings, levels, scales } = stationary.normalise(measured);
                let pixels = stationary.measurement.operator.shape().pixels();
                Inputs {
                    estimate: upload(stationary.estimate(&readings), pixels, device),
                    levels: upload(levels, 1, device),
                    scales: upload(scales, 1, device),
                    bounds: [f32::MIN, f32::MAX],
                    readings: Readings::Normalised(readings, stationary.clone()),
                }
            }
        }
    }

    /// For a matrix, from whitened readings and their linear estimate.
    pub(super) fn whitened_inputs(
        &self,
        whitened: Tensor<B, 2>,
        estimate: Tensor<B, 2>,
    ) -> Inputs<B> {
        let Self::Matrix { linear, scale, gains } = self else {
            unreachable!("only a matrix's readings are whitened")
        };
        Inputs {
            levels: Tensor::zeros([whitened.dims()[0], 1], &whitened.device()),
            scales: Tensor::full([whitened.dims()[0], 1], *scale, &whitened.device()),
            estimate: linear.clip(estimate) * *scale,
            bounds: linear.range.map(|level| (level * scale).clamp(f32::MIN, f32::MAX)),
            readings: Readings::Whitened(whitened * *scale, gains.clone()),
        }
    }

    pub(super) fn save(&self, archive: &mut Archive) {
        match self {
            Self::Matrix { linear, scale, gains } => {
                linear.save(archive);
                archive.put_number("scale", *scale);
                archive.put("feedback", &gains.feedback);
                archive.put("residual_weights", &gains.residual_weights);
            }
            Self::Operator(stationary) => stationary.save(archive),
        }
    }

    pub(super) fn load(
        archive: &mut Archive,
        sensing: &Sensing,
        device: &B::Device,
    ) -> Result<Self, Error> {
        if let Some(stationary) = Stationary::load(archive, sensing.measurement())? {
            return Ok(Self::Operator(stationary.into()));
        }
        let linear = Estimator::load(archive, sensing, device)?;
        let gains = Gains {
            rows: linear.rows(sensing)?,
            feedback: archive.take("feedback", linear.gain.dims(), device)?,
            residual_weights: archive.take("residual_weights", linear.centre.dims(), device)?,
        };
        Ok(Self::Matrix { scale: archive.take_number("scale")?, linear, gains })
    }
}

impl<B: Linalg> Inputs<B> {
    /// Without them, the network treats faint detail as it treats strong detail, and leaves a flat image flat.
    pub(super) fn has_biases(&self) -> bool {
        matches!(self.readings, Readings::Whitened(..))
    }

    /// These `images` as the network has them.
    pub(super) fn normalised(&self, images: Tensor<B, 2>) -> Tensor<B, 2> {
        (images - self.levels.clone()) * self.scales.clone()
    }

    /// The other way.
    pub(super) fn restored(&self, images: Tensor<B, 2>) -> Tensor<B, 2> {
        images / self.scales.clone() + self.levels.clone()
    }

    /// What the readings call for, `magnification` times as large.
    pub(super) fn correction(
        &self,
        images: Tensor<B, 2>,
        is_early: bool,
        magnification: f32,
    ) -> Tensor<B, 2> {
        match &self.readings {
            Readings::Whitened(whitened, Gains { rows, feedback, residual_weights }) => {
                let residual = whitened.clone() - B::product_transposed(images, rows.clone());
                match is_early {
                    true => B::product(residual, feedback.clone()),
                    false => B::product(residual * residual_weights.clone(), rows.clone()),
                }
            }
            Readings::Normalised(readings, stationary) => {
                let (own, length) = (stationary.clone(), readings.len());
                let forward = |images: &[f32]| stationary.correction(images, readings);
                let backward = move |gradient: &[f32]| own.correction(gradient, &vec![0.0; length]);
                B::map_on_host(images, forward, backward) * magnification
            }
        }
    }

    /// The same constants, for a network that is differentiated.
    pub(super) fn under_autodiff(self) -> Inputs<Autodiff<B>> {
        let lift = Tensor::from_inner;
        let readings = match self.readings {
            Readings::Whitened(whitened, Gains { rows, feedback, residual_weights }) => {
                let [rows, feedback, residual_weights] =
                    [rows, feedback, residual_weights].map(lift);
                Readings::Whitened(lift(whitened), Gains { rows, feedback, residual_weights })
            }
            Readings::Normalised(readings, stationary) => {
                Readings::Normalised(readings, stationary)
            }
        };
        Inputs {
            estimate: lift(self.estimate),
            levels: lift(self.levels),
            scales: lift(self.scales),
            bounds: self.bounds,
            readings,
        }
    }
}
