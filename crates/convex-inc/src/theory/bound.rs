use super::{Dictionary, Distance};
use crate::error::Error;
use crate::schedule::Schedule;

/// The greedy sequence's errors beside the bound `m + c / sqrt(n)` of Theorem 3.1.
#[derive(Debug, Clone, PartialEq)]
pub struct BoundCheck {
    /// `B`, the length of the longest element.
    pub radius: f64,
    /// `m`, the distance from the target to the hull. The bound uses its lower end.
    pub distance: Distance,
    /// `(p + 1) sqrt(B² + m²)`. The theorem allows every `c` above it.
    pub constant: f64,
    /// `|f_n - f|`, from `n = 1`.
    pub errors: Vec<f64>,
    /// `m + constant / sqrt(n)`, from `n = 1`.
    pub bounds: Vec<f64>,
}

impl BoundCheck {
    /// The first `n` whose error is above its bound by more than rounding.
    pub fn first_violation(&self) -> Option<usize> {
        let index = self.ratios().position(|ratio| ratio > 1.0 + 1e-9)?;
        Some(index + 1)
    }

    /// The largest error, as a share of its bound.
    pub fn worst_ratio(&self) -> f64 {
        self.ratios().fold(0.0, f64::max)
    }

    /// The [`fitted_rate`] of `|f_n - f| - m`. The theorem promises -0.5 or less.
    pub fn rate(&self) -> Option<f64> {
        let excess = self.errors.iter().map(|error| error - self.distance.lower);
        fitted_rate(&excess.collect::<Vec<_>>())
    }

    fn ratios(&self) -> impl Iterator<Item = f64> {
        self.errors.iter().zip(&self.bounds).map(|(e, b)| e / b)
    }
}

/// Runs `steps` steps of the paper's iteration, each with the dictionary's best element.
pub fn check_bound(
    dictionary: &Dictionary,
    target: &[f64],
    p: f64,
    steps: usize,
) -> Result<BoundCheck, Error> {
    let errors = dictionary.greedy_errors(target, Schedule::new(p)?, steps)?;
    let (radius, distance) = (dictionary.radius(), dictionary.distance_to_hull(target)?);
    let constant = (p + 1.0) * radius.hypot(distance.lower);
    let bounds = (1..=steps).map(|n| distance.lower + constant / (n as f64).sqrt());
    Ok(BoundCheck { radius, distance, constant, errors, bounds: bounds.collect() })
}

/// The least errors that any sequence reaches for the target 0 and an infinite orthonormal
/// dictionary, where `B = 1` and `m = 0`.
///
/// No inner product is negative, so an unused element is always best. For `p <= -0.5`,
/// `sqrt(n)` times the error grows without limit, and no constant saves Theorem 3.1.
pub fn orthonormal_errors(p: f64, steps: usize) -> Result<Vec<f64>, Error> {
    let schedule = Schedule::new(p)?;
    let errors = (1..=steps).scan(0.0, |error: &mut f64, n| {
        let share = schedule.share(n);
        *error = ((1.0 - share) * *error).hypot(share);
        Some(*error)
    });
    Ok(errors.collect())
}

/// The least-squares slope of `log errors[n - 1]` on `log n`, or `None` if it has no two points.
///
/// The first tenth of the steps is left out, since a rate describes the tail. So are errors that
/// are not positive.
pub fn fitted_rate(errors: &[f64]) -> Option<f64> {
    let points: Vec<(f64, f64)> = (1u32..)
        .zip(errors)
        .skip(errors.len() / 10)
        .filter(|(_, error)| **error > 0.0)
        .map(|(n, error)| (f64::from(n).ln(), error.ln()))
        .collect();
    let centre = points.iter().map(|(x, _)| x).sum::<f64>() / points.len() as f64;
    let rise: f64 = points.iter().map(|(x, y)| (x - centre) * y).sum();
    let run: f64 = points.iter().map(|(x, _)| (x - centre).powi(2)).sum();
    (run > 0.0).then(|| rise / run)
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_pcg::Pcg64;

    use super::*;

    #[test]
    fn the_bound_holds_for_p_from_zero_inside_and_outside_the_hull() {
        let mut rng = Pcg64::seed_from_u64(0);
        for (count, dimension) in [(5, 2), (40, 10), (20, 60)] {
            let dictionary = Dictionary::random(count, dimension, &mut rng).unwrap();
            let inside = dictionary.mixture(&mut rng);
            let outside = dictionary.beyond(&mut rng);
            for p in [0.0, 0.5, 3.0] {
                let near = check_bound(&dictionary, &inside, p, 500).unwrap();
                let far = check_bound(&dictionary, &outside, p, 500).unwrap();
                assert!(near.distance.upper < 1e-5 && far.distance.lower > 0.24 * far.radius);
                assert_eq!((near.first_violation(), far.first_violation()), (None, None));
                assert!(near.rate().unwrap() < -0.5);
            }
        }
    }

    #[test]
    fn orthonormal_errors_have_their_known_limits_and_rates() {
        let steps = 100_000;
        let errors = orthonormal_errors(0.5, steps).unwrap();
        let limit = 1.5 / 2f64.sqrt();
        assert!((errors[steps - 1] * (steps as f64).sqrt() - limit).abs() < 1e-4);
        let slow = fitted_rate(&orthonormal_errors(-0.75, steps).unwrap()).unwrap();
        assert!((slow + 0.25).abs() < 0.01, "{slow}");
    }

    #[test]
    fn a_finite_orthonormal_dictionary_follows_the_recursion_and_breaks_the_bound() {
        let dictionary = Dictionary::orthonormal(64).unwrap();
        let check = check_bound(&dictionary, &[0.0; 64], -0.5, 64).unwrap();
        let expected = orthonormal_errors(-0.5, 64).unwrap();
        for (got, expected) in check.errors.iter().zip(expected) {
            assert!((got - expected).abs() < 1e-12);
        }
        assert_eq!(check.first_violation(), Some(1));
        assert!(check.worst_ratio() > 1.5);
    }

    #[test]
    fn a_rate_needs_two_positive_errors() {
        assert_eq!(fitted_rate(&[]), None);
        assert_eq!(fitted_rate(&[1.0, 0.0]), None);
        assert!((fitted_rate(&[1.0, 0.25]).unwrap() + 2.0).abs() < 1e-12);
    }
}
