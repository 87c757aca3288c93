//! Adam's update of a slice of weights, in one pass.

use crate::vector_loop;

/// What is added to the root of the second moment.
pub(crate) const EPSILON: f32 = 1e-8;

/// One step of Adam: `weight = keep * weight - rate * first / (sqrt(correction * second) + 1e-8)`.
#[derive(Clone, Copy, Debug)]
pub struct AdamStep {
    /// What each step leaves of the first and of the second moment.
    pub betas: [f32; 2],
    /// The learning rate over the first moment's bias correction.
    pub rate: f32,
    /// One over the second moment's bias correction.
    pub correction: f32,
    /// What weight decay leaves of a weight.
    pub keep: f32,
    /// Added to each gradient. A tiny one keeps the moments clear of subnormal numbers, which are slow.
    pub gradient_floor: f32,
}

impl AdamStep {
    /// Step `number`, counting from 1, of AdamW (Loshchilov and Hutter) with betas 0.9 and 0.999.
    pub fn adamw(number: usize, learning_rate: f64, weight_decay: f64) -> Self {
        let betas = [0.9_f32, 0.999];
        let [first, second] = betas.map(|beta| 1.0 - f64::from(beta).powf(number as f64));
        Self {
            betas,
            rate: (learning_rate / first) as f32,
            correction: second.recip() as f32,
            keep: (1.0 - learning_rate * weight_decay) as f32,
            gradient_floor: 0.0,
        }
    }
}

/// Updates the `weights` and their `first` and `second` moments, on this thread.
///
/// # Panics
/// If another slice is shorter than `weights`.
pub fn update(
    weights: &mut [f32],
    gradient: &[f32],
    first: &mut [f32],
    second: &mut [f32],
    step: AdamStep,
) {
    let [beta1, beta2] = step.betas;
    vector_loop!(weights.len(), |lanes| {
        let gradient = lanes.load(gradient) + step.gradient_floor;
        let mean = lanes.load(first) * beta1 + gradient * (1.0 - beta1);
        let square = lanes.load(second) * beta2 + gradient * gradient * (1.0 - beta2);
        let scale = (square * step.correction).sqrt() + EPSILON;
        (lanes.load(weights) * step.keep - mean * step.rate / scale).store_at(lanes, weights);
        mean.store_at(lanes, first);
        square.store_at(lanes, second);
    });
}
