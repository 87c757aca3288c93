//! The objective, split into ADMM's terms.

use burn::Tensor;
use ncnn_kernels::{Linalg, Split, to_vec};

use super::gap::{self, Rule};
use super::least_squares::{Diagonalised, LeastSquares, Metric};
use super::term::Term;
use crate::decoder::upload;
use crate::image_map::{ImageMap, gradient_spectrum};
use crate::penalised::{Penalty, Settings};
use crate::transform::Analysis;
use crate::{Basis, Bounds, Error, Shape};

/// The pixels' copy is held less firmly than their gradient's.
const PIXEL_STIFFNESS: f32 = 0.09;
/// [`Lambda::Scaled`](crate::Lambda::Scaled), over the product of a typical eigenvalue and a
/// typical coefficient.
const SCALED: f32 = 0.02;

pub(crate) struct Admm<B: Linalg> {
    pub(super) settings: Settings,
    pub(super) terms: Vec<Term<B>>,
    /// A basis with no bounds is changed to at the start, and so is part of this.
    pub(super) metric: Metric<B>,
    pub(super) least_squares: LeastSquares<B>,
    pub(super) measurements: usize,
    pub(super) pixels: usize,
    pub(super) device: B::Device,
}

/// Where the iteration starts, for a batch.
pub(super) struct FirstGuess<B: Linalg> {
    /// As [`LeastSquares::readings`] gives them.
    pub(super) readings: Tensor<B, 2>,
    /// The least unknowns that nearly fit them.
    pub(super) unknowns: Tensor<B, 2>,
    /// Each image's mean absolute coefficient.
    pub(super) sizes: Vec<f32>,
}

impl<B: Linalg> Admm<B> {
    pub(crate) fn new(
        settings: Settings,
        matrix: &[f32],
        shape: Shape,
        device: &B::Device,
    ) -> Result<Self, Error> {
        let pixels = shape.pixels();
        let device = device.clone();
        let analysis = |basis| ImageMap::basis(basis, shape, &device);
        let bounded = |weight, stiffness| Term {
            parts: vec![analysis(Basis::Pixel)],
            rule: Rule { weight, stiffness, bounds: Bounds::range(settings.bounds) },
        };
        let penalised = |parts| Term {
            parts,
            rule: Rule { weight: 1.0, stiffness: 1.0, bounds: Bounds::range(None) },
        };
        let on_pixels = |eigenvectors, eigenvalues: Vec<f32>| Metric {
            basis: analysis(Basis::Pixel),
            inverse: Some(Diagonalised {
                eigenvectors: analysis(eigenvectors),
                eigenvalues: upload(eigenvalues, pixels, &device),
            }),
        };
        let (terms, metric) = match (settings.penalty, settings.bounds) {
            (Penalty::Sparse(basis @ Basis::Pixel), _) | (Penalty::Sparse(basis), None) => {
                (vec![bounded(1.0, 1.0)], Metric { basis: analysis(basis), inverse: None })
            }
            (Penalty::Sparse(basis), Some(_)) => {
                let terms = vec![bounded(0.0, 1.0), penalised(vec![analysis(basis)])];
                (terms, on_pixels(Basis::Pixel, vec![0.5; pixels]))
            }
            (Penalty::Gradient, _) => {
                let gradient = penalised(
                    Analysis::gradient(shape).map(|it| ImageMap::new(it, &device)).into(),
                );
                let inverse =
                    gradient_spectrum(shape).map(|value| (value + PIXEL_STIFFNESS).recip());
                (
                    vec![bounded(0.0, PIXEL_STIFFNESS), gradient],
                    on_pixels(Basis::Dct, inverse.collect()),
                )
            }
        };
        Ok(Self {
            settings,
            terms,
            measurements: matrix.len() / pixels,
            least_squares: LeastSquares::new(matrix, pixels, &metric, &device)?,
            metric,
            pixels,
            device,
        })
    }

    pub(super) fn first_guess(&self, measured: &[f32]) -> FirstGuess<B> {
        let count = measured.len() / self.measurements;
        let readings =
            self.least_squares.readings(upload(measured, self.measurements, &self.device));
        let rhos = vec![0.01 * self.least_squares.median_eigenvalue; count];
        let solve = self.least_squares.for_readings(readings.clone(), &rhos);
        let unknowns = solve(Tensor::zeros([count, self.pixels], &self.device)).unknowns;
        let coefficients = to_vec(self.terms[self.terms.len() - 1].apply(&unknowns));
        let size = |image| gap::group_norm(image, self.pixels) / self.pixels as f32;
        let sizes = coefficients.chunks(coefficients.len() / count).map(size).collect();
        FirstGuess { readings, unknowns, sizes }
    }

    /// [`Lambda::Scaled`](crate::Lambda::Scaled), for an image of this [size](FirstGuess::sizes).
    pub(super) fn scaled_lambda(&self, size: f32) -> f32 {
        (SCALED * self.least_squares.median_eigenvalue * size).max(1e-30)
    }

    /// The mean of [`Lambda::Scaled`](crate::Lambda::Scaled) over these readings.
    pub(crate) fn typical_lambda(&self, measured: &[f32]) -> f32 {
        let sizes = self.first_guess(measured).sizes;
        self.scaled_lambda(sizes.iter().sum::<f32>() / sizes.len() as f32)
    }

    /// What the least-squares step is drawn to.
    pub(super) fn centre(&self, splits: &[Split<B>]) -> Tensor<B, 2> {
        let anchors = self.terms.iter().zip(splits).map(|(term, split)| {
            let anchor = term.adjoint(split.anchor.clone());
            if term.rule.stiffness == 1.0 { anchor } else { anchor * term.rule.stiffness }
        });
        self.metric.apply_inverse(anchors.reduce(Tensor::add).expect("there is a term"))
    }
}
