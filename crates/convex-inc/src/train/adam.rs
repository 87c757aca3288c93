//! Adam, on a slice.

use ncnn_kernels::vector_loop;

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
        let rate = rate * (1.0 - self.powers[1]).sqrt() / (1.0 - self.powers[0]);
        vector_loop!(weights.len(), |lanes| {
            let gradient = lanes.load(gradient) + 1e-15;
            let first = lanes.load(&self.first) * BETAS[0] + gradient * (1.0 - BETAS[0]);
            let second =
                lanes.load(&self.second) * BETAS[1] + gradient * gradient * (1.0 - BETAS[1]);
            (lanes.load(weights) - first * rate / (second.sqrt() + 1e-8)).store_at(lanes, weights);
            first.store_at(lanes, &mut self.first);
            second.store_at(lanes, &mut self.second);
        });
    }
}
