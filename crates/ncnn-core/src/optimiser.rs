//! The parts of a training loop that any model shares: the order of examples, and the update.

use burn::Tensor;
use burn::tensor::backend::Backend;
use ncnn_kernels::{AdamWStep, Kernels, Moments};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;

use crate::Error;

/// Shuffled batches. A batch depends on the seed and its step alone, so training can resume anywhere.
#[derive(Clone, Debug)]
pub struct Batches {
    seed: u64,
    size: usize,
    /// The epoch that `order` is for.
    epoch: usize,
    order: Vec<usize>,
}

impl Batches {
    /// Batches of `size`, which is at least 1.
    pub fn new(size: usize, seed: u64) -> Self {
        Self { seed, size, epoch: 0, order: Vec::new() }
    }

    /// Steps in one pass over `count` examples.
    pub fn per_epoch(&self, count: usize) -> usize {
        count.div_ceil(self.size)
    }

    /// Which of `count` examples make the batch of `step`, counting from 0.
    pub fn at(&mut self, step: usize, count: usize) -> &[usize] {
        let (epoch, batch) = (step / self.per_epoch(count), step % self.per_epoch(count));
        if (epoch, count) != (self.epoch, self.order.len()) {
            (self.epoch, self.order) = (epoch, (0..count).collect());
            self.order.shuffle(&mut Pcg64::seed_from_u64(self.seed.wrapping_add(epoch as u64)));
        }
        &self.order[batch * self.size..count.min((batch + 1) * self.size)]
    }
}

/// Weights under AdamW. It owns them, so that the CPU backends update them in place.
#[derive(Debug)]
pub struct AdamW<B: Backend> {
    weights: Vec<Tensor<B, 2>>,
    moments: Vec<Moments<B>>,
    steps: usize,
}

impl<B: Kernels> AdamW<B> {
    /// The state before the first step.
    pub fn new(weights: Vec<Tensor<B, 2>>) -> Self {
        // Under `Autodiff`, tracked weights would keep every step's graph alive.
        let weights: Vec<_> =
            weights.into_iter().map(|tensor| tensor.set_require_grad(false)).collect();
        Self { moments: weights.iter().map(Moments::zeros_like).collect(), weights, steps: 0 }
    }

    /// The current weights.
    pub fn weights(&self) -> &[Tensor<B, 2>] {
        &self.weights
    }

    /// Steps taken.
    pub fn steps(&self) -> usize {
        self.steps
    }

    /// One step, with a gradient for each of the weights.
    pub fn step(&mut self, gradients: Vec<Tensor<B, 2>>, learning_rate: f64, weight_decay: f64) {
        self.steps += 1;
        let step = AdamWStep::new(self.steps, learning_rate, weight_decay);
        let state = self.weights.drain(..).zip(self.moments.drain(..)).zip(gradients);
        (self.weights, self.moments) = state
            .map(|((weights, moments), gradient)| B::adamw(weights, gradient, moments, step))
            .unzip();
    }

    /// Each tensor of weights followed by its two moments, for a checkpoint.
    pub fn state(&self) -> Vec<Tensor<B, 2>> {
        let state = self.weights.iter().cloned().zip(self.moments.iter().cloned());
        state.flat_map(|(weights, Moments { first, second })| [weights, first, second]).collect()
    }

    /// Goes back to a [`state`](Self::state) that was saved after that many `steps`.
    pub fn restore(&mut self, state: &[Tensor<B, 2>], steps: usize) -> Result<(), Error> {
        Error::require_shapes(
            "the optimiser's state",
            self.state().iter().map(Tensor::dims),
            state,
        )?;
        let triples = state.as_chunks::<3>().0.iter().cloned();
        (self.weights, self.moments) =
            triples.map(|[weights, first, second]| (weights, Moments { first, second })).unzip();
        self.steps = steps;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_epoch_visits_every_example_once_in_a_new_order() {
        let mut batches = Batches::new(4, 7);
        let mut epochs = [0..3, 3..6]
            .map(|steps| steps.flat_map(|step| batches.at(step, 10).to_vec()).collect::<Vec<_>>());
        assert_ne!(epochs[0], epochs[1]);
        assert_eq!(Batches::new(4, 7).at(4, 10), &epochs[1][4..8]);
        for order in &mut epochs {
            order.sort();
            assert_eq!(*order, (0..10).collect::<Vec<_>>());
        }
    }
}
