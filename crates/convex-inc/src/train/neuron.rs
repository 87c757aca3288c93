//! A neuron's own parameters, and its weights on the features.
//!
//! They are the same but for a Gaussian neuron, whose centre `w` and steepness `b` give
//! `−b ‖x − w‖² = 2 b w·x − b ‖x‖² − b ‖w‖²`.

use rand::{Rng, RngExt};

use super::adam::Adam;
use crate::Activation;

/// A Gaussian neuron is kept this steep, so that it stays bounded and its centre can be read back.
const LEAST_STEEPNESS: f32 = 1e-4;

impl Activation {
    /// Appends the weights of a random neuron. The first two kinds are drawn as in the paper.
    pub(super) fn draw(self, width: usize, rng: &mut impl Rng, weights: &mut Vec<f32>) {
        let start = weights.len();
        weights.extend((0..width).map(|_| rng.random_range(-1.0..1.0_f32)));
        let own = &mut weights[start..];
        match self {
            Self::Sigmoid => {}
            Self::Gaussian => {
                own[width - 2] = 0.25 * (own[width - 2] + 1.0);
                expand(own);
            }
            Self::Silu => {
                let scale = (18.0 / width as f32).sqrt();
                own[..width - 1].iter_mut().for_each(|weight| *weight *= scale);
            }
        }
    }

    /// One step on the parameters of the neurons in `weights`, from the `gradient` of those weights.
    pub(super) fn descend(
        self,
        adam: &mut Adam,
        weights: &mut [f32],
        gradient: &mut [f32],
        width: usize,
        rate: f32,
    ) {
        if self != Self::Gaussian {
            return adam.step(weights, gradient, rate);
        }
        for (own, gradient) in weights.chunks_mut(width).zip(gradient.chunks_mut(width)) {
            let steepness = -own[width - 2];
            let constant_gradient = gradient[width - 1];
            let mut steepness_gradient = -gradient[width - 2];
            for (centre, gradient) in own[..width - 2].iter_mut().zip(&mut *gradient) {
                *centre /= 2.0 * steepness;
                steepness_gradient += *centre * (2.0 * *gradient - *centre * constant_gradient);
                *gradient = 2.0 * steepness * (*gradient - *centre * constant_gradient);
            }
            own[width - 2] = steepness;
            gradient[width - 2] = steepness_gradient;
            gradient[width - 1] = 0.0;
        }
        adam.step(weights, gradient, rate);
        weights.chunks_mut(width).for_each(expand);
    }
}

/// From a Gaussian's centre and steepness to its weights.
fn expand(own: &mut [f32]) {
    let [centre @ .., steepness, constant] = own else {
        unreachable!("radial features end in two")
    };
    let steep = steepness.max(LEAST_STEEPNESS);
    (*steepness, *constant) = (-steep, -steep * centre.iter().map(|at| at * at).sum::<f32>());
    centre.iter_mut().for_each(|at| *at *= 2.0 * steep);
}
