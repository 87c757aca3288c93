//! Bases and differences, for images that are tensors.

use std::f64::consts::PI;

use burn::Tensor;
use ncnn_kernels::{Linalg, to_vec};

use crate::decoder::upload;
use crate::transform::{Analysis, Direction, Line};
use crate::{Basis, Shape};

/// Up to this side, two matrix products on the device are faster than a fast transform.
const LONGEST_PRODUCT: usize = 128;

/// An [`Analysis`] of `[images, pixels]`.
#[derive(Clone)]
pub(crate) struct ImageMap<B: Linalg> {
    analysis: Analysis,
    /// `[down, across]`, for `image -> down * image * acrossᵀ`. A missing factor is the identity.
    factors: Option<[Option<Tensor<B, 2>>; 2]>,
}

impl<B: Linalg> ImageMap<B> {
    /// The map from pixels to coefficients.
    pub(crate) fn basis(basis: Basis, shape: Shape, device: &B::Device) -> Self {
        Self::new(Analysis::new(basis, shape), device)
    }

    pub(crate) fn new(analysis: Analysis, device: &B::Device) -> Self {
        let Shape { height, width } = analysis.shape();
        let matrix = |line: &Line, size: usize| {
            let mut rows =
                Vec::from_iter((0..size * size).map(|at| f32::from(at % (size + 1) == 0)));
            line.across(&mut rows, size, Direction::Adjoint);
            upload(rows, size, device)
        };
        let is_short = |line: &Option<Line>, side| line.is_none() || side <= LONGEST_PRODUCT;
        let factors = analysis
            .lines()
            .filter(|[down, across]| is_short(down, height) && is_short(across, width))
            .map(|[down, across]| {
                [(down, height), (across, width)]
                    .map(|(line, size)| line.as_ref().map(|line| matrix(line, size)))
            });
        Self { analysis, factors }
    }

    pub(crate) fn apply(&self, images: Tensor<B, 2>) -> Tensor<B, 2> {
        self.map(images, Direction::Forward)
    }

    /// The transpose of [`apply`](Self::apply), which for a basis is its inverse.
    pub(crate) fn adjoint(&self, images: Tensor<B, 2>) -> Tensor<B, 2> {
        self.map(images, Direction::Adjoint)
    }

    fn map(&self, mut images: Tensor<B, 2>, direction: Direction) -> Tensor<B, 2> {
        let dims @ [count, pixels] = images.dims();
        let Some([down, across]) = self.factors.clone() else {
            let device = images.device();
            let mut values = to_vec(images);
            self.analysis.map(&mut values, &mut Vec::new(), direction);
            return upload(values, pixels, &device);
        };
        let Shape { height, width } = self.analysis.shape();
        let turn = |factor: Tensor<B, 2>| match direction {
            Direction::Forward => factor,
            Direction::Adjoint => factor.transpose(),
        };
        if let Some(across) = across {
            images = B::product_transposed(images.reshape([count * height, width]), turn(across));
        }
        match down {
            Some(down) => {
                B::product_each(turn(down), images.reshape([count, height, width])).reshape(dims)
            }
            None => images.reshape(dims),
        }
    }
}

/// The eigenvalues of `Σ Dᵀ D` over the [gradient](Analysis::gradient), whose eigenvectors are the DCT's.
pub(crate) fn gradient_spectrum(shape: Shape) -> impl Iterator<Item = f32> {
    let along = |wave: usize, size: usize| 2.0 - 2.0 * (PI * wave as f64 / size as f64).cos();
    (0..shape.pixels()).map(move |at| {
        (along(at / shape.width, shape.height) + along(at % shape.width, shape.width)) as f32
    })
}

#[cfg(test)]
mod tests {
    use burn_flex::Flex;

    use super::*;

    /// The first shape takes products, and the second the fast transforms.
    #[test]
    fn the_dct_diagonalises_the_gradient() {
        for shape in [Shape::new(3, 4), Shape::new(2, LONGEST_PRODUCT + 3)] {
            let (pixels, device) = (shape.pixels(), Default::default());
            let dct = ImageMap::<Flex>::basis(Basis::Dct, shape, &device);
            let waves = dct.adjoint(Tensor::eye(pixels, &device));
            let [down, across] = Analysis::gradient(shape).map(|part| {
                let part = ImageMap::new(part, &device);
                part.adjoint(part.apply(waves.clone()))
            });
            let spectrum = Vec::from_iter(gradient_spectrum(shape));
            for (at, found) in to_vec(dct.apply(down + across)).into_iter().enumerate() {
                let expected = f32::from(at % (pixels + 1) == 0) * spectrum[at % pixels];
                assert!((found - expected).abs() < 1e-5, "{found} is not {expected}");
            }
        }
    }
}
