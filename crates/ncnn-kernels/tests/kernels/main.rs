//! What only the CPU promises, and the definitions that burn has its own version of. `ncnn-bench`
//! holds each backend's operations against the definitions.
#![cfg(feature = "flex")]

mod neurons;
mod training;

use burn::Tensor;
use burn::tensor::backend::Backend;
use ncnn_kernels::{to_tensor, to_vec};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

type Tuned = burn_flex::Flex;
/// It runs the defaults of the neurons and of Adam.
type Plain = burn::backend::Autodiff<Tuned>;

/// Values uniform within `bound` of zero, the same for each `seed` on any backend.
fn uniform<B: Backend, const D: usize>(shape: [usize; D], bound: f32, seed: u64) -> Tensor<B, D> {
    let mut rng = Pcg64::seed_from_u64(seed);
    let values = (0..shape.iter().product()).map(|_| rng.random_range(-bound..bound)).collect();
    to_tensor(values, shape, &Default::default())
}

/// The largest difference must be within `tolerance` of the largest expected value.
#[track_caller]
fn assert_close<A: Backend, B: Backend, const D: usize>(
    found: Tensor<A, D>,
    expected: Tensor<B, D>,
    tolerance: f32,
) {
    let shape = expected.dims();
    assert_eq!(found.dims(), shape);
    let (found, expected) = (to_vec(found), to_vec(expected));
    let allowed = tolerance * expected.iter().fold(0.0, |most, value| value.abs().max(most));
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (found - expected).abs() <= allowed,
            "{found} is not {expected} within {allowed}, at {at} of {shape:?}"
        );
    }
}
