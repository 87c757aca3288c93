//! The map from an image to its coefficients in a basis.

use rayon::prelude::*;

use super::line::{Direction, Line};
use super::passes::PIECE;
use super::wavelet;
use crate::{Basis, Shape};

/// A linear map of images that keeps their size.
#[derive(Clone)]
pub(crate) struct Analysis {
    shape: Shape,
    kind: Kind,
}

#[derive(Clone)]
enum Kind {
    /// Of the columns and of the rows. A missing one is the identity.
    Separable([Option<Line>; 2]),
    Wavelet,
}

impl Analysis {
    pub(crate) fn new(basis: Basis, shape: Shape) -> Self {
        let sides = [shape.height, shape.width];
        let kind = match basis {
            Basis::Auto | Basis::Pixel => Kind::Separable([None, None]),
            Basis::Dct => {
                Kind::Separable(sides.map(|side| (side > 1).then(|| Line::cosines(side))))
            }
            Basis::Haar => Kind::Separable(sides.map(|side| (side > 1).then(|| Line::haar(side)))),
            Basis::Wavelet => Kind::Wavelet,
        };
        Self { shape, kind }
    }

    /// Forward differences down and across.
    pub(crate) fn gradient(shape: Shape) -> [Self; 2] {
        [[Some(Line::Differences), None], [None, Some(Line::Differences)]]
            .map(|lines| Self { shape, kind: Kind::Separable(lines) })
    }

    pub(crate) fn shape(&self) -> Shape {
        self.shape
    }

    /// The maps of the columns and of the rows, if it is made of such.
    pub(crate) fn lines(&self) -> Option<&[Option<Line>; 2]> {
        if let Kind::Separable(lines) = &self.kind { Some(lines) } else { None }
    }

    pub(crate) fn apply(&self, images: &mut [f32]) {
        self.map(images, &mut Vec::new(), Direction::Forward);
    }

    /// The transpose of [`apply`](Self::apply), which for a basis is its inverse.
    pub(crate) fn adjoint(&self, images: &mut [f32]) {
        self.map(images, &mut Vec::new(), Direction::Adjoint);
    }

    /// A caller that maps again and again keeps the `room`, which grows as it is needed.
    pub(crate) fn map(&self, images: &mut [f32], room: &mut Vec<f32>, direction: Direction) {
        let Shape { width, .. } = self.shape;
        let pixels = self.shape.pixels();
        let piece = PIECE.div_ceil(pixels);
        match &self.kind {
            Kind::Separable([down, across]) => {
                across.iter().for_each(|line| line.across(images, width, direction));
                if let Some(line) = down {
                    let images = images.par_chunks_mut(pixels).with_min_len(piece);
                    images.for_each(|image| line.down(image, width, direction));
                }
            }
            Kind::Wavelet => {
                room.resize(images.len(), 0.0);
                let images = images.par_chunks_mut(pixels).zip(room.par_chunks_mut(pixels));
                images.with_min_len(piece).for_each(|(image, room)| {
                    wavelet::transform(image, room, self.shape, direction);
                });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ncnn_kernels::linalg::dot;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn coefficients(basis: Basis, shape: Shape, mut image: Vec<f32>) -> Vec<f32> {
        Analysis::new(basis, shape).apply(&mut image);
        image
    }

    fn assert_close(found: &[f32], expected: &[f32]) {
        assert_eq!(found.len(), expected.len());
        for (found, expected) in found.iter().zip(expected) {
            assert!((found - expected).abs() < 2e-5, "{found} is not {expected}");
        }
    }

    #[test]
    fn bases_are_orthonormal_at_any_size() {
        for (height, width) in [(1, 1), (5, 7), (1, 101), (67, 1), (29, 61), (64, 32), (9, 150)] {
            let shape = Shape::new(height, width);
            let rng = rand_pcg::Pcg64::seed_from_u64(0);
            let image = Vec::from_iter(rng.random_iter::<f32>().take(shape.pixels()));
            for basis in [Basis::Dct, Basis::Haar, Basis::Wavelet] {
                let mut found = coefficients(basis, shape, image.clone());
                assert!((dot(&found, &found) / dot(&image, &image) - 1.0).abs() < 1e-5);
                Analysis::new(basis, shape).adjoint(&mut found);
                assert_close(&found, &image);
            }
        }
    }

    #[test]
    fn a_cosine_has_one_coefficient() {
        let wave = |at: usize, size: usize, number: f32| {
            let angle = std::f32::consts::PI * number * (at as f32 + 0.5) / size as f32;
            (2.0 / size as f32).sqrt() * angle.cos()
        };
        let image = (0..35).map(|at| wave(at / 7, 5, 2.0) * wave(at % 7, 7, 3.0)).collect();
        let expected = Vec::from_iter((0..35).map(|at| f32::from(at == 2 * 7 + 3)));
        assert_close(&coefficients(Basis::Dct, Shape::new(5, 7), image), &expected);
    }

    /// The wavelets on four values are (1, 1, 1, 1) / 2, (1, -1, 0, 0) / √2, (1, 1, -1, -1) / 2 and
    /// (0, 0, 1, -1) / √2.
    #[test]
    fn haar_gives_sums_and_differences_along_either_side() {
        let root = std::f32::consts::FRAC_1_SQRT_2;
        for shape in [Shape::new(1, 4), Shape::new(4, 1)] {
            let found = coefficients(Basis::Haar, shape, vec![9.0, 7.0, 3.0, 4.0]);
            assert_close(&found, &[11.5, 2.0 * root, 4.5, -root]);
        }
    }

    /// But for those that wrap around the ends.
    #[test]
    fn a_cubic_has_no_fine_wavelets() {
        let cubic = Vec::from_iter((0..64).map(|at| (at as f32 / 32.0 - 0.7).powi(3)));
        for shape in [Shape::new(1, 64), Shape::new(64, 1)] {
            let found = coefficients(Basis::Wavelet, shape, cubic.clone());
            assert_close(&found[34..62], &[0.0; 28]);
            assert!(found[32].abs() > 0.01);
        }
    }
}
