//! SOAP (Vyas and others, 2024): Adam in the eigenvectors of the gradients' own covariance. A
//! convolution's neighbouring taps see nearly the same input, which slows plain Adam badly.

use burn::Tensor;
use ncnn_kernels::linalg::rows_of;
use ncnn_kernels::{Kernels, to_vec};

use crate::decoder::upload;
use crate::factor::{eigen, narrow, widen};

const MOMENTUM: f32 = 0.9;
const MEMORY: f32 = 0.98;
/// Steps between two updates of the eigenvectors, which are the only times that values are read back.
const REFRESH: usize = 32;

/// The optimiser's state for one matrix of weights.
pub(super) struct Soap<B: Kernels> {
    /// The gradient's running mean, and that of its square in the eigenvectors.
    first: Tensor<B, 2>,
    second: Tensor<B, 2>,
    /// For rows and for columns: the running covariance, and its eigenvectors.
    covariances: [Tensor<B, 2>; 2],
    bases: [Tensor<B, 2>; 2],
}

impl<B: Kernels> Soap<B> {
    pub(super) const TENSORS: usize = 6;

    pub(super) fn new(weights: &Tensor<B, 2>) -> Self {
        let bases = weights.dims().map(|size| Tensor::eye(size, &weights.device()));
        let covariances = bases.each_ref().map(Tensor::zeros_like);
        Self { first: weights.zeros_like(), second: weights.zeros_like(), covariances, bases }
    }

    /// The direction of step `number`, counting from 1, which is of about unit size.
    pub(super) fn direction(&mut self, gradient: Tensor<B, 2>, number: usize) -> Tensor<B, 2> {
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

    pub(super) fn state(&self) -> impl Iterator<Item = Tensor<B, 2>> {
        [&self.first, &self.second].into_iter().chain(&self.covariances).chain(&self.bases).cloned()
    }

    pub(super) fn from_state(state: &[Tensor<B, 2>]) -> Self {
        let at = |index: usize| state[index].clone();
        Self { first: at(0), second: at(1), covariances: [at(2), at(3)], bases: [at(4), at(5)] }
    }
}
