//! SOAP (Vyas and others, 2024): Adam in the eigenvectors of the gradients' own covariance. A
//! convolution's neighbouring taps see nearly the same input, which slows plain Adam badly.

use burn::Tensor;
use burn::module::Param;
use ncnn_kernels::linalg::rows_of;
use ncnn_kernels::{Linalg, to_vec};

use crate::decoder::upload;
use crate::factor::{eigen, narrow, widen};

const MOMENTUM: f32 = 0.9;
const MEMORY: f32 = 0.98;
/// Steps between two updates of the eigenvectors, which are the only times that values are read back.
const REFRESH: usize = 32;

/// The optimiser's state for one matrix of weights.
pub(super) struct Soap<B: Linalg> {
    /// The gradient's running mean, and that of its square in the eigenvectors.
    first: Tensor<B, 2>,
    second: Tensor<B, 2>,
    /// For rows and for columns: the running covariance, and its eigenvectors.
    covariances: [Tensor<B, 2>; 2],
    bases: [Tensor<B, 2>; 2],
}

impl<B: Linalg> Soap<B> {
    pub(super) fn new(weights: &Tensor<B, 2>) -> Self {
        let bases = weights.dims().map(|size| Tensor::eye(size, &weights.device()));
        let covariances = bases.each_ref().map(Tensor::zeros_like);
        Self { first: weights.zeros_like(), second: weights.zeros_like(), covariances, bases }
    }

    /// Takes step `number`, counting from 1.
    pub(super) fn step(
        &mut self,
        weights: &mut Param<Tensor<B, 2>>,
        gradient: Tensor<B, 2>,
        number: usize,
        rate: f32,
    ) {
        let change = self.direction(gradient, number) * rate;
        *weights = weights.clone().map(|weights| weights - change);
    }

    /// The step's direction, which is of about unit size.
    fn direction(&mut self, gradient: Tensor<B, 2>, number: usize) -> Tensor<B, 2> {
        // Sums with growing weights are running means that need no pass to decay them.
        let growth = MEMORY.powi(-(((number - 1) % REFRESH) as i32));
        for (covariance, side) in
            self.covariances.iter_mut().zip([gradient.clone(), gradient.clone().transpose()])
        {
            covariance.inplace(|sum| B::product_add(sum, side.clone() * growth, side.transpose()));
        }
        if number.is_multiple_of(REFRESH) || number < REFRESH && number.is_power_of_two() {
            self.refresh(number.is_multiple_of(REFRESH));
        }
        let [left, right] = self.bases.clone();
        let turn = |values| B::product(B::product(left.clone().transpose(), values), right.clone());
        let turned = turn(gradient.clone());
        self.first = self.first.clone() * MOMENTUM + gradient * (1.0 - MOMENTUM);
        self.second = self.second.clone() * MEMORY + turned.clone() * turned * (1.0 - MEMORY);
        let [first, second] = [MOMENTUM, MEMORY].map(|beta| 1.0 - beta.powf(number as f32));
        // Just after a refresh, a direction's mean square can be far too small for it.
        let step = (turn(self.first.clone()) * (second.sqrt() / first)
            / (self.second.clone().sqrt() + 1e-8))
            .clamp(-2.0, 2.0);
        B::product_transposed(B::product(left, step), right)
    }

    fn refresh(&mut self, decay: bool) {
        for (covariance, basis) in self.covariances.iter_mut().zip(&mut self.bases) {
            let (size, values) = (basis.dims()[0], to_vec(covariance.clone()));
            let finite = values.iter().all(|value| value.is_finite());
            if let Some((_, vectors)) =
                finite.then(|| eigen(widen(rows_of(&values, size)).as_ref())).flatten()
            {
                *basis = upload(narrow(vectors.as_ref()), size, &basis.device());
            }
            if decay {
                covariance.inplace(|sum| sum * MEMORY.powi(REFRESH as i32));
            }
        }
    }

    pub(super) fn state(&self) -> [Tensor<B, 2>; 6] {
        let ([of_rows, of_columns], [left, right]) = (&self.covariances, &self.bases);
        [&self.first, &self.second, of_rows, of_columns, left, right].map(Tensor::clone)
    }

    pub(super) fn from_state(
        [first, second, of_rows, of_columns, left, right]: [Tensor<B, 2>; 6],
    ) -> Self {
        Self { first, second, covariances: [of_rows, of_columns], bases: [left, right] }
    }
}

#[cfg(test)]
mod tests {
    use burn_flex::Flex;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn matrix(values: &[f32], columns: usize) -> Tensor<Flex, 2> {
        upload(values, columns, &Default::default())
    }

    /// For `G = U S Vᵀ` the first eigenvectors are `U` and `V`, and Adam's first step in them is the
    /// sign of `S`. So the direction is `U Vᵀ`, where plain Adam's is the sign of `G`.
    #[test]
    fn the_first_direction_is_the_gradients_polar_factor() {
        // A rotation, times a symmetric matrix with the eigenvalues 1e-4 and 3e-4. At that size, the
        // rounding off `S`'s diagonal stays far below Adam's epsilon.
        let rotation = [0.6, -0.8, 0.8, 0.6];
        let gradient = matrix(&rotation, 2).matmul(matrix(&[2e-4, 1e-4, 1e-4, 2e-4], 2));
        let direction = Soap::new(&gradient).direction(gradient, 1);
        for (found, expected) in to_vec(direction).into_iter().zip(rotation) {
            assert!((found - expected).abs() < 0.03, "{found} is not {expected}");
        }
    }

    /// Least squares on six inputs that differ by a hundredth, as neighbouring taps do.
    #[test]
    fn it_fits_inputs_that_are_nearly_alike_where_plain_adam_stalls() {
        const STEPS: usize = 400;
        let mut rng = rand_pcg::Pcg64::seed_from_u64(0);
        let mut draw = |rows: usize, columns| {
            matrix(
                &Vec::from_iter((0..rows * columns).map(|_| rng.random_range(-1.0..1.0))),
                columns,
            )
        };
        let inputs = draw(6, 200) * 0.01 + draw(1, 200);
        let covariance = inputs.clone().matmul(inputs.transpose());
        let truth = draw(3, 6);
        let distance_after = |keeps_its_bases: bool| {
            let mut weights = Param::from_tensor(truth.zeros_like());
            let mut soap = Soap::new(&truth);
            for number in 1..=STEPS {
                let gradient = (weights.val() - truth.clone()).matmul(covariance.clone());
                if !keeps_its_bases {
                    // A covariance that is not finite leaves the bases as they start.
                    soap.covariances = soap.covariances.clone().map(|it| it + f32::NAN);
                }
                soap.step(
                    &mut weights,
                    gradient,
                    number,
                    0.03 * (1.0 - number as f32 / STEPS as f32),
                );
            }
            (weights.val() - truth.clone()).abs().max().into_scalar()
        };
        let (soap, adam) = (distance_after(true), distance_after(false));
        assert!(soap < 0.05 && adam > 0.5, "{soap} and {adam}");
    }
}
