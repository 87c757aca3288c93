//! The order in which training sees its examples.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;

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
