//! The regularised solve that each iteration repeats.

use burn::Tensor;
use ncnn_kernels::linalg::rows_of;
use ncnn_kernels::{Linalg, to_vec};

use crate::Error;
use crate::decoder::upload;
use crate::image_map::ImageMap;
use crate::spectrum::Spectrum;

/// The unknowns `u = Ψ y` of a solve, for an orthonormal basis `Ψ`, and the positive definite `H`
/// that measures their length. Each method takes and gives `[images, pixels]`.
pub(super) struct Metric<B: Linalg> {
    pub(super) basis: ImageMap<B>,
    /// `H⁻¹`, unless it is the identity.
    pub(super) inverse: Option<Diagonalised<B>>,
}

pub(super) struct Diagonalised<B: Linalg> {
    pub(super) eigenvectors: ImageMap<B>,
    /// `[1, pixels]`.
    pub(super) eigenvalues: Tensor<B, 2>,
}

impl<B: Linalg> Metric<B> {
    /// `Ψ y`.
    pub(super) fn unknowns(&self, images: Tensor<B, 2>) -> Tensor<B, 2> {
        self.basis.apply(images)
    }

    /// `Ψᵀ u`.
    pub(super) fn images(&self, unknowns: Tensor<B, 2>) -> Tensor<B, 2> {
        self.basis.adjoint(unknowns)
    }

    /// `H⁻¹ u`.
    pub(super) fn apply_inverse(&self, unknowns: Tensor<B, 2>) -> Tensor<B, 2> {
        match &self.inverse {
            Some(Diagonalised { eigenvectors, eigenvalues }) => {
                eigenvectors.adjoint(eigenvectors.apply(unknowns) * eigenvalues.clone())
            }
            None => unknowns,
        }
    }
}

/// The minimum of `½‖x − M u‖² + ½ rho (u − centre)ᵀ H (u − centre)`, for each image.
pub(super) struct Solution<B: Linalg> {
    /// `u = centre + H⁻¹ Mᵀ multipliers`.
    pub(super) unknowns: Tensor<B, 2>,
    /// `(M H⁻¹ Mᵀ + rho)⁻¹ (x − M centre)`, which is the residual over `rho`.
    pub(super) multipliers: Tensor<B, 2>,
}

/// A matrix `A` and a [`Metric`], ready for many solves with `M = Uᵀ A Ψᵀ`.
///
/// `U` holds the eigenvectors of `A Ψᵀ H⁻¹ Ψ Aᵀ`. So `M H⁻¹ Mᵀ` is diagonal, and a solve costs two
/// products for any `rho`.
pub(super) struct LeastSquares<B: Linalg> {
    /// `U`.
    rotation: Tensor<B, 2>,
    /// `M`.
    rows: Tensor<B, 2>,
    /// `M H⁻¹`.
    gain: Tensor<B, 2>,
    eigenvalues: Vec<f32>,
    /// It sets the scale of `rho`.
    pub(super) median_eigenvalue: f32,
}

impl<B: Linalg> LeastSquares<B> {
    pub(super) fn new(
        matrix: &[f32],
        pixels: usize,
        metric: &Metric<B>,
        device: &B::Device,
    ) -> Result<Self, Error> {
        let matrix = metric.unknowns(upload(matrix, pixels, device));
        let weighted =
            metric.inverse.is_some().then(|| to_vec(metric.apply_inverse(matrix.clone())));
        let matrix = to_vec(matrix);
        let [matrix, weighted] =
            [&matrix, weighted.as_ref().unwrap_or(&matrix)].map(|values| rows_of(values, pixels));
        let spectrum = Spectrum::new(matrix, weighted)?;
        let rotation = spectrum.rotation(|_| 1.0);
        let rows = upload(spectrum.rotate(&rotation, matrix), pixels, device);
        Ok(Self {
            rotation: upload(rotation, spectrum.squares.len(), device),
            gain: metric.apply_inverse(rows.clone()),
            rows,
            eigenvalues: spectrum.squares.iter().map(|&square| square as f32).collect(),
            median_eigenvalue: spectrum.typical() as f32,
        })
    }

    /// `Uᵀ` times the `measured` readings.
    pub(super) fn readings(&self, measured: Tensor<B, 2>) -> Tensor<B, 2> {
        B::product(measured, self.rotation.clone())
    }

    /// `M u`.
    pub(super) fn apply(&self, unknowns: Tensor<B, 2>) -> Tensor<B, 2> {
        B::product_transposed(unknowns, self.rows.clone())
    }

    /// From each image's centre to its solution, for these [`readings`](Self::readings) and one of
    /// `rhos` for each image.
    pub(super) fn for_readings(
        &self,
        readings: Tensor<B, 2>,
        rhos: &[f32],
    ) -> impl Fn(Tensor<B, 2>) -> Solution<B> + use<'_, B> {
        let mut damping = Vec::with_capacity(rhos.len() * self.eigenvalues.len());
        for rho in rhos {
            damping.extend(self.eigenvalues.iter().map(|eigenvalue| (eigenvalue + rho).recip()));
        }
        let damping = upload(damping, self.eigenvalues.len(), &readings.device());
        move |centre| {
            let multipliers = (readings.clone() - self.apply(centre.clone())) * damping.clone();
            let unknowns = B::product_add(centre, multipliers.clone(), self.gain.clone());
            Solution { unknowns, multipliers }
        }
    }
}
