//! Adam, on a slice.

use ncnn_kernels::adam::{AdamStep, update};

const BETAS: [f32; 2] = [0.9, 0.99];

pub(super) struct Adam {
    first: Vec<f32>,
    second: Vec<f32>,
    /// Each beta to the power of the steps taken.
    powers: [f32; 2],
}

impl Adam {
    pub(super) fn new(count: usize) -> Self {
        Self { first: vec![0.0; count], second: vec![0.0; count], powers: [1.0; 2] }
    }

    pub(super) fn step(&mut self, weights: &mut [f32], gradient: &[f32], rate: f32) {
        // The floors keep every value clear of the subnormal numbers, which are slow.
        self.powers = [0, 1].map(|at| (self.powers[at] * BETAS[at]).max(1e-10));
        // Both bias corrections go into the rate.
        let rate = rate * (1.0 - self.powers[1]).sqrt() / (1.0 - self.powers[0]);
        let step =
            AdamStep { betas: BETAS, rate, correction: 1.0, keep: 1.0, gradient_floor: 1e-15 };
        update(weights, gradient, &mut self.first, &mut self.second, step);
    }
}
