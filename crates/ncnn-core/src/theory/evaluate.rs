//! What the checks share.

use ncnn_kernels::{BlockOps, to_tensor, to_vec};

use crate::Network;

/// The outputs for row-major `inputs`.
pub(super) fn evaluate<B: BlockOps>(network: &Network<B>, inputs: &[f32]) -> Vec<f32> {
    let columns = network.architecture().inputs();
    let inputs = to_tensor(inputs.to_vec(), [inputs.len() / columns, columns], &network.device());
    to_vec(network.forward(inputs))
}

/// The largest of `values`, which are not negative, or NaN if there is one: `f64::max` would hide it.
pub(super) fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values
        .into_iter()
        .fold(0.0, |most, value| if value > most || value.is_nan() { value } else { most })
}
