//! Linear maps of an image that act on its rows and its columns separately.

use std::f64::consts::PI;

use burn::Tensor;
use ncnn_kernels::Linalg;
use serde::{Deserialize, Serialize};

use crate::Shape;
use crate::decoder::upload;

/// An orthonormal basis in which images are sparse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// The pixels themselves.
    #[default]
    Pixel,
    /// The two-dimensional DCT-II.
    Dct,
    /// Products of Haar wavelets. An odd length is split as evenly as it can be.
    Haar,
}

impl Basis {
    /// The map from pixels to coefficients.
    pub(crate) fn analysis<B: Linalg>(self, shape: Shape, device: &B::Device) -> Separable<B> {
        let matrix = |size| match self {
            Self::Pixel => None,
            Self::Dct => Some(upload(cosines(size), size, device)),
            Self::Haar => Some(upload(wavelets(size), size, device)),
        };
        Separable { shape, down: matrix(shape.height), across: matrix(shape.width) }
    }
}

fn square(size: usize, entry: impl Fn(usize, usize) -> f32) -> Vec<f32> {
    (0..size * size).map(|at| entry(at / size, at % size)).collect()
}

fn cosines(size: usize) -> Vec<f32> {
    square(size, |wave, at| {
        let height = (if wave == 0 { 1.0 } else { 2.0 } / size as f64).sqrt();
        (height * (PI * wave as f64 * (at as f64 + 0.5) / size as f64).cos()) as f32
    })
}

fn wavelets(size: usize) -> Vec<f32> {
    let mut rows = vec![(size as f32).sqrt().recip(); size];
    let mut spans = vec![(0, size)];
    while let Some((start, length)) = spans.pop() {
        let (first, second) = (length / 2, length - length / 2);
        if first > 0 {
            let height = |own: usize, other: usize| (other as f32 / (own * length) as f32).sqrt();
            let mut row = vec![0.0; size];
            row[start..][..first].fill(height(first, second));
            row[start + first..][..second].fill(-height(second, first));
            rows.extend(row);
            spans.extend([(start, first), (start + first, second)]);
        }
    }
    rows
}

/// `image -> down * image * acrossᵀ`. A missing factor is the identity.
#[derive(Clone, Debug)]
pub(crate) struct Separable<B: Linalg> {
    shape: Shape,
    down: Option<Tensor<B, 2>>,
    across: Option<Tensor<B, 2>>,
}

impl<B: Linalg> Separable<B> {
    /// Forward differences down and across, which are zero at the far edge.
    pub(crate) fn gradient(shape: Shape, device: &B::Device) -> Vec<Self> {
        let differences = |size: usize| {
            let entry = |row, at| {
                f32::from(row + 1 < size) * (f32::from(at == row + 1) - f32::from(at == row))
            };
            Some(upload(square(size, entry), size, device))
        };
        vec![
            Self { shape, down: differences(shape.height), across: None },
            Self { shape, down: None, across: differences(shape.width) },
        ]
    }

    /// The eigenvalues of `Σ Dᵀ D` over the [`gradient`](Self::gradient), whose eigenvectors are the DCT's.
    pub(crate) fn gradient_spectrum(shape: Shape) -> impl Iterator<Item = f32> {
        let along = |wave: usize, size: usize| 2.0 - 2.0 * (PI * wave as f64 / size as f64).cos();
        (0..shape.pixels()).map(move |at| {
            (along(at / shape.width, shape.height) + along(at % shape.width, shape.width)) as f32
        })
    }

    /// Maps each row of `[images, pixels]`.
    pub(crate) fn apply(&self, images: Tensor<B, 2>) -> Tensor<B, 2> {
        self.map(images, |factor| factor)
    }

    /// The transpose of [`apply`](Self::apply), which for a basis is its inverse.
    pub(crate) fn adjoint(&self, images: Tensor<B, 2>) -> Tensor<B, 2> {
        self.map(images, Tensor::transpose)
    }

    fn map(
        &self,
        mut images: Tensor<B, 2>,
        turn: fn(Tensor<B, 2>) -> Tensor<B, 2>,
    ) -> Tensor<B, 2> {
        let (dims @ [count, _], Shape { height, width }) = (images.dims(), self.shape);
        if let Some(across) = self.across.clone() {
            images = B::product_transposed(images.reshape([count * height, width]), turn(across));
        }
        match self.down.clone() {
            Some(down) => {
                B::product_each(turn(down), images.reshape([count, height, width])).reshape(dims)
            }
            None => images.reshape(dims),
        }
    }
}

#[cfg(test)]
mod tests {
    use burn_flex::Flex;
    use ncnn_kernels::to_vec;

    use super::*;

    fn assert_close(found: Tensor<Flex, 2>, expected: &[f32]) {
        assert_eq!(found.shape().num_elements(), expected.len());
        for (found, expected) in to_vec(found).iter().zip(expected) {
            assert!((found - expected).abs() < 1e-5, "{found} is not {expected}");
        }
    }

    #[test]
    fn bases_are_orthonormal_at_odd_sizes() {
        let identity = square(35, |row, at| f32::from(row == at));
        for basis in [Basis::Dct, Basis::Haar] {
            let map = basis.analysis::<Flex>(Shape::new(5, 7), &Default::default());
            let images = upload(identity.clone(), 35, &Default::default());
            assert_close(map.adjoint(map.apply(images)), &identity);
        }
    }

    /// The wavelets on four values are (1, 1, 1, 1) / 2, (1, 1, -1, -1) / 2, (0, 0, 1, -1) / √2 and
    /// (1, -1, 0, 0) / √2.
    #[test]
    fn haar_gives_sums_and_differences_along_either_side() {
        let device = Default::default();
        let root = std::f32::consts::FRAC_1_SQRT_2;
        for shape in [Shape::new(1, 4), Shape::new(4, 1)] {
            let haar = Basis::Haar.analysis::<Flex>(shape, &device);
            let found = haar.apply(upload([9.0, 7.0, 3.0, 4.0], 4, &device));
            assert_close(found, &[11.5, 4.5, -root, 2.0 * root]);
        }
    }

    #[test]
    fn a_quadrant_has_four_haar_coefficients() {
        let device = Default::default();
        let quadrant = square(8, |row, column| f32::from(row < 4 && column < 4));
        let haar = Basis::Haar.analysis::<Flex>(Shape::new(8, 8), &device);
        let expected = square(8, |row, column| 2.0 * f32::from(row < 2 && column < 2));
        assert_close(haar.apply(upload(quadrant, 64, &device)), &expected);
    }

    #[test]
    fn the_dct_diagonalises_the_gradient() {
        let (shape, device) = (Shape::new(3, 4), Default::default());
        let dct = Basis::Dct.analysis::<Flex>(shape, &device);
        let waves = dct.adjoint(upload(square(12, |row, at| f32::from(row == at)), 12, &device));
        let parts = Separable::gradient(shape, &device).into_iter();
        let sum = parts.map(|part| part.adjoint(part.apply(waves.clone()))).reduce(Tensor::add);
        let spectrum: Vec<_> = Separable::<Flex>::gradient_spectrum(shape).collect();
        assert_close(
            dct.apply(sum.unwrap()),
            &square(12, |row, at| f32::from(row == at) * spectrum[at]),
        );
    }
}
