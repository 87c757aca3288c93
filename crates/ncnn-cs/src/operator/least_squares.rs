//! The regularised solve that iterative decoders repeat.

use burn::Tensor;
use ncnn_kernels::Linalg;

use crate::basis::Separable;

/// The unknowns `u = Ψ y` of a solve, for an orthonormal basis `Ψ`, and the positive definite `H`
/// that measures their length. Each method takes and gives `[images, pixels]`.
#[derive(Clone, Debug)]
pub struct Metric<B: Linalg> {
    pub(crate) basis: Separable<B>,
    /// `H⁻¹`, unless it is the identity.
    pub(crate) inverse: Option<Diagonalised<B>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Diagonalised<B: Linalg> {
    pub(crate) eigenvectors: Separable<B>,
    /// `[1, pixels]`.
    pub(crate) eigenvalues: Tensor<B, 2>,
}

impl<B: Linalg> Metric<B> {
    /// `Ψ y`.
    pub fn unknowns(&self, images: Tensor<B, 2>) -> Tensor<B, 2> {
        self.basis.apply(images)
    }

    /// `Ψᵀ u`.
    pub fn images(&self, unknowns: Tensor<B, 2>) -> Tensor<B, 2> {
        self.basis.adjoint(unknowns)
    }

    /// `H⁻¹ u`.
    pub fn apply_inverse(&self, unknowns: Tensor<B, 2>) -> Tensor<B, 2> {
        match &self.inverse {
            Some(Diagonalised { eigenvectors, eigenvalues }) => {
                eigenvectors.adjoint(eigenvectors.apply(unknowns) * eigenvalues.clone())
            }
            None => unknowns,
        }
    }

    /// Whether `H` is the identity.
    pub fn is_euclidean(&self) -> bool {
        self.inverse.is_none()
    }
}

/// The minimum of `½‖x − M u‖² + ½ rho (u − centre)ᵀ H (u − centre)`, for each image.
#[derive(Clone, Debug)]
pub struct Solution<B: Linalg> {
    /// `u = centre + H⁻¹ Mᵀ multipliers`.
    pub unknowns: Tensor<B, 2>,
    /// `(M H⁻¹ Mᵀ + rho)⁻¹ (x − M centre)`, which is the residual over `rho`.
    pub multipliers: Tensor<B, 2>,
}

/// From each image's centre to its [`Solution`].
pub type Solve<'a, B> = Box<dyn Fn(Tensor<B, 2>) -> Solution<B> + 'a>;

/// An operator `A` and a [`Metric`], ready for many solves. It may turn the readings by any `U` with
/// orthonormal columns that span `A`'s range, and so works with `M = Uᵀ A Ψᵀ`.
pub trait LeastSquares<B: Linalg>: Send + Sync {
    /// `Uᵀ` times the `measured` readings.
    fn readings(&self, measured: Tensor<B, 2>) -> Tensor<B, 2>;

    /// `M u`.
    fn apply(&self, unknowns: Tensor<B, 2>) -> Tensor<B, 2>;

    /// A typical eigenvalue of `M H⁻¹ Mᵀ`, which sets the scale of `rho`.
    fn typical_eigenvalue(&self) -> f32;

    /// The solve for these [`readings`](Self::readings), with one of `rhos` for each image.
    fn for_readings(&self, readings: Tensor<B, 2>, rhos: &[f32]) -> Solve<'_, B>;
}
