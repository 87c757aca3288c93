//! One matrix on each block of an image, which is padded with zeros on the right and below.

use std::sync::Arc;

use ncnn_kernels::linalg::{product, rows_of};
use rayon::prelude::*;

use super::conjugate_gradients::{ConjugateGradients, Target};
use super::dense::Matrix;
use super::interface::{Operator, Structure};
use crate::spectrum::Spectrum;
use crate::transform::passes::rows_in_piece;
use crate::{Error, Shape};

pub(crate) struct Blocks {
    pub(crate) matrix: Arc<Matrix>,
    shape: Shape,
    /// Whole blocks, and those at the edges: the padding is known, so each kind has its own `A Aᵀ`.
    groups: Vec<Group>,
}

/// The blocks of which the same part lies in the image.
struct Group {
    /// Their indices, row by row.
    blocks: Vec<usize>,
    /// Of `A Aᵀ`. The vectors are the columns of a row-major matrix.
    eigenvectors: Vec<f32>,
    eigenvalues: Vec<f32>,
}

impl Blocks {
    pub(crate) fn new(matrix: Arc<Matrix>, shape: Shape) -> Result<Self, Error> {
        shape.check()?;
        let block = matrix.shape();
        let grid = grid(shape, block);
        let mut parts: Vec<(Shape, Vec<usize>)> = Vec::new();
        for index in 0..grid.pixels() {
            let inside = Shape::new(
                block.height.min(shape.height - index / grid.width * block.height),
                block.width.min(shape.width - index % grid.width * block.width),
            );
            match parts.iter_mut().find(|(part, _)| *part == inside) {
                Some((_, blocks)) => blocks.push(index),
                None => parts.push((inside, vec![index])),
            }
        }
        let group = |(inside, blocks): (Shape, Vec<usize>)| {
            let rows = matrix.entries.chunks(block.pixels()).flat_map(|row| {
                row.chunks(block.width).take(inside.height).flat_map(|line| &line[..inside.width])
            });
            let rows = Vec::from_iter(rows.copied());
            let rows = rows_of(&rows, inside.pixels());
            let spectrum = Spectrum::new(rows, rows)?;
            let eigenvalues = spectrum.squares.iter().map(|&square| square as f32).collect();
            Ok(Group { blocks, eigenvectors: spectrum.rotation(|_| 1.0), eigenvalues })
        };
        let groups = parts.into_par_iter().map(group).collect::<Result<_, Error>>()?;
        Ok(Self { matrix, shape, groups })
    }

    fn grid(&self) -> Shape {
        grid(self.shape, self.matrix.shape())
    }

    /// `[blocks, pixels of a block]`, for all the images.
    fn cut(&self, images: &[f32]) -> Vec<f32> {
        let (block, grid, width) = (self.matrix.shape(), self.grid(), self.shape.width);
        let band = grid.width * block.pixels();
        let mut blocks = vec![0.0; images.len() / self.shape.pixels() * grid.height * band];
        let bands =
            images.par_chunks(self.shape.pixels()).zip(blocks.par_chunks_mut(grid.height * band));
        bands.for_each(|(image, blocks)| {
            let bands = image.par_chunks(block.height * width).zip(blocks.par_chunks_mut(band));
            bands.with_min_len(rows_in_piece(band)).for_each(|(rows, blocks)| {
                for (at, row) in rows.chunks(width).enumerate() {
                    for (line, out) in
                        row.chunks(block.width).zip(blocks.chunks_mut(block.pixels()))
                    {
                        out[at * block.width..][..line.len()].copy_from_slice(line);
                    }
                }
            });
        });
        blocks
    }

    /// Adds the transpose of [`cut`](Self::cut).
    fn add_joined(&self, blocks: &[f32], images: &mut [f32]) {
        let (block, grid, width) = (self.matrix.shape(), self.grid(), self.shape.width);
        let rows = images.par_chunks_mut(width).enumerate().with_min_len(rows_in_piece(width));
        rows.for_each(|(index, row)| {
            let (image, top) = (index / self.shape.height, index % self.shape.height);
            let first = (image * grid.height + top / block.height) * grid.width * block.pixels();
            let lines = blocks[first + top % block.height * block.width..].chunks(block.pixels());
            for (part, line) in row.chunks_mut(block.width).zip(lines) {
                part.iter_mut().zip(line).for_each(|(pixel, new)| *pixel += new);
            }
        });
    }
}

/// How many blocks there are down and across.
fn grid(shape: Shape, block: Shape) -> Shape {
    Shape::new(shape.height.div_ceil(block.height), shape.width.div_ceil(block.width))
}

impl Operator for Blocks {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn measurements(&self) -> usize {
        self.grid().pixels() * self.matrix.measurements()
    }

    fn apply(&self, images: &[f32]) -> Vec<f32> {
        self.matrix.apply(&self.cut(images))
    }

    fn adjoint(&self, readings: &[f32]) -> Vec<f32> {
        let mut images = vec![0.0; readings.len() / self.measurements() * self.shape.pixels()];
        self.add_joined(&self.matrix.adjoint(readings), &mut images);
        images
    }

    fn regularised_solve(&self, images: &mut [f32], target: Target, _: &mut ConjugateGradients) {
        let (length, count) = (self.matrix.measurements(), self.grid().pixels());
        let mut values = self.apply(images);
        values.iter_mut().zip(target.readings).for_each(|(own, reading)| *own = reading - *own);
        for Group { blocks, eigenvectors, eigenvalues } in &self.groups {
            let places = (0..target.rhos.len())
                .flat_map(|image| blocks.iter().map(move |block| (image * count + block) * length));
            let residuals =
                Vec::from_iter(places.clone().map(|at| &values[at..][..length])).concat();
            let vectors = rows_of(eigenvectors, eigenvalues.len());
            let mut turned = product(rows_of(&residuals, length), vectors);
            for (image, rho) in turned.chunks_mut(blocks.len() * eigenvalues.len()).zip(target.rhos)
            {
                for block in image.chunks_mut(eigenvalues.len()) {
                    block.iter_mut().zip(eigenvalues).for_each(|(value, own)| *value /= own + rho);
                }
            }
            let multipliers = product(rows_of(&turned, eigenvalues.len()), vectors.transpose());
            for (at, new) in places.zip(multipliers.chunks(length)) {
                values[at..][..length].copy_from_slice(new);
            }
        }
        self.add_joined(&self.matrix.adjoint(&values), images);
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Solved
    }
}
