//! The paper's decoder: a non-overlapping network from readings to pixels.

use burn::Tensor;
use ncnn_core::{Architecture, Examples, Loss, Network, NetworkConfig, Trainer, TrainingConfig};
use ncnn_kernels::{Kernels, to_vec};
use serde::{Deserialize, Serialize};

use super::model::Weights;
use super::supervise::{Learner, Loop, State};
use super::{Curve, Lesson};
use crate::archive::Archive;
use crate::decoder::{in_batches, upload};
use crate::sensing::root_mean_square;
use crate::{Decoder, Error, ImageSet, Recovery, Selection, Sensing, Shape};

/// The paper's network and training. The defaults are its MNIST recipe. See [`NetworkConfig`] and
/// [`TrainingConfig`] for the fields of the same names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[expect(missing_docs, reason = "`ncnn-core` documents them")]
pub struct Ncnn {
    pub kernels: Vec<usize>,
    pub widths: Vec<usize>,
    pub strides: Option<Vec<usize>>,
    pub channels: Option<Vec<usize>>,
    pub epochs: usize,
    pub batch_size: usize,
    pub learning_rate: f64,
    pub decay: f64,
    pub decay_every: usize,
    pub weight_decay: f64,
    pub loss: Loss,
    pub alpha: f64,
    /// Keeps the validation images out of training. The paper trains on all.
    pub holdout: bool,
    /// Clips the result to [0, 1].
    pub clip: bool,
}

impl Default for Ncnn {
    fn default() -> Self {
        let paper = TrainingConfig::default();
        Self {
            kernels: vec![2],
            widths: vec![256, 768],
            strides: None,
            channels: None,
            epochs: paper.epochs,
            batch_size: paper.batch_size,
            learning_rate: paper.learning_rate,
            decay: paper.decay,
            decay_every: paper.decay_every,
            weight_decay: paper.weight_decay,
            loss: paper.loss,
            alpha: paper.alpha,
            holdout: false,
            clip: false,
        }
    }
}

impl Ncnn {
    fn training(&self) -> TrainingConfig {
        TrainingConfig {
            epochs: self.epochs,
            batch_size: self.batch_size,
            learning_rate: self.learning_rate,
            decay: self.decay,
            decay_every: self.decay_every,
            weight_decay: self.weight_decay,
            loss: self.loss,
            alpha: self.alpha,
        }
    }

    fn architecture(&self, measurements: usize, pixels: usize) -> Result<Architecture, Error> {
        let mut config =
            NetworkConfig::new(measurements, pixels, &self.kernels[..], &self.widths[..]);
        if let Some(strides) = &self.strides {
            config = config.with_strides(&strides[..]);
        }
        if let Some(channels) = &self.channels {
            config = config.with_channels(&channels[..]);
        }
        Ok(config.check()?)
    }

    pub(crate) fn check(&self, measurements: Option<usize>) -> Result<(), Error> {
        self.training().check()?;
        measurements.map_or(Ok(()), |count| self.architecture(count, 1).map(drop))
    }

    pub(crate) fn memory(&self, shape: Shape, measurements: usize, images: usize) -> f64 {
        let weights = self.architecture(measurements, shape.pixels()).map_or(0, |it| it.weights());
        let widest = self.widths.iter().copied().fold(shape.pixels(), usize::max) as f64;
        32.0 * weights as f64
            + 4.0 * (images * measurements) as f64
            + 16.0 * self.batch_size.min(images) as f64 * widest
    }

    pub(super) fn train<B: Kernels>(
        &self,
        lesson: &Lesson,
        run: &mut Loop,
        device: &B::Device,
    ) -> Result<(Weights<B>, Curve), Error> {
        let images = if self.holdout { lesson.train } else { lesson.all };
        let (measurements, rng) = (lesson.sensing.measurements(), &mut lesson.rng(0));
        let mut inputs = Vec::with_capacity(images.count() * measurements);
        for batch in images.batches() {
            inputs.extend(lesson.sensing.measure(&batch, rng)?);
        }
        let scaling = Scaling::of(&lesson.measured, measurements);
        scaling.apply(&mut inputs);

        let network = self.architecture(measurements, images.pixels())?.init::<B>(rng, device);
        let trainer = Trainer::new(network, self.training(), rng)?;
        let peak = lesson.levels.peak();
        // Joining the batches takes twice the room of the whole.
        let bytes = 8 * images.count() as u64 * images.pixels().max(measurements) as u64;
        let pairs = match B::ON_HOST || bytes > B::largest_tensor(device) {
            true => Pairs::Host { inputs, images, peak, device: device.clone() },
            false => Pairs::Device((
                upload(inputs, measurements, device),
                Tensor::cat(
                    images
                        .batches()
                        .map(|batch| upload(over(batch, peak), images.pixels(), device))
                        .collect(),
                    0,
                ),
            )),
        };
        let mut training =
            Training { per_epoch: images.count().div_ceil(self.batch_size), trainer, pairs };
        run.drive(&mut training, device)?;
        let inverse =
            Inverse { network: training.trainer.network(), scaling, peak, clip: self.clip };
        Ok((Weights::Ncnn(inverse), training.state().curve))
    }
}

/// Readings of about unit size go in as they are, as in the paper. Others would saturate the
/// sigmoids or never move them, so they are standardised.
struct Scaling {
    centre: Vec<f32>,
    scale: f32,
}

impl Scaling {
    fn of(measured: &[f32], measurements: usize) -> Self {
        let mut scaling = Self { centre: vec![0.0; measurements], scale: 1.0 };
        if !(0.1..10.0).contains(&root_mean_square(measured)) {
            let share = measurements as f32 / measured.len() as f32;
            for row in measured.chunks(measurements) {
                scaling
                    .centre
                    .iter_mut()
                    .zip(row)
                    .for_each(|(centre, value)| *centre += share * value);
            }
            let mut centred = measured.to_vec();
            scaling.apply(&mut centred);
            scaling.scale = Some(root_mean_square(&centred).recip() as f32)
                .filter(|it| it.is_finite())
                .unwrap_or(1.0);
        }
        scaling
    }

    fn apply(&self, measured: &mut [f32]) {
        for row in measured.chunks_mut(self.centre.len()) {
            row.iter_mut()
                .zip(&self.centre)
                .for_each(|(value, centre)| *value = (*value - centre) * self.scale);
        }
    }
}

/// The network's outputs are the levels over their `peak`, so that they are of about unit size.
fn over(mut images: Vec<f32>, peak: f32) -> Vec<f32> {
    if peak != 1.0 {
        images.iter_mut().for_each(|level| *level /= peak);
    }
    images
}

/// Readings, whose noise is drawn once, and their images. The images stay as they are stored on a
/// CPU, and on a GPU that cannot hold them in one tensor.
enum Pairs<'a, B: Kernels> {
    Host { inputs: Vec<f32>, images: Selection<'a>, peak: f32, device: B::Device },
    Device((Tensor<B, 2>, Tensor<B, 2>)),
}

impl<B: Kernels> Examples<B> for Pairs<'_, B> {
    fn count(&self) -> usize {
        match self {
            Self::Host { images, .. } => images.count(),
            Self::Device(pairs) => pairs.count(),
        }
    }

    fn batch(&self, indices: &[usize]) -> (Tensor<B, 2>, Tensor<B, 2>) {
        match self {
            Self::Host { inputs, images, peak, device } => {
                let length = inputs.len() / images.count();
                let rows: Vec<_> =
                    indices.iter().map(|index| &inputs[index * length..][..length]).collect();
                (
                    upload(rows.concat(), length, device),
                    upload(over(images.gather(indices), *peak), images.pixels(), device),
                )
            }
            Self::Device(pairs) => pairs.batch(indices),
        }
    }
}

struct Training<'a, B: Kernels> {
    trainer: Trainer<B>,
    pairs: Pairs<'a, B>,
    per_epoch: usize,
}

impl<B: Kernels> Learner<B> for Training<'_, B> {
    fn progress(&self) -> (usize, usize) {
        (self.trainer.steps(), self.trainer.total_steps(&self.pairs))
    }

    fn step(&mut self) -> Result<(), Error> {
        Ok(self.trainer.step(&self.pairs)?)
    }

    fn state(&self) -> State<B> {
        let curve = (1..)
            .zip(self.trainer.losses())
            .map(|(epoch, &loss)| (epoch * self.per_epoch, loss.into()));
        State { tensors: self.trainer.state(), steps: self.trainer.steps(), curve: curve.collect() }
    }

    fn restore(&mut self, state: State<B>) -> Result<(), Error> {
        let losses = state.curve.iter().map(|&(_, loss)| loss as f32).collect();
        Ok(self.trainer.restore(&state.tensors, state.steps, losses)?)
    }
}

pub(super) struct Inverse<B: Kernels> {
    network: Network<B>,
    scaling: Scaling,
    peak: f32,
    clip: bool,
}

impl<B: Kernels> Inverse<B> {
    pub(super) fn save(&self, archive: &mut Archive) {
        archive.put_list("network", &self.network.weights());
        archive.put_values("input.centre", self.scaling.centre.clone(), self.scaling.centre.len());
        archive.put_values("input.scale", vec![self.scaling.scale], 1);
        archive.put_values("output.peak", vec![self.peak], 1);
    }

    pub(super) fn load(
        recipe: &Ncnn,
        archive: &mut Archive,
        sensing: &Sensing,
        device: &B::Device,
    ) -> Result<Self, Error> {
        let architecture = recipe.architecture(sensing.measurements(), sensing.shape().pixels())?;
        let centre = archive.take_values("input.centre", [1, sensing.measurements()])?;
        let scaling = Scaling { centre, scale: archive.take_values("input.scale", [1, 1])?[0] };
        let network = architecture.with_weights(archive.take_list("network", device))?;
        let peak = archive.take_number("output.peak")?.unwrap_or(1.0);
        Ok(Self { network, scaling, peak, clip: recipe.clip })
    }
}

impl<B: Kernels> Decoder for Inverse<B> {
    fn recover(&self, measured: &[f32]) -> Result<Recovery, Error> {
        let (measurements, device) =
            (self.scaling.centre.len(), self.network.weights()[0].device());
        in_batches::<B>(measured, measurements, 256, |batch| {
            let mut inputs = batch.to_vec();
            self.scaling.apply(&mut inputs);
            let outputs = to_vec(self.network.forward(upload(inputs, measurements, &device)));
            Recovery::from(over(outputs, self.peak.recip())).clipped(self.clip)
        })
    }
}
