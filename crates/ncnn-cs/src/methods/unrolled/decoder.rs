//! The linear estimate followed by the stages, and their file.

use burn::Tensor;
use ncnn_kernels::{ConvOps, to_vec};

use super::stages::{Architecture, Stage, Stages};
use crate::archive::{Archive, damaged};
use crate::decoder::{in_batches, upload};
use crate::learning::{Estimator, LinearFit, TrainingData};
use crate::recipe::{Consistency, Weights};
use crate::{Decoder, Error, ImageSet, Operator, Recovery};

/// A new network's dilations, in turn, and its magnification.
const DILATIONS: [usize; 4] = [1, 2, 1, 3];
const MAGNIFICATION: f32 = 5.0;
/// A larger one in a file is damage.
const MOST_DILATION: usize = 256;
/// A correction that is twice the residual would never settle.
const MOST_RESIDUAL_WEIGHT: f32 = 1.9;

pub(super) struct UnrolledDecoder<B: ConvOps> {
    linear: Estimator<B>,
    /// What brings the images' levels to about 1, where the convolutions work.
    pub(super) scale: f32,
    pub(super) network: Stages<B>,
}

fn scaled_bounds<B: ConvOps>(linear: &Estimator<B>, scale: f32) -> [f32; 2] {
    linear.range.map(|level| (level * scale).clamp(f32::MIN, f32::MAX))
}

impl<B: ConvOps> UnrolledDecoder<B> {
    pub(super) fn new(
        fit: &LinearFit<B>,
        data: &TrainingData,
        count: usize,
        channels: usize,
    ) -> Result<Self, Error> {
        let device = fit.rows.device();
        let rank = fit.noise.len();
        let rng = &mut data.rng(0);
        let stages =
            (0..count).map(|index| Stage::init(index, channels, MAGNIFICATION, rng, &device));
        // The sample covariance fits its own images too well, unless they far outnumber the readings.
        let share = 0.75 * (1.0 - 4.0 * rank as f32 / data.train.count() as f32).max(0.0);
        // `noise` is in order, so this is its median.
        let typical = fit.noise[rank / 2];
        let relative = |own: f32| if typical > 0.0 { own / typical } else { 1.0 };
        let residual_weights = fit.noise.iter().map(|&own| {
            MAGNIFICATION * (3.0 / (1.0 + 2.0 * relative(own).powi(2))).min(MOST_RESIDUAL_WEIGHT)
        });
        let scale = data.moments.largest.recip();
        let network = Stages {
            stages: stages.collect(),
            rows: fit.rows.clone(),
            feedback: fit.other_gain(share, 0.3, 4.0)? * MAGNIFICATION,
            residual_weights: upload(Vec::from_iter(residual_weights), rank, &device),
            architecture: Architecture {
                dilations: DILATIONS.into_iter().cycle().take(count).collect(),
                early_stages: count.div_ceil(2),
                magnification: MAGNIFICATION,
            },
            width: data.sensing.shape().width,
            bounds: scaled_bounds(&fit.estimator, scale),
        };
        Ok(Self { linear: fit.estimator.clone(), scale, network })
    }

    /// Leaves the linear estimate alone.
    pub(super) fn drop_stages(&mut self) {
        self.network.stages.clear();
        self.network.architecture.dilations.clear();
    }

    /// The network's two inputs, from whitened readings and their linear estimate.
    pub(super) fn inputs(
        &self,
        whitened: Tensor<B, 2>,
        estimate: Tensor<B, 2>,
    ) -> [Tensor<B, 2>; 2] {
        [whitened * self.scale, self.linear.clip(estimate) * self.scale]
    }

    pub(super) fn load(archive: &mut Archive, operator: &dyn Operator<B>) -> Result<Self, Error> {
        let device = &operator.device();
        let architecture: Architecture =
            serde_json::from_value(archive.architecture.take()).map_err(damaged)?;
        if !architecture.dilations.iter().all(|dilation| (1..=MOST_DILATION).contains(dilation)) {
            return Err(damaged(format_args!("its dilations are not from 1 to {MOST_DILATION}")));
        }
        let mut stages = Vec::new();
        let channels = archive.shape("stages.0.body").map_or(0, |[rows, _]| rows);
        for index in 0..architecture.dilations.len() {
            let [body, head] = Stage::<B>::shapes(index, channels);
            stages.push(Stage::new(
                archive.take(&format!("stages.{index}.body"), body, device)?,
                archive.take(&format!("stages.{index}.head"), head, device)?,
            ));
        }
        let linear = Estimator::load(archive, operator)?;
        let scale = archive.take_number("scale")?;
        let network = Stages {
            stages,
            rows: linear.rows(operator)?,
            feedback: archive.take("feedback", linear.gain.dims(), device)?,
            residual_weights: archive.take("residual_weights", linear.centre.dims(), device)?,
            architecture,
            width: operator.shape().width,
            bounds: scaled_bounds(&linear, scale),
        };
        Ok(Self { linear, scale, network })
    }
}

impl<B: ConvOps> Weights for UnrolledDecoder<B> {
    fn save(&self, archive: &mut Archive) {
        self.linear.save(archive);
        archive.put_number("scale", self.scale);
        archive.put("feedback", &self.network.feedback);
        archive.put("residual_weights", &self.network.residual_weights);
        for (index, stage) in self.network.stages.iter().enumerate() {
            archive.put(&format!("stages.{index}.body"), &stage.body.val());
            archive.put(&format!("stages.{index}.head"), &stage.head.val());
        }
        archive.architecture = serde_json::json!(self.network.architecture);
    }

    fn consistency(&self) -> Consistency {
        Consistency::Approached
    }
}

impl<B: ConvOps> Decoder for UnrolledDecoder<B> {
    fn recover(&self, measured: &[f32]) -> Result<Recovery, Error> {
        if self.network.stages.is_empty() {
            return self.linear.recover(measured);
        }
        let device = self.network.rows.device();
        in_batches::<B>(&device, measured, self.linear.measurements(), 32, |batch| {
            let whitened = self.linear.whiten(batch);
            let [whitened, estimate] =
                self.inputs(whitened.clone(), self.linear.estimate(whitened));
            to_vec(self.network.forward(whitened, estimate) / self.scale).into()
        })
    }
}
