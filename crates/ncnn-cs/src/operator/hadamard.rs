//! Walsh-Hadamard patterns of ±1.

use rayon::prelude::*;

use super::conjugate_gradients::{ConjugateGradients, Target};
use super::interface::{Operator, Structure};
use super::picks;
use crate::transform::passes::PIECE;
use crate::transform::walsh::{natural_index, transform};
use crate::{Error, Shape};

pub(crate) struct Hadamard {
    shape: Shape,
    /// Each reading's place in `H image Hᵀ`, row by row, with `H` in sequency order.
    pub(super) indices: Vec<u32>,
    /// The same, with `H` in the order of the fast transform.
    natural: Vec<u32>,
}

impl Hadamard {
    pub(crate) fn new(indices: Vec<u32>, shape: Shape) -> Result<Self, Error> {
        Self::check_shape(shape)?;
        picks::check(&indices, shape)?;
        let natural = indices.iter().map(|&index| Self::natural(index as usize, shape) as u32);
        Ok(Self { shape, natural: natural.collect(), indices })
    }

    pub(super) fn check_shape(shape: Shape) -> Result<(), Error> {
        if shape.height.is_power_of_two() && shape.width.is_power_of_two() {
            return Ok(());
        }
        Err(Error::Unusable(format!(
            "Hadamard patterns need sides that are powers of two, but the size is {shape}\n  \
             help: `scrambled` patterns, and blocks of Hadamard ones, take any size"
        )))
    }

    pub(super) fn natural(index: usize, Shape { height, width }: Shape) -> usize {
        natural_index(index / width, height) * width + natural_index(index % width, width)
    }

    fn transformed(&self, mut images: Vec<f32>) -> Vec<f32> {
        images.par_chunks_mut(self.shape.pixels()).for_each(transform);
        images
    }
}

impl Operator for Hadamard {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn measurements(&self) -> usize {
        self.indices.len()
    }

    fn apply(&self, images: &[f32]) -> Vec<f32> {
        picks::gather(&self.transformed(images.to_vec()), self.shape.pixels(), &self.natural)
    }

    fn adjoint(&self, readings: &[f32]) -> Vec<f32> {
        self.transformed(picks::scatter(readings, self.shape.pixels(), &self.natural))
    }

    fn regularised_solve(&self, images: &mut [f32], target: Target, _: &mut ConjugateGradients) {
        let pixels = self.shape.pixels();
        let readings = target.readings.par_chunks(self.measurements());
        // Each row's squared length is the number of pixels.
        let square = pixels as f32;
        (images.par_chunks_mut(pixels), readings, target.rhos).into_par_iter().for_each(
            |(image, readings, rho)| {
                transform(image);
                picks::approach(image, &self.natural, readings, square / (square + rho));
                transform(image);
                let pieces = image.par_chunks_mut(PIECE);
                pieces.for_each(|piece| piece.iter_mut().for_each(|it| *it *= square.recip()));
            },
        );
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Solved
    }
}
