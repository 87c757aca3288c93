//! Training a network, one step at a time.

use burn::Tensor;
use burn::tensor::TensorData;
use burn::tensor::backend::Backend;
use ncnn_kernels::{Kernels, to_vec};
use rand::Rng;

use crate::{AdamW, Architecture, Batches, Error, Network, TrainingConfig};

/// An epoch whose loss is this many times the first batch's has diverged.
const DIVERGENCE: f32 = 1e3;
/// So has one that leaves a bias this large.
const RUNAWAY: f32 = 1e4;

/// Pairs of an input and the output that it should give.
pub trait Examples<B: Backend> {
    /// How many there are.
    fn count(&self) -> usize;

    /// Those at `indices`, as `[batch, inputs]` and `[batch, outputs]`.
    fn batch(&self, indices: &[usize]) -> (Tensor<B, 2>, Tensor<B, 2>);
}

/// Inputs and targets, one example a row.
impl<B: Backend> Examples<B> for (Tensor<B, 2>, Tensor<B, 2>) {
    fn count(&self) -> usize {
        self.0.dims()[0].min(self.1.dims()[0])
    }

    fn batch(&self, indices: &[usize]) -> (Tensor<B, 2>, Tensor<B, 2>) {
        let indices: Vec<i64> = indices.iter().map(|&index| index as i64).collect();
        let rows = Tensor::from_data(TensorData::from(indices.as_slice()), &self.0.device());
        (self.0.clone().select(0, rows.clone()), self.1.clone().select(0, rows))
    }
}

/// A network in training. The caller may own the loop, through [`step`](Self::step), or leave it
/// to [`fit`](Self::fit). Values are read back from the device only when an epoch ends.
#[derive(Debug)]
pub struct Trainer<B: Backend> {
    architecture: Architecture,
    config: TrainingConfig,
    optimiser: AdamW<B>,
    batches: Batches,
    /// `[1, 2]`: the first batch's loss, and this epoch's mean so far.
    tally: Tensor<B, 2>,
    /// The mean loss of each finished epoch.
    losses: Vec<f32>,
}

impl<B: Kernels> Trainer<B> {
    /// Starts from `network`'s weights. `rng` fixes the order of the examples.
    pub fn new(
        network: Network<B>,
        config: TrainingConfig,
        rng: &mut impl Rng,
    ) -> Result<Self, Error> {
        config.check()?;
        let weights = network.weights();
        Ok(Self {
            architecture: network.architecture().clone(),
            config,
            tally: Tensor::zeros([1, 2], &weights[0].device()),
            optimiser: AdamW::new(weights),
            batches: Batches::new(config.batch_size, rng.next_u64()),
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
        Network::assemble(self.architecture.clone(), self.optimiser.weights().to_vec())
    }

    /// Runs all the steps that are left.
    pub fn fit(mut self, examples: &impl Examples<B>) -> Result<Network<B>, Error> {
        while self.losses.len() < self.config.epochs {
            self.step(examples)?;
        }
        Ok(self.network())
    }

    /// Updates the weights from the next batch.
    pub fn step(&mut self, examples: &impl Examples<B>) -> Result<(), Error> {
        let (count, step, epoch) = (examples.count(), self.steps(), self.losses.len());
        Error::require(count > 0, "examples", "is empty")?;
        let indices = self.batches.at(step, count);
        let (size, (inputs, targets)) = (indices.len(), examples.batch(indices));
        Error::require_shape(
            "a batch of inputs",
            &[size, self.architecture.inputs()],
            &inputs.dims(),
        )?;
        Error::require_shape(
            "a batch of targets",
            &[size, self.architecture.outputs()],
            &targets.dims(),
        )?;

        let (outputs, traces) = self.architecture.forward(self.optimiser.weights(), inputs);
        let (loss, gradient) = B::mixed_loss(outputs, targets, self.config.loss_weights());
        let gradients = self.architecture.backward(self.optimiser.weights(), traces, gradient);
        self.optimiser.step(
            gradients,
            self.config.learning_rate_in(epoch),
            self.config.weight_decay,
        );

        let device = loss.device();
        let shares =
            Tensor::from_floats([[f32::from(step == 0), size as f32 / count as f32]], &device);
        self.tally = self.tally.clone() + shares * loss.unsqueeze();
        if self.steps().is_multiple_of(self.batches.per_epoch(count)) {
            let tally = to_vec(self.tally.clone());
            let (first, loss) = (tally[0], tally[1]);
            // Runaway weights can also shut every sigmoid, which leaves an ordinary loss.
            let mut biases =
                self.optimiser.weights().iter().skip(1).step_by(3).cloned().flat_map(to_vec);
            let sane = biases.all(|bias| bias.abs() < RUNAWAY);
            if !sane || !loss.is_finite() || loss > DIVERGENCE * first.max(1.0) {
                return Err(Error::Diverged { epoch: epoch + 1, loss });
            }
            self.tally = Tensor::from_floats([[first, 0.0]], &device);
            self.losses.push(loss);
        }
        Ok(())
    }

    /// The tensors that, with [`steps`](Self::steps) and [`losses`](Self::losses), make a checkpoint.
    pub fn state(&self) -> Vec<Tensor<B, 2>> {
        [vec![self.tally.clone()], self.optimiser.state()].concat()
    }

    /// Goes on from the checkpoint of a trainer that was made in the same way as this one.
    pub fn restore(
        &mut self,
        state: &[Tensor<B, 2>],
        steps: usize,
        losses: Vec<f32>,
    ) -> Result<(), Error> {
        let tally = state.first().map(Tensor::dims).unwrap_or_default();
        Error::require_shape("the trainer's state", &self.tally.dims(), &tally)?;
        self.optimiser.restore(&state[1..], steps)?;
        (self.tally, self.losses) = (state[0].clone(), losses);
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
    fn start<B: Kernels>(learning_rate: f64, epochs: usize) -> (Trainer<B>, Pairs<B>) {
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

    fn outputs<B: Kernels>((trainer, examples): (Trainer<B>, Pairs<B>)) -> Vec<f32> {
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
        let plain = outputs(start::<burn::backend::Autodiff<Flex>>(0.01, 5));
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
    fn divergence_is_an_error() {
        for learning_rate in [100.0, 1e9, 1e30] {
            let (trainer, examples) = start::<Flex>(learning_rate, 5);
            assert!(matches!(trainer.fit(&examples), Err(Error::Diverged { .. })));
        }
    }
}
