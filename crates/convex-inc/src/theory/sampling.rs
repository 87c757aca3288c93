use rand::{Rng, RngExt};

use super::Dictionary;
use crate::error::{Error, require_some};
use crate::schedule::Schedule;

/// The dictionary is `sigmoid(±SLOPE (x - c))` on [-1, 1], for evenly spaced centres `c`.
const SLOPE: f64 = 12.0;
const CENTRES: usize = 9;
const QUADRATURE_NODES: usize = 4096;

/// A function on [-1, 1] for [`check_sampling`] to approximate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Target {
    /// A convex combination of three of the dictionary's sigmoids (Corollary 4.3).
    InsideHull,
    /// A sine wave that leaves the sigmoids' range (Theorem 4.2).
    OutsideHull,
}

impl Target {
    fn at(self, x: f64) -> f64 {
        match self {
            Self::InsideHull => 0.45 * element(4, x) + 0.35 * element(11, x) + 0.2 * element(14, x),
            Self::OutsideHull => 0.5 + 0.8 * (4.0 * x).sin(),
        }
    }
}

/// The error on sampled inputs, beside the limit that Theorem 4.2 gives it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SamplingCheck {
    /// `m²` under the uniform distribution, by quadrature.
    pub squared_distance: f64,
    /// The mean of the squared errors on the samples.
    pub mean_squared_error: f64,
    /// Their sum, which the paper prints. It grows with the samples unless `m = 0`.
    pub summed_squared_error: f64,
}

impl SamplingCheck {
    /// What the theorem sends to 0 as neurons and samples grow.
    pub fn gap(&self) -> f64 {
        (self.mean_squared_error - self.squared_distance).abs()
    }
}

/// Grows a network from a dictionary of 18 sigmoids, seeing `target` only on uniform samples.
pub fn check_sampling(
    target: Target,
    p: f64,
    neurons: usize,
    samples: usize,
    rng: &mut impl Rng,
) -> Result<SamplingCheck, Error> {
    require_some("neurons", neurons)?;
    require_some("samples", samples)?;
    let midpoints = (0..QUADRATURE_NODES).map(|i| (2 * i + 1) as f64 / QUADRATURE_NODES as f64);
    let (dictionary, values) = seen_at(target, midpoints.map(|x| x - 1.0).collect())?;
    let squared_distance = dictionary.distance_to_hull(&values)?.upper.powi(2);

    let inputs = (0..samples).map(|_| rng.random_range(-1.0..1.0));
    let (dictionary, values) = seen_at(target, inputs.collect())?;
    let errors = dictionary.greedy_errors(&values, Schedule::new(p)?, neurons)?;
    let mean_squared_error = errors[neurons - 1].powi(2);
    Ok(SamplingCheck {
        squared_distance,
        mean_squared_error,
        summed_squared_error: mean_squared_error * samples as f64,
    })
}

fn element(index: usize, x: f64) -> f64 {
    let centre = 2.0 * (index / 2) as f64 / (CENTRES - 1) as f64 - 1.0;
    let slope = [SLOPE, -SLOPE][index % 2];
    1.0 / (1.0 + (slope * (centre - x)).exp())
}

/// The dictionary and the target as vectors whose squared length is their mean square on `inputs`.
fn seen_at(target: Target, inputs: Vec<f64>) -> Result<(Dictionary, Vec<f64>), Error> {
    let scale = (inputs.len() as f64).sqrt().recip();
    let dictionary =
        Dictionary::from_fn(2 * CENTRES, inputs.len(), |i, j| scale * element(j, inputs[i]))?;
    let values = inputs.iter().map(|&x| scale * target.at(x));
    Ok((dictionary, values.collect()))
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_pcg::Pcg64;

    use super::*;

    #[test]
    fn the_mean_tends_to_the_squared_distance_and_the_sum_does_not() {
        let mut rng = Pcg64::seed_from_u64(1);
        let mut check = |target, neurons, samples| {
            check_sampling(target, 0.5, neurons, samples, &mut rng).unwrap()
        };
        let coarse = check(Target::OutsideHull, 1, 30);
        let fine = check(Target::OutsideHull, 1000, 50_000);
        assert!(fine.squared_distance > 0.05);
        assert!(fine.gap() < 0.02 * fine.squared_distance && fine.gap() < coarse.gap() / 5.0);
        assert!(fine.summed_squared_error > 1000.0);

        let inside = check(Target::InsideHull, 1000, 5000);
        assert!(inside.squared_distance < 1e-9 && inside.gap() < 1e-5);
    }
}
