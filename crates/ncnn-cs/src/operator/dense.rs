//! An operator that is a matrix in memory.

use std::sync::{Arc, OnceLock};

use burn::Tensor;
use ncnn_kernels::linalg::{product, rows_of};
use ncnn_kernels::{Linalg, to_vec};

use super::interface::Operator;
use super::least_squares::{LeastSquares, Metric, Solution, Solve};
use super::spectrum::Spectrum;
use crate::decoder::upload;
use crate::error::{require, require_count, rows};
use crate::{Error, Shape};

const MOST_MEASUREMENTS: usize = 65_536;
const MOST_SIDE: usize = 16_384;
/// 16 GB of matrix.
const MOST_ENTRIES: usize = 1 << 32;

/// The matrix, on the host. Clones share it.
#[derive(Clone, Debug)]
pub(crate) struct Matrix {
    /// Row-major `[measurements, pixels]`.
    pub(crate) entries: Arc<Vec<f32>>,
    pub(crate) shape: Shape,
}

impl Matrix {
    pub(crate) fn new(entries: Vec<f32>, shape: Shape) -> Result<Self, Error> {
        Self::check_size(1, shape)?;
        Self::check_size(rows("matrix", &entries, shape.pixels())?, shape)?;
        let largest = entries.iter().fold(0.0, |most, entry| entry.abs().max(most));
        if !(1e-12..=1e12).contains(&largest) {
            return Err(Error::Unusable(format!(
                "the matrix's largest entry is {largest:e}, but it must be from 1e-12 to 1e12"
            )));
        }
        Ok(Self { entries: Arc::new(entries), shape })
    }

    pub(crate) fn check_size(measurements: usize, shape: Shape) -> Result<(), Error> {
        require_count("measurements", measurements, MOST_MEASUREMENTS)?;
        require_count("height", shape.height, MOST_SIDE)?;
        require_count("width", shape.width, MOST_SIDE)?;
        let entries = measurements * shape.pixels();
        let problem = format_args!(
            "and the image size give a matrix of {:.0} GB; the limit is 17 GB",
            entries as f64 * 4e-9
        );
        require(entries <= MOST_ENTRIES, "measurements", problem)
    }

    pub(crate) fn measurements(&self) -> usize {
        self.entries.len() / self.shape.pixels()
    }

    pub(crate) fn readings(&self, images: &[f32]) -> Vec<f32> {
        let pixels = self.shape.pixels();
        product(rows_of(images, pixels), rows_of(&self.entries, pixels).transpose())
    }
}

pub(crate) struct Dense<B: Linalg> {
    matrix: Matrix,
    device: B::Device,
    /// A method that only factorises the matrix needs no copy of it on the device.
    uploaded: OnceLock<Tensor<B, 2>>,
}

impl<B: Linalg> Dense<B> {
    pub(crate) fn new(matrix: Matrix, device: B::Device) -> Self {
        Self { matrix, device, uploaded: OnceLock::new() }
    }

    fn upload(&self) -> Tensor<B, 2> {
        upload(&self.matrix.entries[..], self.matrix.shape.pixels(), &self.device)
    }

    fn tensor(&self) -> Tensor<B, 2> {
        self.uploaded.get_or_init(|| self.upload()).clone()
    }
}

impl<B: Linalg> Operator<B> for Dense<B> {
    fn shape(&self) -> Shape {
        self.matrix.shape
    }

    fn measurements(&self) -> usize {
        self.matrix.measurements()
    }

    fn device(&self) -> B::Device {
        self.device.clone()
    }

    fn apply(&self, images: Tensor<B, 2>) -> Tensor<B, 2> {
        B::product_transposed(images, self.tensor())
    }

    fn adjoint(&self, readings: Tensor<B, 2>) -> Tensor<B, 2> {
        B::product(readings, self.tensor())
    }

    fn rows(&self) -> Option<&[f32]> {
        Some(&self.matrix.entries)
    }

    fn least_squares(
        self: Box<Self>,
        metric: Metric<B>,
    ) -> Result<Box<dyn LeastSquares<B>>, Error> {
        let pixels = self.matrix.shape.pixels();
        let matrix = metric.unknowns(self.upload());
        let weighted =
            (!metric.is_euclidean()).then(|| to_vec(metric.apply_inverse(matrix.clone())));
        let matrix = to_vec(matrix);
        let [matrix, weighted] =
            [&matrix, weighted.as_ref().unwrap_or(&matrix)].map(|values| rows_of(values, pixels));
        let spectrum = Spectrum::new(matrix, weighted)?;
        let rotation = spectrum.rotation(|_| 1.0);
        let rows = upload(spectrum.rotate(&rotation, matrix), pixels, &self.device);
        Ok(Box::new(Factorised {
            rotation: upload(rotation, spectrum.squares.len(), &self.device),
            gain: metric.apply_inverse(rows.clone()),
            rows,
            eigenvalues: spectrum.squares.iter().map(|&square| square as f32).collect(),
            median_eigenvalue: spectrum.typical() as f32,
        }))
    }
}

/// `U` holds the eigenvectors of `A Ψᵀ H⁻¹ Ψ Aᵀ`. So `M H⁻¹ Mᵀ` is diagonal, and a solve costs two
/// products for any `rho`.
struct Factorised<B: Linalg> {
    /// `U`.
    rotation: Tensor<B, 2>,
    /// `M`.
    rows: Tensor<B, 2>,
    /// `M H⁻¹`.
    gain: Tensor<B, 2>,
    eigenvalues: Vec<f32>,
    median_eigenvalue: f32,
}

impl<B: Linalg> LeastSquares<B> for Factorised<B> {
    fn readings(&self, measured: Tensor<B, 2>) -> Tensor<B, 2> {
        B::product(measured, self.rotation.clone())
    }

    fn apply(&self, unknowns: Tensor<B, 2>) -> Tensor<B, 2> {
        B::product_transposed(unknowns, self.rows.clone())
    }

    fn typical_eigenvalue(&self) -> f32 {
        self.median_eigenvalue
    }

    fn for_readings(&self, readings: Tensor<B, 2>, rhos: &[f32]) -> Solve<'_, B> {
        let mut damping = Vec::with_capacity(rhos.len() * self.eigenvalues.len());
        for rho in rhos {
            damping.extend(self.eigenvalues.iter().map(|eigenvalue| (eigenvalue + rho).recip()));
        }
        let damping = upload(damping, self.eigenvalues.len(), &readings.device());
        Box::new(move |centre| {
            let multipliers = (readings.clone() - self.apply(centre.clone())) * damping.clone();
            let unknowns = B::product_add(centre, multipliers.clone(), self.gain.clone());
            Solution { unknowns, multipliers }
        })
    }
}
