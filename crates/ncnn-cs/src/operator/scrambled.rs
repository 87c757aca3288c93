//! Cosine coefficients of the pixels in a random order.

use rayon::prelude::*;

use super::conjugate_gradients::{ConjugateGradients, Target};
use super::interface::{Operator, Structure};
use super::picks::{self, Draws};
use crate::transform::Analysis;
use crate::transform::passes::PIECE;
use crate::{Basis, Error, Shape};

pub(crate) struct Scrambled {
    pub(super) seed: u64,
    /// The pixel at each place of the scrambled image, and each pixel's place there.
    sources: Vec<u32>,
    places: Vec<u32>,
    dct: Analysis,
    /// The coefficients that are read. The first is the constant one, which alone sees the mean.
    indices: Vec<u32>,
}

impl Scrambled {
    pub(crate) fn new(measurements: usize, shape: Shape, seed: u64) -> Result<Self, Error> {
        picks::check_count(measurements, shape)?;
        let (pixels, mut draws) = (shape.pixels(), Draws::new(seed));
        let sources = draws.shuffled(pixels, 0, pixels);
        let mut places = vec![0; pixels];
        (0..).zip(&sources).for_each(|(place, &source)| places[source as usize] = place);
        let mut indices = draws.shuffled(pixels, 1, measurements);
        indices.sort_unstable();
        Ok(Self { seed, sources, places, dct: Analysis::new(Basis::Dct, shape), indices })
    }

    fn coefficients(&self, images: &[f32]) -> Vec<f32> {
        let mut coefficients = vec![0.0; images.len()];
        permute(images, &self.sources, &mut coefficients);
        self.dct.apply(&mut coefficients);
        coefficients
    }

    fn write_images(&self, mut coefficients: Vec<f32>, images: &mut [f32]) {
        self.dct.adjoint(&mut coefficients);
        permute(&coefficients, &self.places, images);
    }
}

fn permute(images: &[f32], sources: &[u32], out: &mut [f32]) {
    let pairs = out.par_chunks_mut(sources.len()).zip(images.par_chunks(sources.len()));
    pairs.for_each(|(out, image)| {
        out.par_chunks_mut(PIECE).zip(sources.par_chunks(PIECE)).for_each(|(out, sources)| {
            out.iter_mut().zip(sources).for_each(|(to, &from)| *to = image[from as usize]);
        });
    });
}

impl Operator for Scrambled {
    fn shape(&self) -> Shape {
        self.dct.shape()
    }

    fn measurements(&self) -> usize {
        self.indices.len()
    }

    fn apply(&self, images: &[f32]) -> Vec<f32> {
        picks::gather(&self.coefficients(images), self.sources.len(), &self.indices)
    }

    fn adjoint(&self, readings: &[f32]) -> Vec<f32> {
        let coefficients = picks::scatter(readings, self.sources.len(), &self.indices);
        let mut images = vec![0.0; coefficients.len()];
        self.write_images(coefficients, &mut images);
        images
    }

    fn regularised_solve(&self, images: &mut [f32], target: Target, _: &mut ConjugateGradients) {
        let mut coefficients = self.coefficients(images);
        let readings = target.readings.chunks(self.measurements()).zip(target.rhos);
        for (own, (readings, rho)) in coefficients.chunks_mut(self.sources.len()).zip(readings) {
            picks::approach(own, &self.indices, readings, (1.0 + rho).recip());
        }
        self.write_images(coefficients, images);
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Solved
    }
}
