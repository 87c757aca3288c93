//! Training a network, one step at a time.

use burn::Tensor;
use burn::backend::Autodiff;
use burn::module::AutodiffModule;
use burn::tensor::backend::Backend;
use ncnn_kernels::{AdamOps, BlockOps, Moments, checked, to_vec};
use rand::Rng;

use crate::{AdamW, BackwardPool, Batches, Error, Examples, Network, TrainingConfig, tracked};

/// An epoch whose loss is this many times the first batch's has diverged.
const DIVERGENCE: f32 = 1e3;
/// So has one that leaves a bias this large.
const RUNAWAY: f32 = 1e4;

/// A network in training. The caller may own the loop, through [`step`](Self::step), or leave it
/// to [`fit`](Self::fit). Values are read back from the device only when an epoch ends.
#[derive(Debug)]
pub struct Trainer<B: Backend> {
    network: Network<Autodiff<B>>,
    config: TrainingConfig,
    optimiser: AdamW<B>,
    batches: Batches,
    first_batch_loss: Tensor<B, 1>,
    /// This epoch's batches so far, each weighed by its share of the examples.
    epoch_loss: Tensor<B, 1>,
    /// The mean loss of each finished epoch.
    losses: Vec<f32>,
}

impl<B: BlockOps + AdamOps> Trainer<B> {
    /// Starts from `network`'s weights. `rng` fixes the order of the examples.
    pub fn new(
        network: Network<B>,
        config: TrainingConfig,
        rng: &mut impl Rng,
    ) -> Result<Self, Error> {
        config.check()?;
        let zero = Tensor::zeros([1], &network.device());
        Ok(Self {
            optimiser: AdamW::new(&network.weights()),
            network: tracked(network),
            config,
            batches: Batches::new(config.batch_size, rng.next_u64()),
            first_batch_loss: zero.clone(),
            epoch_loss: zero,
            losses: Vec::new(),
        })
    }

    /// Steps taken.
    pub fn steps(&self) -> usize {
        self.optimiser.steps()
    }

    /// Steps in all epochs together.
    pub fn total_steps(&self, examples: &impl Examples<B>) -> usize {
        self.config.epochs * self.batches.per_epoch(examples.count())
    }

    /// The mean loss of each finished epoch.
    pub fn losses(&self) -> &[f32] {
        &self.losses
    }

    /// The network as it now stands.
    pub fn network(&self) -> Network<B> {
        self.network.valid()
    }

    /// Runs all the steps that are left.
    pub fn fit(mut self, examples: &(impl Examples<B> + Sync)) -> Result<Network<B>, Error> {
        let device = self.network.device();
        let train = || {
            while self.losses.len() < self.config.epochs {
                self.step(examples)?;
            }
            Ok(self.network())
        };
        checked::<B, _>(&device, || BackwardPool::new::<B>().run(train))?
    }

    /// Updates the weights from the next batch.
    ///
    /// Trainers that step side by side in one rayon pool each need a [`BackwardPool`]. On a GPU, run
    /// the loop inside [`checked`].
    pub fn step(&mut self, examples: &impl Examples<B>) -> Result<(), Error> {
        let count = examples.count();
        Error::require(count > 0, "examples", "is empty")?;
        let indices = self.batches.at(self.optimiser.steps(), count);
        let size = indices.len();
        let (inputs, targets) = examples.batch(indices);
        let architecture = self.network.architecture();
        Error::require_shape("a batch of inputs", &[size, architecture.inputs()], &inputs.dims())?;
        Error::require_shape(
            "a batch of targets",
            &[size, architecture.outputs()],
            &targets.dims(),
        )?;

        let outputs = self.network.forward(Tensor::from_inner(inputs));
        let loss =
            BlockOps::mixed_loss(outputs, Tensor::from_inner(targets), self.config.loss_weights());
        self.network.blocks = self.optimiser.step(
            std::mem::take(&mut self.network.blocks),
            loss.backward(),
            self.config.learning_rate_in(self.losses.len()),
            self.config.weight_decay,
        );

        let loss = loss.inner();
        if self.steps() == 1 {
            self.first_batch_loss = loss.clone();
        }
        self.epoch_loss = loss * (size as f32 / count as f32) + self.epoch_loss.clone();
        if self.steps().is_multiple_of(self.batches.per_epoch(count)) {
            self.end_epoch()?;
        }
        Ok(())
    }

    fn end_epoch(&mut self) -> Result<(), Error> {
        let first_batch_loss = to_vec(self.first_batch_loss.clone())[0];
        let loss = to_vec(self.epoch_loss.clone())[0];
        // Runaway weights can also shut every sigmoid, which leaves an ordinary loss.
        let mut biases = self.network.blocks.iter().flat_map(|block| to_vec(block.bias.val()));
        let is_bounded = biases.all(|bias| bias.abs() < RUNAWAY);
        if !is_bounded || !loss.is_finite() || loss > DIVERGENCE * first_batch_loss.max(1.0) {
            return Err(Error::Diverged { epoch: self.losses.len() + 1, loss });
        }
        self.epoch_loss = self.epoch_loss.zeros_like();
        self.losses.push(loss);
        Ok(())
    }

    /// The tensors that, with [`steps`](Self::steps) and [`losses`](Self::losses), make a checkpoint:
    /// the two running losses, and then each of the weights with its two moments.
    pub fn state(&self) -> Vec<Tensor<B, 2>> {
        let losses = vec![self.first_batch_loss.clone(), self.epoch_loss.clone()];
        let mut state = vec![Tensor::cat(losses, 0).unsqueeze()];
        for (weights, moments) in self.network().weights().into_iter().zip(&self.optimiser.moments)
        {
            state.extend([weights, moments.first.clone(), moments.second.clone()]);
        }
        state
    }

    /// Goes on from the checkpoint of a trainer that was made in the same way as this one.
    pub fn restore(
        &mut self,
        state: &[Tensor<B, 2>],
        steps: usize,
        losses: Vec<f32>,
    ) -> Result<(), Error> {
        Error::require_shapes("the trainer's state", self.state().iter().map(Tensor::dims), state)?;
        let (running_losses, parameters) =
            state.split_first().expect("the shapes have been checked");
        let (weights, moments) = (parameters.as_chunks().0.iter().cloned())
            .map(|[weights, first, second]| (weights, Moments { first, second }))
            .unzip();
        self.network = tracked(self.network.architecture().with_weights::<B>(weights)?);
        self.optimiser = AdamW { moments, steps };
        [self.first_batch_loss, self.epoch_loss] =
            [0, 1].map(|column| running_losses.clone().narrow(1, column, 1).reshape([1]));
        self.losses = losses;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use burn_flex::Flex;
    use ncnn_kernels::to_tensor;
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;
    use crate::NetworkConfig;

    type Pairs<B> = (Tensor<B, 2>, Tensor<B, 2>);

    /// The target is the sum of four inputs.
    fn start<B: BlockOps + AdamOps>(learning_rate: f64, epochs: usize) -> (Trainer<B>, Pairs<B>) {
        let (mut rng, device) = (Pcg64::seed_from_u64(3), Default::default());
        let inputs = to_tensor::<B, 2>(
            (0..400).map(|_| rng.random_range(-0.5..0.5)).collect(),
            [100, 4],
            &device,
        );
        let network =
            NetworkConfig::new(4, 1, [2], [9, 9]).check().unwrap().init(&mut rng, &device);
        let config = TrainingConfig { epochs, batch_size: 32, learning_rate, ..Default::default() };
        (Trainer::new(network, config, &mut rng).unwrap(), (inputs.clone(), inputs.sum_dim(1)))
    }

    fn outputs<B: BlockOps + AdamOps>((trainer, examples): (Trainer<B>, Pairs<B>)) -> Vec<f32> {
        to_vec(trainer.fit(&examples).unwrap().forward(examples.0))
    }

    #[test]
    fn it_learns_a_sum() {
        let (trainer, examples) = start::<Flex>(0.03, 300);
        let error = trainer.fit(&examples).unwrap().forward(examples.0) - examples.1;
        assert!(error.abs().mean().into_scalar() < 0.03);
    }

    #[test]
    fn tuned_and_default_operations_train_alike() {
        let plain = outputs(start::<Autodiff<Flex>>(0.01, 5));
        for (tuned, plain) in outputs(start::<Flex>(0.01, 5)).iter().zip(plain) {
            assert!((tuned - plain).abs() < 1e-4);
        }
    }

    #[test]
    fn a_restored_trainer_ends_where_an_unbroken_one_does() {
        let (mut broken, examples) = start::<Flex>(0.01, 5);
        (0..7).for_each(|_| broken.step(&examples).unwrap());
        let mut resumed = start::<Flex>(0.01, 5);
        resumed.0.restore(&broken.state(), broken.steps(), broken.losses().to_vec()).unwrap();
        assert_eq!(outputs(resumed), outputs(start::<Flex>(0.01, 5)));
    }

    #[test]
    fn trainers_that_share_a_pool_finish_and_agree() {
        use rayon::prelude::*;

        let train = |_| {
            let (rng, device) = (&mut Pcg64::seed_from_u64(0), &Default::default());
            let architecture = NetworkConfig::new(64, 40, [2], [16, 64]).check().unwrap();
            let config = TrainingConfig { epochs: 30, ..Default::default() };
            let examples = (Tensor::ones([300, 64], device), Tensor::ones([300, 40], device));
            outputs((
                Trainer::new(architecture.init::<Flex>(rng, device), config, rng).unwrap(),
                examples,
            ))
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
        let found: Vec<_> = pool.install(|| (0..16).into_par_iter().map(train).collect());
        assert!(found.iter().all(|outputs| *outputs == found[0]));
    }

    #[test]
    fn divergence_is_an_error() {
        for learning_rate in [100.0, 1e9, 1e30] {
            let (trainer, examples) = start::<Flex>(learning_rate, 5);
            assert!(matches!(trainer.fit(&examples), Err(Error::Diverged { .. })));
        }
    }
}
