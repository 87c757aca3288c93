//! What every operator offers.

use super::conjugate_gradients::{ConjugateGradients, Target};
use super::sparse_matrix::SparseMatrix;
use crate::Shape;

/// A linear map `A` from an image to its readings. Both lie in slices, one image after another.
///
/// [`Sensing::operator`](crate::Sensing::operator) gives the built-in kinds, and
/// [`Method::decoder_for`](crate::Method::decoder_for) takes any.
pub trait Operator: Send + Sync + 'static {
    /// The size of the images.
    fn shape(&self) -> Shape;

    /// The number of readings of each image. A complex one counts as two.
    fn measurements(&self) -> usize;

    /// `A y`, from `[images, pixels]` to `[images, measurements]`.
    fn apply(&self, images: &[f32]) -> Vec<f32>;

    /// `Aᵀ x`, the other way.
    fn adjoint(&self, readings: &[f32]) -> Vec<f32>;

    /// Moves each of `images` from `c` to the minimum of `‖x − A y‖² + rho ‖y − c‖²`.
    ///
    /// By default it takes the steps of `search` towards that minimum.
    fn regularised_solve(
        &self,
        images: &mut [f32],
        target: Target,
        search: &mut ConjugateGradients,
    ) {
        let apply = |images: &[f32]| self.apply(images);
        search.advance(images, target, &apply, &|readings| self.adjoint(readings));
    }

    /// The solve that total variation converges fastest with, if the operator has it.
    fn smooth_solve(&self) -> Option<&dyn SmoothSolve> {
        None
    }

    /// What a method may make use of.
    fn structure(&self) -> Structure<'_> {
        Structure::Unknown
    }
}

/// An exact regularised solve that measures distance by the gradient.
pub trait SmoothSolve: Sync {
    /// Turns each of `images` from `g` into the `y` for which `(AᵀA + rho (L + shift)) y = Aᵀx + rho g`.
    /// `L` is the five-point Laplacian of a periodic image.
    fn solve(&self, images: &mut [f32], target: Target, shift: f32);
}

/// What is known of an [`Operator`].
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Structure<'a> {
    /// It is this row-major `[measurements, pixels]` matrix.
    Dense(&'a [f32]),
    /// It is this matrix.
    Sparse(&'a SparseMatrix),
    /// Its [regularised solve](Operator::regularised_solve) is exact.
    Solved,
    /// Nothing.
    Unknown,
}
