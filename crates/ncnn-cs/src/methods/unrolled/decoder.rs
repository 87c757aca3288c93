//! The linear estimate followed by the stages, and their file.

use ncnn_kernels::{ConvOps, to_vec};

use super::physics::Physics;
use super::stages::{Architecture, Stage, Stages};
use crate::archive::{Archive, damaged};
use crate::decoder::in_batches;
use crate::learning::TrainingData;
use crate::recipe::{Consistency, Weights};
use crate::{Decoder, Error, Recovery, Sensing};

/// A new network's dilations, in turn, and its magnification.
const DILATIONS: [usize; 4] = [1, 2, 1, 3];
pub(super) const MAGNIFICATION: f32 = 5.0;
/// A larger one in a file is damage.
const MOST_DILATION: usize = 256;
/// A CPU's batch has this many images, or fewer with this many pixels.
const BATCH_IMAGES: usize = 32;
const BATCH_PIXELS: usize = 1 << 19;

pub(super) struct UnrolledDecoder<B: ConvOps> {
    pub(super) physics: Physics<B>,
    pub(super) network: Stages<B>,
    pub(super) sensing: Sensing,
    pub(super) device: B::Device,
}

impl<B: ConvOps> UnrolledDecoder<B> {
    pub(super) fn new(
        physics: Physics<B>,
        data: &TrainingData,
        count: usize,
        channels: usize,
        device: &B::Device,
    ) -> Self {
        let rng = &mut data.rng(0);
        let stages =
            (0..count).map(|index| Stage::init(index, channels, MAGNIFICATION, rng, device));
        let network = Stages {
            stages: stages.collect(),
            architecture: Architecture {
                dilations: DILATIONS.into_iter().cycle().take(count).collect(),
                early_stages: count.div_ceil(2),
                magnification: MAGNIFICATION,
            },
            width: data.sensing.shape().width,
        };
        Self { physics, network, sensing: data.sensing.clone(), device: device.clone() }
    }

    /// Leaves the linear estimate alone.
    pub(super) fn drop_stages(&mut self) {
        self.network.stages.clear();
        self.network.architecture.dilations.clear();
    }

    pub(super) fn load(
        archive: &mut Archive,
        sensing: &Sensing,
        device: &B::Device,
    ) -> Result<Self, Error> {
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
        Ok(Self {
            physics: Physics::load(archive, sensing, device)?,
            network: Stages { stages, architecture, width: sensing.shape().width },
            sensing: sensing.clone(),
            device: device.clone(),
        })
    }
}

impl<B: ConvOps> Weights for UnrolledDecoder<B> {
    fn save(&self, archive: &mut Archive) {
        self.physics.save(archive);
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
            return self.physics.linear().recover(measured);
        }
        let length = self.sensing.measurements();
        let batch = BATCH_PIXELS.div_ceil(self.sensing.shape().pixels()).min(BATCH_IMAGES);
        in_batches::<B>(&self.device, measured, length, batch, |batch| {
            let inputs = self.physics.inputs(batch, &self.device);
            to_vec(inputs.restored(self.network.forward(&inputs))).into()
        })
    }
}
