//! The algebraic reconstruction technique, with each sweep as one matrix product.

use burn::Tensor;
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Mat, Par};
use ncnn_kernels::linalg::{dot, product, rows_of};
use ncnn_kernels::{Linalg, checked, to_vec};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::decoder::{in_batches, upload};
use crate::error::{require, require_iterations, require_tolerance};
use crate::operator::require_rows;
use crate::recipe::{Problem, Recipe, Solver};
use crate::{Bounds, Decoder, Error, Operator, Recovery, Sensing, Stop};

/// The order in which a sweep visits the matrix's rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RowOrder {
    /// First to last.
    #[default]
    Cyclic,
    /// One fixed shuffle, which helps where neighbouring rows are alike.
    Random,
    /// First to last, and back.
    Symmetric,
}

/// Kaczmarz's method from zero: `y += relaxation (xᵢ − aᵢ·y) aᵢ / ‖aᵢ‖²` for each row in turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Art {
    /// Passes over the rows; 10 by default.
    pub sweeps: usize,
    /// Between 0 and 2; 1 by default.
    pub relaxation: f32,
    /// The order of the rows.
    pub order: RowOrder,
    /// Applied after each sweep.
    pub bounds: Option<Bounds>,
    /// An image stops early once a sweep changes it by less than this share. With 0, none does.
    pub tolerance: f32,
    /// Clips the result to [0, 1], once.
    pub clip: bool,
}

impl Default for Art {
    fn default() -> Self {
        let order = RowOrder::Cyclic;
        Self { sweeps: 10, relaxation: 1.0, order, bounds: None, tolerance: 0.0, clip: false }
    }
}

impl Recipe for Art {
    fn version(&self) -> u32 {
        1
    }

    fn check(&self, _: Option<usize>) -> Result<(), Error> {
        require_iterations("sweeps", self.sweeps)?;
        let holds = self.relaxation > 0.0 && self.relaxation < 2.0;
        require(holds, "relaxation", "must be above 0 and below 2")?;
        require_tolerance(self.tolerance)?;
        Bounds::check(self.bounds)
    }

    fn memory(&self, problem: Problem) -> f64 {
        problem.matrix_bytes(3.0)
    }
}

impl<B: Linalg> Solver<B> for Art {
    fn prepare(&self, operator: Box<dyn Operator<B>>, _: f32) -> Result<Box<dyn Decoder>, Error> {
        self.check(None)?;
        let matrix = require_rows(&*operator, "ART")?;
        let pixels = operator.shape().pixels();
        let measurements = operator.measurements();
        let device = &operator.device();
        let row = |index: usize| &matrix[index * pixels..][..pixels];
        let mut visits: Vec<_> = (0..measurements)
            .map(|index| Visit { index, scale: dot(row(index), row(index)).sqrt().recip() })
            .filter(|visit| visit.scale.is_finite())
            .collect();
        if self.order == RowOrder::Random {
            visits.shuffle(&mut rand_pcg::Pcg64::seed_from_u64(0));
        }
        let count = visits.len();
        let mut rows = Vec::with_capacity(count * pixels);
        for &Visit { index, scale } in &visits {
            rows.extend(row(index).iter().map(|entry| entry * scale));
        }
        let gram = product(rows_of(&rows, pixels), rows_of(&rows, pixels).transpose());
        let solve = upload::<B>(self.sweep_matrix(&gram, count), count, device);
        let rows = upload(rows, pixels, device);
        let sweep = match self.bounds.is_some() || self.tolerance > 0.0 {
            true => Sweep::OfPixels { step: B::product(solve, rows.clone()) },
            false => {
                let change = B::product(upload(gram, count, device), solve.clone());
                Sweep::OfWeights { keep: Tensor::eye(count, device) - change, solve }
            }
        };
        Ok(Box::new(Sweeps { art: self.clone(), measurements, visits, rows, sweep }))
    }
}

impl Art {
    /// Prepares the sweeps over this matrix.
    pub fn decoder<B: Linalg>(
        &self,
        sensing: &Sensing,
        device: &B::Device,
    ) -> Result<Box<dyn Decoder>, Error> {
        checked::<B, _>(device, || {
            self.prepare(sensing.operator::<B>(device), sensing.noise_std())
        })?
    }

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

struct Sweeps<B: Linalg> {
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
        let at_limit = if tolerance > 0.0 { Stop::NotConverged } else { Stop::Completed };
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
                let converged =
                    tolerance > 0.0 && changes[index] <= tolerance.powi(2) * sizes[index];
                let stop = if converged { Stop::Converged } else { at_limit };
                recovery.settle(index, &values[index * pixels..][..pixels], stop, sweep);
                !converged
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
