//! The paper's decoder: a non-overlapping network from readings to pixels.

use burn::Tensor;
use ncnn_core::{
    Architecture, BackwardPool, Examples, Loss, Network, NetworkConfig, Trainer, TrainingConfig,
};
use ncnn_kernels::{AdamOps, BlockOps, Linalg, to_vec};
use serde::{Deserialize, Serialize};

use crate::archive::Archive;
use crate::decoder::{in_batches, upload};
use crate::learning::{Curve, Driver, LinearFit, State, Training, TrainingData};
use crate::recipe::{Consistency, Learned, Learner, Problem, Recipe, Weights};
use crate::sensing::root_mean_square;
use crate::{CurveOf, Decoder, Error, ImageSet, Recovery, Selection, Sensing};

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
}

impl Recipe for Ncnn {
    fn version(&self) -> u32 {
        1
    }

    fn check(&self, measurements: Option<usize>) -> Result<(), Error> {
        self.training().check()?;
        measurements.map_or(Ok(()), |count| self.architecture(count, 1).map(drop))
    }

    fn memory(&self, problem: Problem) -> f64 {
        if !problem.has_matrix() {
            return 0.0;
        }
        let Problem { shape, measurements, images, .. } = problem;
        let weights = self.architecture(measurements, shape.pixels()).map_or(0, |it| it.weights());
        let widest = self.widths.iter().copied().fold(shape.pixels(), usize::max) as f64;
        problem.matrix_bytes(8.0)
            + 32.0 * weights as f64
            + 4.0 * (images * measurements) as f64
            + 16.0 * self.batch_size.min(images) as f64 * widest
    }
}

impl<B: BlockOps + AdamOps> Learner<B> for Ncnn {
    fn train(
        &self,
        data: &TrainingData,
        driver: &mut dyn Driver<B>,
        device: &B::Device,
    ) -> Result<Learned, Error> {
        if !data.has_matrix() {
            return Err(Error::Unusable(
                "`ncnn` maps all of a small image's readings to all its pixels, so it takes neither blocks nor an operator that is too large for a matrix\n  help: `unrolled` and `linear` take any".into(),
            ));
        }
        let yardstick = Some(LinearFit::<B>::new(data, device)?.yardstick(data)?);
        let images = if self.holdout { data.train } else { data.all };
        let measurements = data.sensing.measurements();
        let rng = &mut data.rng(0);
        let mut inputs = Vec::with_capacity(images.count() * measurements);
        for batch in images.batches() {
            inputs.extend(data.sensing.measure(&batch, rng)?);
        }
        let scaling = Scaling::of(&data.measured, measurements);
        scaling.apply(&mut inputs);

        let network = self.architecture(measurements, images.pixels())?.init::<B>(rng, device);
        let trainer = Trainer::new(network, self.training(), rng)?;
        let peak = data.levels.peak();
        let mut training = NetworkTraining {
            trainer,
            pairs: Pairs::new(inputs, images, peak, device),
            pool: BackwardPool::new::<B>(),
            per_epoch: images.count().div_ceil(self.batch_size),
        };
        driver.drive(&mut training)?;
        let inverse =
            Inverse { network: training.trainer.network(), scaling, peak, clip: self.clip };
        let curve = Curve { of: CurveOf::Loss, points: training.curve() };
        Ok(Learned { weights: Box::new(inverse), curve, yardstick })
    }

    fn load(
        &self,
        archive: &mut Archive,
        sensing: &Sensing,
        device: &B::Device,
    ) -> Result<Box<dyn Weights>, Error> {
        let architecture = self.architecture(sensing.measurements(), sensing.shape().pixels())?;
        let weights = parameter_names(&architecture).map(|name| archive.take_any(&name, device));
        let network = architecture.with_weights::<B>(weights.collect::<Result<_, _>>()?)?;
        let scaling = Scaling {
            centre: archive.take_values("input.centre", [1, sensing.measurements()])?,
            scale: archive.take_number("input.scale")?,
        };
        let peak = archive.take_number("output.peak")?;
        Ok(Box::new(Inverse { network, scaling, peak, clip: self.clip }))
    }
}

/// The names of [`Network::weights`] in a file.
fn parameter_names(architecture: &Architecture) -> impl Iterator<Item = String> {
    (0..architecture.blocks().count())
        .flat_map(|block| ["filters", "bias", "mix"].map(|name| format!("blocks.{block}.{name}")))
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
enum Pairs<'a, B: Linalg> {
    Host { inputs: Vec<f32>, images: Selection<'a>, peak: f32, device: B::Device },
    Device((Tensor<B, 2>, Tensor<B, 2>)),
}

impl<'a, B: Linalg> Pairs<'a, B> {
    fn new(inputs: Vec<f32>, images: Selection<'a>, peak: f32, device: &B::Device) -> Self {
        let measurements = inputs.len() / images.count();
        // Joining the batches takes twice the room of the whole.
        let bytes = 8 * images.count() as u64 * images.pixels().max(measurements) as u64;
        if B::ON_HOST || bytes > B::largest_tensor(device) {
            return Self::Host { inputs, images, peak, device: device.clone() };
        }
        let batches =
            images.batches().map(|batch| upload(over(batch, peak), images.pixels(), device));
        Self::Device((upload(inputs, measurements, device), Tensor::cat(batches.collect(), 0)))
    }
}

impl<B: Linalg> Examples<B> for Pairs<'_, B> {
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

struct NetworkTraining<'a, B: Linalg> {
    trainer: Trainer<B>,
    pairs: Pairs<'a, B>,
    pool: BackwardPool,
    per_epoch: usize,
}

impl<B: BlockOps + AdamOps> NetworkTraining<'_, B> {
    fn curve(&self) -> Vec<(usize, f64)> {
        let epochs = (1..).zip(self.trainer.losses());
        epochs.map(|(epoch, &loss)| (epoch * self.per_epoch, loss.into())).collect()
    }
}

impl<B: BlockOps + AdamOps> Training<B> for NetworkTraining<'_, B> {
    fn steps_done(&self) -> usize {
        self.trainer.steps()
    }

    fn total_steps(&self) -> usize {
        self.trainer.total_steps(&self.pairs)
    }

    fn step(&mut self) -> Result<(), Error> {
        Ok(self.pool.run(|| self.trainer.step(&self.pairs))?)
    }

    fn state(&self) -> State<B> {
        State { tensors: self.trainer.state(), steps: self.trainer.steps(), curve: self.curve() }
    }

    fn restore(&mut self, state: State<B>) -> Result<(), Error> {
        let losses = state.curve.iter().map(|&(_, loss)| loss as f32).collect();
        Ok(self.trainer.restore(&state.tensors, state.steps, losses)?)
    }
}

struct Inverse<B: BlockOps> {
    network: Network<B>,
    scaling: Scaling,
    peak: f32,
    clip: bool,
}

impl<B: BlockOps> Weights for Inverse<B> {
    fn save(&self, archive: &mut Archive) {
        for (name, weights) in
            parameter_names(self.network.architecture()).zip(self.network.weights())
        {
            archive.put(&name, &weights);
        }
        archive.put_values("input.centre", self.scaling.centre.clone(), self.scaling.centre.len());
        archive.put_number("input.scale", self.scaling.scale);
        archive.put_number("output.peak", self.peak);
    }

    fn consistency(&self) -> Consistency {
        Consistency::Unenforced
    }
}

impl<B: BlockOps> Decoder for Inverse<B> {
    fn recover(&self, measured: &[f32]) -> Result<Recovery, Error> {
        let measurements = self.scaling.centre.len();
        let device = self.network.device();
        in_batches::<B>(&device, measured, measurements, 256, |batch| {
            let mut inputs = batch.to_vec();
            self.scaling.apply(&mut inputs);
            let outputs = to_vec(self.network.forward(upload(inputs, measurements, &device)));
            Recovery::from(over(outputs, self.peak.recip())).clipped(self.clip)
        })
    }
}
