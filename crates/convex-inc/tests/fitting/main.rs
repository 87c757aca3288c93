//! The crate from outside.
#![cfg(feature = "train")]

mod growth;
mod methods;
mod tables;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

fn rng(seed: u64) -> Pcg64 {
    Pcg64::seed_from_u64(seed)
}

/// Rows of three inputs in [−1, 1], and a smooth target in [0, 1].
fn sample(rows: usize, seed: u64) -> (Vec<f64>, Vec<f64>) {
    let mut rng = rng(seed);
    let x: Vec<f64> = (0..3 * rows).map(|_| rng.random_range(-1.0..1.0)).collect();
    let y = x.chunks(3).map(|x| 0.5 + 0.25 * (3.0 * x[0]).sin() + 0.2 * x[1] * x[2]).collect();
    (x, y)
}

fn rmse(found: &[f64], expected: &[f64]) -> f64 {
    (found.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / found.len() as f64)
        .sqrt()
}
