//! The exact proximal step of a signal's total variation, by dynamic programming.
//!
//! The least cost of the first values, as a function of the last of them, has a rising, piecewise
//! linear derivative. One more difference clamps that to ±1, and one more value adds a line to it.

use std::collections::VecDeque;

/// `slope * level + intercept`.
#[derive(Clone, Copy)]
struct Piece {
    slope: f64,
    intercept: f64,
}

/// Where the derivative bends, and what is added to it there.
struct Knot {
    level: f64,
    change: Piece,
}

impl Piece {
    /// Where the derivative, which starts with this piece on the left, reaches `value`. The knots
    /// before that go. With a `sign` of -1 it comes from the right.
    fn reach(&mut self, value: f64, sign: f64, knots: &mut VecDeque<Knot>) -> f64 {
        let is_passed = |piece: &Self, knot: &Knot| {
            sign * (piece.slope * knot.level + piece.intercept - value) < 0.0
        };
        while let Some(knot) = match sign > 0.0 {
            true => knots.pop_front_if(|knot| is_passed(self, knot)),
            false => knots.pop_back_if(|knot| is_passed(self, knot)),
        } {
            self.slope += sign * knot.change.slope;
            self.intercept += sign * knot.change.intercept;
        }
        (value - self.intercept) / self.slope
    }
}

/// The minimum of `½‖y − values‖² + Σ|y[i + 1] − y[i]|`.
pub(super) fn flattened(values: &[f32]) -> Vec<f32> {
    let mut knots = VecDeque::new();
    let mut ranges = Vec::with_capacity(values.len());
    // The first value has no difference before it.
    let mut limit = 0.0;
    let mut level = 0.0;
    for (at, &value) in values.iter().enumerate() {
        let [mut left, mut right] =
            [-limit, limit].map(|limit| Piece { slope: 1.0, intercept: limit - f64::from(value) });
        if at + 1 == values.len() {
            level = left.reach(0.0, 1.0, &mut knots) as f32;
            break;
        }
        let low = left.reach(-1.0, 1.0, &mut knots);
        let high = right.reach(1.0, -1.0, &mut knots);
        knots.push_front(Knot {
            level: low,
            change: Piece { intercept: left.intercept + 1.0, ..left },
        });
        knots.push_back(Knot {
            level: high,
            change: Piece { slope: -right.slope, intercept: 1.0 - right.intercept },
        });
        ranges.push([low as f32, high as f32]);
        limit = 1.0;
    }
    let mut levels = vec![level; values.len()];
    for (own, [low, high]) in levels.iter_mut().zip(ranges).rev() {
        level = level.max(low).min(high);
        *own = level;
    }
    levels
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    /// The running sum of `y − values` stays within ±1, ends at 0, and has each jump's sign where `y` jumps.
    #[test]
    fn the_result_meets_its_optimality_conditions() {
        let rng = &mut rand_pcg::Pcg64::seed_from_u64(0);
        for (length, size) in [(1, 1.0), (2, 5.0), (50, 0.1), (200, 2.0), (200, 30.0)] {
            let values = Vec::from_iter((0..length).map(|_| size * rng.random::<f32>()));
            let (found, mut sum) = (super::flattened(&values), 0.0);
            for at in 0..length {
                sum += found[at] - values[at];
                let expected = match found.get(at + 1).map(|next| next - found[at]) {
                    None => 0.0,
                    Some(0.0) => sum.clamp(-1.0, 1.0),
                    Some(jump) => jump.signum(),
                };
                assert!((sum - expected).abs() < 1e-3, "{sum} at {at} of {length}");
            }
        }
    }
}
