//! ART on a dense matrix, with each sweep as one matrix product.

use burn::Tensor;
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Mat, Par};
use ncnn_kernels::linalg::{dot, product, rows_of};
use ncnn_kernels::{Linalg, to_vec};

use super::settings::{Art, RowOrder};
use crate::decoder::{in_batches, upload};
use crate::{Bounds, Decoder, Error, Recovery, Stop};

impl Art {
    /// What turns a residual into the weights of the rows that one sweep adds. A sweep is a
    /// Gauss-Seidel step on the `gram` matrix of the unit rows.
    fn sweep_matrix(&self, gram: &[f32], count: usize) -> Vec<f32> {
        let mut lower = rows_of(gram, count).transpose().to_owned();
        lower.diagonal_mut().fill(self.relaxation.recip());
        let mut inverse = Mat::zeros(count, count);
        invert_lower_triangular(inverse.as_mut(), lower.as_ref(), Par::Seq);
        if self.order != RowOrder::Symmetric {
            return (0..count).flat_map(|column| inverse.col_as_slice(column)).copied().collect();
        }
        let both = product(inverse.transpose(), inverse.as_ref());
        both.iter().map(|entry| entry * (2.0 / self.relaxation - 1.0)).collect()
    }
}

/// A row of the matrix, and one over its length.
struct Visit {
    index: usize,
    scale: f32,
}

pub(super) struct Sweeps<B: Linalg> {
    art: Art,
    measurements: usize,
    /// The rows that are not zero, in order.
    visits: Vec<Visit>,
    rows: Tensor<B, 2>,
    sweep: Sweep<B>,
}

enum Sweep<B: Linalg> {
    /// An image is a sum of rows, and their weights are fewer than its pixels.
    OfWeights { solve: Tensor<B, 2>, keep: Tensor<B, 2> },
    /// Bounds and the tolerance need the pixels after each sweep.
    OfPixels { step: Tensor<B, 2> },
}

impl<B: Linalg> Sweeps<B> {
    pub(super) fn new(art: &Art, matrix: &[f32], pixels: usize, device: &B::Device) -> Self {
        let measurements = matrix.len() / pixels;
        let row = |index: usize| &matrix[index * pixels..][..pixels];
        let mut visits: Vec<_> = (0..measurements)
            .map(|index| Visit { index, scale: dot(row(index), row(index)).sqrt().recip() })
            .filter(|visit| visit.scale.is_finite())
            .collect();
        art.order.arrange(&mut visits);
        let count = visits.len();
        let mut rows = Vec::with_capacity(count * pixels);
        for &Visit { index, scale } in &visits {
            rows.extend(row(index).iter().map(|entry| entry * scale));
        }
        let gram = product(rows_of(&rows, pixels), rows_of(&rows, pixels).transpose());
        let solve = upload::<B>(art.sweep_matrix(&gram, count), count, device);
        let rows = upload(rows, pixels, device);
        let sweep = match art.bounds.is_some() || art.tolerance > 0.0 {
            true => Sweep::OfPixels { step: B::product(solve, rows.clone()) },
            false => {
                let change = B::product(upload(gram, count, device), solve.clone());
                Sweep::OfWeights { keep: Tensor::eye(count, device) - change, solve }
            }
        };
        Self { art: art.clone(), measurements, visits, rows, sweep }
    }

    fn solve(&self, measured: &[f32]) -> Recovery {
        let (count, sweeps) = (measured.len() / self.measurements, self.art.sweeps);
        let mut scaled = Vec::with_capacity(count * self.visits.len());
        for readings in measured.chunks(self.measurements) {
            scaled
                .extend(self.visits.iter().map(|&Visit { index, scale }| readings[index] * scale));
        }
        let readings = upload(scaled, self.visits.len(), &self.rows.device());
        match &self.sweep {
            Sweep::OfWeights { solve, keep } => {
                let first = B::product(readings, solve.clone());
                let sweep = |weights, _| B::product_add(first.clone(), weights, keep.clone());
                let weights = (1..sweeps).fold(first.clone(), sweep);
                let images = to_vec(B::product(weights, self.rows.clone()));
                Recovery {
                    images,
                    stops: vec![Stop::Completed; count],
                    iterations: vec![sweeps; count],
                }
            }
            Sweep::OfPixels { step } => self.solve_pixels(readings, step),
        }
    }

    fn solve_pixels(&self, readings: Tensor<B, 2>, step: &Tensor<B, 2>) -> Recovery {
        let Art { sweeps, tolerance, bounds, .. } = self.art;
        let (count, pixels) = (readings.dims()[0], self.rows.dims()[1]);
        let [low, high] = Bounds::range(bounds).map(|bound| bound.clamp(f32::MIN, f32::MAX));
        let squares = |images: Tensor<B, 2>| to_vec(B::row_dots(images.clone(), images));
        let mut recovery = Recovery::blank(count, pixels);
        let mut images = Tensor::zeros([count, pixels], &readings.device());
        let mut active: Vec<usize> = (0..count).collect();
        for sweep in 1..=sweeps {
            let before = images.clone();
            let residual =
                readings.clone() - B::product_transposed(images.clone(), self.rows.clone());
            images = B::product_add(images, residual, step.clone()).clamp(low, high);
            if tolerance == 0.0 && sweep < sweeps {
                continue;
            }
            let (changes, sizes) = (squares(images.clone() - before), squares(images.clone()));
            let values = to_vec(images.clone());
            active.retain(|&index| {
                let stop = self.art.stop(changes[index].into(), sizes[index].into());
                recovery.settle(index, &values[index * pixels..][..pixels], stop, sweep);
                stop != Stop::Converged
            });
            if active.is_empty() {
                break;
            }
        }
        recovery
    }
}

impl<B: Linalg> Decoder for Sweeps<B> {
    fn recover(&self, measured: &[f32]) -> Result<Recovery, Error> {
        in_batches::<B>(&self.rows.device(), measured, self.measurements, 256, |batch| {
            self.solve(batch).clipped(self.art.clip)
        })
    }
}
