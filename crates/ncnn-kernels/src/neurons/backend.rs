//! The search for a neuron, defined in tensor operations.

use burn::Tensor;
use burn::tensor::activation::sigmoid;

use super::{Loss, Unit};
use crate::ops::linalg::Linalg;

/// The heavy steps of growing a network one neuron at a time.
///
/// `weights` is `[neurons, width]`, `features` is `[width, rows]`, and a neuron's values are
/// `g = unit(weights * features)`. Other arguments and results hold a vector as one row.
pub trait NeuronOps: Linalg {
    /// The matrix product, as the other defaults compute it.
    fn weighted_sums(weights: Tensor<Self, 2>, values: Tensor<Self, 2>) -> Tensor<Self, 2> {
        weights.matmul(values)
    }

    /// The mean of each row of `left * right`, as the other defaults compute it. `right` may have
    /// one row for all.
    fn mean_products(left: Tensor<Self, 2>, right: Tensor<Self, 2>) -> Tensor<Self, 2> {
        (left * right).mean_dim(1)
    }

    /// `mix * g`, from `[1, neurons]` to `[1, rows]`.
    fn neuron_mix(
        unit: Unit,
        weights: Tensor<Self, 2>,
        features: Tensor<Self, 2>,
        mix: Tensor<Self, 2>,
    ) -> Tensor<Self, 2> {
        Self::weighted_sums(mix, apply::<Self>(unit, weights, features).0)
    }

    /// `[neurons, 3]`: the means over the rows of `g g`, `g first` and `g second`. They give the
    /// squared error after any step along a candidate neuron.
    fn neuron_moments(
        unit: Unit,
        weights: Tensor<Self, 2>,
        features: Tensor<Self, 2>,
        [first, second]: [Tensor<Self, 2>; 2],
    ) -> Tensor<Self, 2> {
        let (values, _) = apply::<Self>(unit, weights, features);
        let means =
            [values.clone(), first, second].map(|other| Self::mean_products(values.clone(), other));
        Tensor::cat(means.into(), 1)
    }

    /// Lets the first neuron `g` join a network, and scores the others against what is then left.
    ///
    /// It gives `keep * fitted + weight * g`, and `[neurons, 3]` means: of `residual²`,
    /// `residual * fitted` and `fitted²`, and then the others' [moments](Self::neuron_moments) with those two.
    fn neuron_advance(
        unit: Unit,
        weights: Tensor<Self, 2>,
        features: Tensor<Self, 2>,
        [targets, fitted]: [Tensor<Self, 2>; 2],
        [keep, weight]: [f32; 2],
    ) -> (Tensor<Self, 2>, Tensor<Self, 2>) {
        let (others, joining) = (weights.dims()[0] - 1, weights.clone().narrow(0, 0, 1));
        let fitted = fitted * keep + apply::<Self>(unit, joining, features.clone()).0 * weight;
        let residual = targets - fitted.clone();
        let own = [(&residual, &residual), (&residual, &fitted), (&fitted, &fitted)]
            .map(|(left, right)| Self::mean_products(left.clone(), right.clone()));
        let moments = Self::neuron_moments(
            unit,
            weights.narrow(0, 1, others),
            features,
            [residual, fitted.clone()],
        );
        (fitted, Tensor::cat(vec![Tensor::cat(own.into(), 1), moments], 0))
    }

    /// The gradient, in the `weights` of one neuron, of the mean `loss` of `scale g - target`.
    fn neuron_gradient(
        unit: Unit,
        weights: Tensor<Self, 2>,
        features: Tensor<Self, 2>,
        target: Tensor<Self, 2>,
        scale: f32,
        loss: Loss,
    ) -> Tensor<Self, 2> {
        let (values, slopes) = apply::<Self>(unit, weights, features.clone());
        let error = values * scale - target;
        let of_value = match loss {
            Loss::Absolute => error.sign(),
            Loss::Squared => error,
        };
        Self::mean_products(features, of_value * slopes * scale).transpose()
    }
}

/// The neurons' values and derivatives.
fn apply<B: NeuronOps>(
    unit: Unit,
    weights: Tensor<B, 2>,
    features: Tensor<B, 2>,
) -> (Tensor<B, 2>, Tensor<B, 2>) {
    let sums = B::weighted_sums(weights, features);
    match unit {
        Unit::Identity => (sums.clone(), sums.ones_like()),
        Unit::Sigmoid => {
            let values = sigmoid(sums);
            (values.clone(), values.clone() * (1.0 - values))
        }
        Unit::Exp => {
            let values = sums.exp();
            (values.clone(), values)
        }
        Unit::Silu => {
            let gates = sigmoid(sums.clone());
            let values = sums * gates.clone();
            (values.clone(), values * (1.0 - gates.clone()) + gates)
        }
    }
}
