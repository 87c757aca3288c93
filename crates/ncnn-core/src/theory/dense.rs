//! A block whose kernel covers its whole input is an ordinary network with one hidden layer.

use ncnn_kernels::{BlockOps, to_vec};
use rand::{Rng, RngExt};

use super::evaluate::{evaluate, largest};
use crate::{Error, NetworkConfig};

const POINTS: usize = 256;
const MOST: usize = 1 << 12;

/// The largest difference between a random block with `k = n = inputs` and Lemma 5's
/// `sum_i beta_i sigmoid(w_i x + b_i)`, written out in `f64`, at 256 random points of `[-3, 3]^n`.
///
/// Both sizes must be from 1 to 4,096.
pub fn dense_difference<B: BlockOps>(
    inputs: usize,
    width: usize,
    rng: &mut impl Rng,
    device: &B::Device,
) -> Result<f64, Error> {
    for (key, size) in [("inputs", inputs), ("width", width)] {
        Error::require((1..=MOST).contains(&size), key, format_args!("must be from 1 to {MOST}"))?;
    }
    let network = NetworkConfig::new(inputs, 1, [inputs], [width]).check()?.init::<B>(rng, device);
    let weights: Vec<Vec<f32>> = network.weights().into_iter().map(to_vec).collect();
    let (w, b, beta) = (&weights[0], &weights[1], &weights[2]);
    let neuron = |i: usize, x: &[f32]| {
        let sum: f64 = (0..inputs).map(|j| f64::from(w[j * width + i]) * f64::from(x[j])).sum();
        f64::from(beta[i]) / (1.0 + (-sum - f64::from(b[i])).exp())
    };
    let points: Vec<f32> = (0..POINTS * inputs).map(|_| rng.random_range(-3.0..3.0)).collect();
    let expected = points.chunks(inputs).map(|x| (0..width).map(|i| neuron(i, x)).sum::<f64>());
    let found = evaluate(&network, &points).into_iter().map(f64::from);
    Ok(largest(found.zip(expected).map(|(found, expected)| (found - expected).abs())))
}

#[cfg(test)]
mod tests {
    use burn_flex::Flex;
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn the_two_forms_differ_by_rounding_alone() {
        let mut rng = rand_pcg::Pcg64::seed_from_u64(0);
        for (inputs, width) in [(1, 1), (2, 64), (33, 7)] {
            let difference = dense_difference::<Flex>(inputs, width, &mut rng, &Default::default());
            assert!(difference.unwrap() < 1e-5);
        }
        assert!(dense_difference::<Flex>(0, 1, &mut rng, &Default::default()).is_err());
    }
}
