//! Generated images: a bright ellipse with smaller ones inside, like a tomography phantom.

use std::f32::consts::PI;
use std::ops::Range;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::set::byte;
use super::{Images, Size};

/// Stands in for a checksum. Change it when the images change.
pub(super) const VERSION: &str = "phantoms-1";
pub(super) const SIZE: Size = Size::square(32);
pub(super) const COUNT: usize = 10_000;

/// An ellipse in the square from -1 to 1.
struct Ellipse {
    centre: [f32; 2],
    radii: [f32; 2],
    sin_cos: (f32, f32),
    level: f32,
}

impl Ellipse {
    fn random(rng: &mut Pcg64Mcg, reach: f32, radii: Range<f32>, levels: Range<f32>) -> Self {
        Self {
            centre: [(); 2].map(|()| rng.random_range(-reach..reach)),
            radii: [(); 2].map(|()| rng.random_range(radii.clone())),
            sin_cos: rng.random_range(0.0..PI).sin_cos(),
            level: rng.random_range(levels),
        }
    }

    /// Adds the ellipse to an image, with an edge that is one pixel wide.
    fn paint(&self, pixels: &mut [f32], size: Size) {
        let ([a, b], (sin, cos)) = (self.radii, self.sin_cos);
        let sharpness = (a * b * size.pixels() as f32).sqrt() / 2.0;
        let position = |index: usize, length: usize| (2 * index + 1) as f32 / length as f32 - 1.0;
        for (row, pixels) in pixels.chunks_exact_mut(size.width).enumerate() {
            let y = position(row, size.height) - self.centre[1];
            for (column, pixel) in pixels.iter_mut().enumerate() {
                let x = position(column, size.width) - self.centre[0];
                let (along, across) = ((x * cos + y * sin) / a, (y * cos - x * sin) / b);
                let inside = 1.0 - (along * along + across * across).sqrt();
                *pixel += self.level * (inside * sharpness + 0.5).clamp(0.0, 1.0);
            }
        }
    }
}

/// The phantom with this number, which is the same scene at any size.
pub(super) fn draw(index: usize, size: Size) -> Images {
    let rng = &mut Pcg64Mcg::seed_from_u64(index as u64);
    let mut pixels = vec![0.0; size.pixels()];
    Ellipse::random(rng, 0.1, 0.55..0.85, 0.3..0.6).paint(&mut pixels, size);
    for _ in 0..rng.random_range(2..=5) {
        Ellipse::random(rng, 0.35, 0.1..0.35, -0.3..0.5).paint(&mut pixels, size);
    }
    Images::of_bytes(pixels.into_iter().map(byte).collect(), size)
}
