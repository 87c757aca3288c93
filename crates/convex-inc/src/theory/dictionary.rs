use faer::linalg::matmul::matmul;
use faer::{Accum, Col, ColRef, Mat, MatRef, Par};
use rand::{Rng, RngExt};
use rand_distr::{Exp1, StandardNormal};

use crate::error::{Error, require_count, require_some};
use crate::schedule::Schedule;

/// A finite set `G` of vectors in Euclidean space.
#[derive(Debug, Clone)]
pub struct Dictionary {
    /// One element a column.
    elements: Mat<f64>,
}

/// Bounds on `m`, the distance from a target to a dictionary's convex hull.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Distance {
    /// Proved by a hyperplane between the target and every element.
    pub lower: f64,
    /// Reached by a convex combination.
    pub upper: f64,
}

impl Dictionary {
    /// A dictionary of the given vectors, which must be finite and of one length.
    pub fn new(elements: Vec<Vec<f64>>) -> Result<Self, Error> {
        let dimension = elements.first().map_or(0, Vec::len);
        for (row, element) in (1..).zip(&elements) {
            require_count("coordinates", dimension, element.len())?;
            if let Some(index) = element.iter().position(|value| !value.is_finite()) {
                let column = index + 1;
                return Err(Error::Input { row, column });
            }
        }
        Self::from_fn(elements.len(), dimension, |i, j| elements[j][i])
    }

    /// The `count` unit vectors of `count` dimensions.
    pub fn orthonormal(count: usize) -> Result<Self, Error> {
        Self::from_fn(count, count, |i, j| f64::from(i == j))
    }

    /// The unit vectors of `dimension` dimensions and their negatives. In one, that is `{-1, 1}`.
    pub fn signs(dimension: usize) -> Result<Self, Error> {
        Self::from_fn(2 * dimension, dimension, |i, j| f64::from(i == j / 2) * [1.0, -1.0][j % 2])
    }

    /// Gaussian vectors whose expected squared length is 1.
    pub fn random(count: usize, dimension: usize, rng: &mut impl Rng) -> Result<Self, Error> {
        let scale = (dimension as f64).sqrt().recip();
        Self::from_fn(count, dimension, |_, _| scale * rng.sample::<f64, _>(StandardNormal))
    }

    /// `value(i, j)` is coordinate `i` of element `j`.
    pub(super) fn from_fn(
        count: usize,
        dimension: usize,
        value: impl FnMut(usize, usize) -> f64,
    ) -> Result<Self, Error> {
        require_some("elements", count)?;
        require_some("dimension", dimension)?;
        let elements = Mat::from_fn(dimension, count, value);
        Ok(Self { elements })
    }

    /// The length `B` of the longest element.
    pub fn radius(&self) -> f64 {
        let lengths = self.elements.col_iter().map(|element| element.norm_l2());
        lengths.fold(0.0, f64::max)
    }

    /// A point of the convex hull, with weights drawn uniformly from the simplex.
    pub fn mixture(&self, rng: &mut impl Rng) -> Vec<f64> {
        let weights = Col::<f64>::from_fn(self.elements.ncols(), |_| rng.sample(Exp1));
        let total = weights.sum();
        let point = apply(self.elements.as_ref(), weights.as_ref());
        point.iter().map(|value| value / total).collect()
    }

    /// A point outside the convex hull: in a random direction, at 1.25 times the [radius](Self::radius).
    pub fn beyond(&self, rng: &mut impl Rng) -> Vec<f64> {
        let direction = Col::<f64>::from_fn(self.elements.nrows(), |_| rng.sample(StandardNormal));
        let scale = 1.25 * self.radius() / direction.norm_l2();
        direction.iter().map(|value| scale * value).collect()
    }

    /// The distance `m` from `target` to the convex hull, by pairwise Frank-Wolfe steps.
    pub fn distance_to_hull(&self, target: &[f64]) -> Result<Distance, Error> {
        const MAX_STEPS: usize = 200_000;
        let gram = self.gram_around(target)?;
        let count = gram.ncols();
        let tolerance = 1e-14 * gram.norm_max();
        let mut weights = Col::from_fn(count, |j| f64::from(j == 0));
        let mut gradient = gram.col(0).to_owned();
        for _ in 0..MAX_STEPS {
            let to = least(count, |j| gradient[j]);
            let from = least(count, |j| match weights[j] > 0.0 {
                true => -gradient[j],
                false => f64::INFINITY,
            });
            let gap = gradient[from] - gradient[to];
            if gap <= tolerance {
                break;
            }
            let curvature = gram[(to, to)] + gram[(from, from)] - 2.0 * gram[(to, from)];
            let step = (gap / curvature.max(0.0)).min(weights[from]);
            weights[from] -= step;
            weights[to] += step;
            for j in 0..count {
                gradient[j] += step * (gram[(j, to)] - gram[(j, from)]);
            }
        }
        // Both bounds come from the vectors, so they hold however far the search got.
        let target = ColRef::from_slice(target);
        let miss = apply(self.elements.as_ref(), weights.as_ref()) - target;
        let upper = miss.norm_l2();
        let heights = apply(self.elements.transpose(), miss.as_ref());
        let target_height = apply(target.transpose().as_mat(), miss.as_ref())[0];
        let margin = heights[least(count, |j| heights[j])] - target_height;
        let lower = (margin / upper).max(0.0).min(upper);
        Ok(Distance { lower, upper })
    }

    /// `|f_n - f|` for `n = 1..=steps`, when each step takes the best element.
    pub(super) fn greedy_errors(
        &self,
        target: &[f64],
        schedule: Schedule,
        steps: usize,
    ) -> Result<Vec<f64>, Error> {
        require_some("steps", steps)?;
        let gram = self.gram_around(target)?;
        let count = gram.ncols();
        // The inner products of `f_n - f` with every `g - f`, and with itself.
        let mut products = vec![0.0; count];
        let mut squared = 0.0;
        let errors = (1..=steps).map(|n| {
            let share = schedule.share(n);
            let keep = 1.0 - share;
            let added = |j: usize| share * (2.0 * keep * products[j] + share * gram[(j, j)]);
            let best = least(count, added);
            squared = (keep * keep * squared + added(best)).max(0.0);
            for (product, new) in products.iter_mut().zip(gram.col_as_slice(best)) {
                *product = keep * *product + share * new;
            }
            squared.sqrt()
        });
        Ok(errors.collect())
    }

    /// The inner products of the elements, seen from `target`.
    fn gram_around(&self, target: &[f64]) -> Result<Mat<f64>, Error> {
        let (dimension, count) = self.elements.shape();
        require_count("coordinates", dimension, target.len())?;
        crate::rows::require_finite_targets(target)?;
        let moved = Mat::from_fn(dimension, count, |i, j| self.elements[(i, j)] - target[i]);
        Ok(product(moved.transpose(), moved.as_ref()))
    }
}

/// `left * right` on one thread. faer's operator uses the whole pool, and its rounding depends on
/// the pool's size.
fn product(left: MatRef<f64>, right: MatRef<f64>) -> Mat<f64> {
    let mut result = Mat::zeros(left.nrows(), right.ncols());
    matmul(result.as_mut(), Accum::Replace, left, right, 1.0, Par::Seq);
    result
}

fn apply(matrix: MatRef<f64>, vector: ColRef<f64>) -> Col<f64> {
    product(matrix, vector.as_mat()).col(0).to_owned()
}

fn least(count: usize, key: impl Fn(usize) -> f64) -> usize {
    let order = |&a: &usize, &b: &usize| key(a).total_cmp(&key(b));
    (0..count).min_by(order).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distances_match_geometry() {
        let triangle = vec![vec![0.0, 0.0], vec![2.0, 0.0], vec![0.0, 2.0]];
        let triangle = Dictionary::new(triangle).unwrap();
        let cases = [([0.5, 0.5], 0.0), ([2.0, 2.0], 2f64.sqrt()), ([-3.0, -4.0], 5.0)];
        for (target, expected) in cases {
            let distance = triangle.distance_to_hull(&target).unwrap();
            assert!((distance.lower - expected).abs() < 1e-6, "{distance:?}");
            assert!((distance.upper - expected).abs() < 1e-6, "{distance:?}");
        }
        assert_eq!(triangle.radius(), 2.0);

        let simplex = Dictionary::orthonormal(25).unwrap();
        let distance = simplex.distance_to_hull(&[0.0; 25]).unwrap();
        assert!((distance.lower - 0.2).abs() < 1e-9);
    }

    #[test]
    fn greedy_errors_match_a_search_over_the_vectors_themselves() {
        use rand::SeedableRng;

        let mut rng = rand_pcg::Pcg64::seed_from_u64(2);
        let dictionary = Dictionary::random(12, 5, &mut rng).unwrap();
        for (target, p) in [(dictionary.mixture(&mut rng), 0.0), (dictionary.beyond(&mut rng), 1.5)]
        {
            let errors = dictionary.greedy_errors(&target, Schedule::new(p).unwrap(), 200).unwrap();
            let miss = |point: &Col<f64>| (point - ColRef::from_slice(&target)).norm_l2();
            let mut point = Col::<f64>::zeros(5);
            for (n, error) in (1..).map(f64::from).zip(errors) {
                let steps = dictionary.elements.col_iter();
                let steps = steps.map(|g| (n - 1.0) / (n + p) * &point + (p + 1.0) / (n + p) * g);
                point = steps.min_by(|a, b| miss(a).total_cmp(&miss(b))).unwrap();
                assert!((miss(&point) - error).abs() < 1e-10);
            }
        }
    }

    #[test]
    fn malformed_dictionaries_are_errors() {
        assert!(Dictionary::new(vec![]).is_err());
        assert!(Dictionary::new(vec![vec![1.0], vec![1.0, 2.0]]).is_err());
        assert!(Dictionary::new(vec![vec![f64::NAN]]).is_err());
        let plane = Dictionary::orthonormal(2).unwrap();
        assert!(plane.distance_to_hull(&[0.0]).is_err());
    }
}
