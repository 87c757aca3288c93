//! ADMM for `½‖x − A y‖² + Σ g(K y)`, on a batch of images that each have their own step size.
//!
//! Each term `g` gets a copy `z = K y`. With `H = Σ Kᵀ K` and `A H⁻¹ Aᵀ = U S² Uᵀ`, the
//! least-squares step costs two products for any step size `rho`:
//! `y = y₀ + (Uᵀx − UᵀA y₀) / (S² + rho) · UᵀA H⁻¹`, where `y₀ = H⁻¹ Σ Kᵀ anchor`.

mod batch;
mod gap;
mod term;

use burn::Tensor;
use ncnn_kernels::linalg::rows_of;
use ncnn_kernels::{Kernels, Split, to_vec};

use super::{Bounds, Lambda};
use crate::basis::Separable;
use crate::decoder::{in_batches, upload};
use crate::spectrum::Spectrum;
use crate::{Basis, Decoder, Error, Recovery, Sensing};
use gap::Rule;
use term::Term;

/// The pixels' copy is held less firmly than their gradient's.
const PIXEL_STIFFNESS: f32 = 0.09;
/// [`Lambda::Scaled`], over the product of a typical `S²` and a typical coefficient.
const SCALED: f32 = 0.02;

#[derive(Clone, Copy)]
pub(crate) enum Penalty {
    Sparse(Basis),
    Gradient,
}

#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub(super) penalty: Penalty,
    pub(crate) lambda: Lambda,
    pub(super) bounds: Option<Bounds>,
    pub(super) tolerance: f32,
    pub(super) max_iterations: usize,
    pub(super) clip: bool,
}

pub(crate) struct Admm<B: Kernels> {
    pub(super) settings: Settings,
    /// From pixels to the unknowns. A basis with no bounds is changed to at the start.
    unknowns: Separable<B>,
    terms: Vec<Term<B>>,
    /// `H⁻¹`, as its eigenvectors and eigenvalues, unless it is the identity.
    metric: Option<(Separable<B>, Tensor<B, 2>)>,
    /// `U`, `Uᵀ A` and `Uᵀ A H⁻¹`.
    rotation: Tensor<B, 2>,
    rows: Tensor<B, 2>,
    gain: Tensor<B, 2>,
    squares: Vec<f32>,
    typical: f32,
}

fn unweigh<B: Kernels>(
    metric: &Option<(Separable<B>, Tensor<B, 2>)>,
    images: Tensor<B, 2>,
) -> Tensor<B, 2> {
    match metric {
        Some((basis, inverse)) => basis.adjoint(basis.apply(images) * inverse.clone()),
        None => images,
    }
}

impl<B: Kernels> Admm<B> {
    pub(super) fn new(
        settings: Settings,
        sensing: &Sensing,
        device: &B::Device,
    ) -> Result<Self, Error> {
        let (shape, pixels) = (sensing.shape(), sensing.shape().pixels());
        let analysis = |basis: Basis| basis.analysis::<B>(shape, device);
        let term = |parts, weight, stiffness, bounds| Term {
            parts,
            rule: Rule { weight, stiffness, bounds: Bounds::range(bounds) },
        };
        let own = |weight, stiffness| {
            term(vec![analysis(Basis::Pixel)], weight, stiffness, settings.bounds)
        };
        let (unknowns, terms, metric) = match (settings.penalty, settings.bounds) {
            (Penalty::Sparse(basis @ Basis::Pixel), _) | (Penalty::Sparse(basis), None) => {
                (basis, vec![own(1.0, 1.0)], None)
            }
            (Penalty::Sparse(basis), Some(_)) => {
                let terms = vec![own(0.0, 1.0), term(vec![analysis(basis)], 1.0, 1.0, None)];
                (Basis::Pixel, terms, Some((Basis::Pixel, vec![0.5; pixels])))
            }
            (Penalty::Gradient, _) => {
                let terms = vec![
                    own(0.0, PIXEL_STIFFNESS),
                    term(Separable::gradient(shape, device), 1.0, 1.0, None),
                ];
                let inverse = Separable::<B>::gradient_spectrum(shape)
                    .map(|value| (value + PIXEL_STIFFNESS).recip());
                (Basis::Pixel, terms, Some((Basis::Dct, inverse.collect())))
            }
        };
        let metric =
            metric.map(|(basis, inverse)| (analysis(basis), upload(inverse, pixels, device)));
        let unknowns = analysis(unknowns);
        let matrix = unknowns.apply(upload(sensing.matrix(), pixels, device));
        let weighted = metric.is_some().then(|| to_vec(unweigh(&metric, matrix.clone())));
        let matrix = to_vec(matrix);
        let [matrix, weighted] =
            [&matrix, weighted.as_ref().unwrap_or(&matrix)].map(|values| rows_of(values, pixels));
        let spectrum = Spectrum::new(matrix, weighted)?;
        let rotation = spectrum.rotation(|_| 1.0);
        let rows = upload(spectrum.rotate(&rotation, matrix), pixels, device);
        Ok(Self {
            gain: unweigh(&metric, rows.clone()),
            rotation: upload(rotation, spectrum.squares.len(), device),
            squares: spectrum.squares.iter().map(|&square| square as f32).collect(),
            typical: spectrum.typical() as f32,
            settings,
            unknowns,
            terms,
            metric,
            rows,
        })
    }

    fn pixels(&self) -> usize {
        self.rows.dims()[1]
    }

    /// `1 / (S² + rho)` for each image.
    fn damping(&self, rhos: &[f32]) -> Tensor<B, 2> {
        let mut values = Vec::with_capacity(rhos.len() * self.squares.len());
        for rho in rhos {
            values.extend(self.squares.iter().map(|square| (square + rho).recip()));
        }
        upload(values, self.squares.len(), &self.rows.device())
    }

    /// The rotated readings, the least image that nearly fits each, and its mean absolute coefficient.
    fn first_guess(&self, measured: &[f32]) -> (Tensor<B, 2>, Tensor<B, 2>, Vec<f32>) {
        let measured = upload(measured, self.rotation.dims()[0], &self.rows.device());
        let readings = B::product(measured, self.rotation.clone());
        let guess =
            B::product(readings.clone() * self.damping(&[0.01 * self.typical]), self.gain.clone());
        let mapped = to_vec(self.terms[self.terms.len() - 1].apply(&guess));
        let images = mapped.chunks(mapped.len() / guess.dims()[0]);
        let sizes = images
            .map(|image| gap::group_norm(image, self.pixels()) / self.pixels() as f32)
            .collect();
        (readings, guess, sizes)
    }

    /// The mean of [`Lambda::Scaled`] over these readings.
    pub(super) fn typical_lambda(&self, measured: &[f32]) -> f32 {
        let sizes = self.first_guess(measured).2;
        (SCALED * self.typical * sizes.iter().sum::<f32>() / sizes.len() as f32).max(1e-30)
    }

    /// The least-squares step, and its residual over `rho`.
    fn fit(
        &self,
        splits: &[Split<B>],
        readings: &Tensor<B, 2>,
        damping: &Tensor<B, 2>,
    ) -> (Tensor<B, 2>, Tensor<B, 2>) {
        let pulls = self.terms.iter().zip(splits).map(|(term, split)| {
            match term.adjoint(split.anchor.clone()) {
                pull if term.rule.stiffness == 1.0 => pull,
                pull => pull * term.rule.stiffness,
            }
        });
        let centre = unweigh(&self.metric, pulls.reduce(Tensor::add).expect("there is a term"));
        let misfit = readings.clone() - B::product_transposed(centre.clone(), self.rows.clone());
        let weights = misfit * damping.clone();
        (B::product_add(centre, weights.clone(), self.gain.clone()), weights)
    }
}

impl<B: Kernels> Decoder for Admm<B> {
    fn recover(&self, measured: &[f32]) -> Result<Recovery, Error> {
        // Fewer images are still shared among the threads.
        let batch = if measured.len() > 256 * self.rotation.dims()[0] { 128 } else { 32 };
        in_batches::<B>(measured, self.rotation.dims()[0], batch, |batch| self.solve(batch))
    }
}
