//! Conjugate gradients, on a batch of systems side by side.

use burn::Tensor;
use ncnn_kernels::{Linalg, to_vec};

/// A system is solved once its residual is this share of its right-hand side.
const TOLERANCE: f32 = 1e-5;
const MOST_ITERATIONS: usize = 200;

/// Solves `system(solution) = right_sides` row by row, for a positive definite `system`.
pub(super) fn solve<B: Linalg>(
    system: impl Fn(Tensor<B, 2>) -> Tensor<B, 2>,
    right_sides: Tensor<B, 2>,
) -> Tensor<B, 2> {
    let squares = |rows: &Tensor<B, 2>| B::row_dots(rows.clone(), rows.clone());
    // A row that is solved exactly must take steps of zero.
    let over =
        |above: Tensor<B, 2>, below: Tensor<B, 2>| above / below.clamp_min(f32::MIN_POSITIVE);

    let mut solution = right_sides.zeros_like();
    let mut residual = right_sides;
    let mut direction = residual.clone();
    let mut square = squares(&residual);
    let allowed = to_vec(square.clone() * TOLERANCE.powi(2));
    for _ in 0..MOST_ITERATIONS {
        if to_vec(square.clone()).iter().zip(&allowed).all(|(square, allowed)| square <= allowed) {
            break;
        }
        let mapped = system(direction.clone());
        let step = over(square.clone(), B::row_dots(direction.clone(), mapped.clone()));
        solution = solution + direction.clone() * step.clone();
        residual = residual - mapped * step;
        let previous = std::mem::replace(&mut square, squares(&residual));
        direction = residual.clone() + direction * over(square.clone(), previous);
    }
    solution
}
