//! Ridge regression on the neurons, whose Cholesky factor grows a row with each.

#[derive(Default)]
pub(super) struct Ridge {
    /// The rows of `L`, where `L Lᵀ` is the neurons' covariance plus the ridge.
    factor: Vec<Vec<f64>>,
    /// `L⁻¹` times their covariance with the target.
    along: Vec<f64>,
    pub(super) means: Vec<f64>,
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

impl Ridge {
    /// Adds a neuron, from its covariance with each one so far and, last, with itself.
    pub(super) fn push(&mut self, mut row: Vec<f64>, mean: f64, with_target: f64, ridge: f64) {
        let count = self.factor.len();
        for (at, old) in self.factor.iter().enumerate() {
            row[at] = (row[at] - dot(&row[..at], old)) / old[at];
        }
        let rest = row[count] + ridge - dot(&row[..count], &row[..count]);
        // Less than the ridge can only be rounding, in a neuron that the others already span.
        if rest < 0.5 * ridge {
            row.fill(0.0);
            row[count] = f64::INFINITY;
        } else {
            row[count] = rest.sqrt();
        }
        self.along.push((with_target - dot(&row[..count], &self.along)) / row[count]);
        self.factor.push(row);
        self.means.push(mean);
    }

    /// The output weights.
    pub(super) fn solve(&self) -> Vec<f64> {
        let mut weights = self.along.clone();
        for (at, row) in self.factor.iter().enumerate().rev() {
            weights[at] /= row[at];
            let weight = weights[at];
            weights[..at].iter_mut().zip(row).for_each(|(other, entry)| *other -= weight * entry);
        }
        weights
    }
}
