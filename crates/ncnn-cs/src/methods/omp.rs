//! Orthogonal matching pursuit. A batch shares each search for the best atom as one product.

use burn::Tensor;
use ncnn_kernels::linalg::{dot, rows_of};
use ncnn_kernels::{Linalg, checked, to_vec, vector_loop};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::decoder::{in_batches, upload};
use crate::error::require_iterations;
use crate::image_map::ImageMap;
use crate::operator::{Measurement, require_matrix};
use crate::penalised::in_best_basis;
use crate::recipe::{Problem, Recipe, Solver};
use crate::spectrum::Spectrum;
use crate::{Basis, Bounds, Decoder, Error, Recovery, Sensing, Stop};

/// Each image keeps a matrix of directions, so batches are small on any device.
const MOST_IMAGES: usize = 64;

/// Adds the basis vector that best explains the residual, and refits, until only noise is left.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Omp {
    /// The most atoms; by default half the measurements.
    pub atoms: Option<usize>,
    /// The basis that the atoms come from.
    pub basis: Basis,
    /// Clips the result to [0, 1], once.
    pub clip: bool,
}

impl Default for Omp {
    fn default() -> Self {
        Self { atoms: None, basis: Basis::Auto, clip: false }
    }
}

impl Omp {
    /// Prepares the atoms.
    pub fn decoder<B: Linalg>(
        &self,
        sensing: &Sensing,
        device: &B::Device,
    ) -> Result<Box<dyn Decoder>, Error> {
        checked::<B, _>(device, || Solver::<B>::prepare(self, &sensing.measurement(), device))?
    }
}

impl Recipe for Omp {
    fn version(&self) -> u32 {
        1
    }

    fn check(&self, _: Option<usize>) -> Result<(), Error> {
        require_iterations("atoms", self.atoms.unwrap_or(1))
    }

    fn lift_limits(&mut self) -> [f32; 2] {
        Bounds::lift(&mut None, &mut self.clip)
    }

    fn memory(&self, problem: Problem) -> f64 {
        if !problem.has_matrix() {
            return 0.0;
        }
        problem.matrix_bytes(5.0) + 4.0 * MOST_IMAGES as f64 * (problem.measurements as f64).powi(2)
    }

    fn uses_noise(&self) -> bool {
        true
    }
}

impl<B: Linalg> Solver<B> for Omp {
    /// The matrix's strong directions are evened out first, or the mean of a matrix of 0s and 1s
    /// would make all atoms look alike.
    fn prepare(
        &self,
        measurement: &Measurement,
        device: &B::Device,
    ) -> Result<Box<dyn Decoder>, Error> {
        self.check(None)?;
        let Measurement { operator, noise_std } = measurement;
        let matrix = require_matrix(&**operator, "OMP")?;
        if self.basis == Basis::Auto {
            let (omp, own, device) = (self.clone(), measurement.clone(), device.clone());
            return in_best_basis(measurement, move |basis| {
                let omp = Self { basis, ..omp.clone() };
                checked::<B, _>(&device, || Solver::<B>::prepare(&omp, &own, &device))?
            });
        }
        let pixels = operator.shape().pixels();
        let matrix = rows_of(&matrix, pixels);
        let spectrum = Spectrum::new(matrix, matrix)?;
        let rank = spectrum.squares.len();
        let weight = |square: f64| square.max(spectrum.typical()).sqrt().recip();
        let rotation = spectrum.rotation(weight);
        let rows = spectrum.rotate(&rotation, matrix);
        let basis = ImageMap::<B>::basis(self.basis, operator.shape(), device);
        let mut atoms = to_vec(basis.apply(upload(rows, pixels, device)).transpose());
        let lengths: Vec<_> = atoms.chunks(rank).map(|atom| dot(atom, atom).sqrt()).collect();
        let least = 1e-5 * lengths.iter().copied().fold(0.0, f32::max);
        let scales: Vec<_> = lengths
            .iter()
            .map(|&length| if length > least { length.recip() } else { 0.0 })
            .collect();
        for (atom, scale) in atoms.chunks_mut(rank).zip(&scales) {
            atom.iter_mut().for_each(|entry| *entry *= scale);
        }
        let noise: f64 = spectrum.squares.iter().map(|&square| weight(square).powi(2)).sum();
        Ok(Box::new(Pursuit {
            most: self.atoms.unwrap_or(rank.div_ceil(2)).min(rank),
            noise: (noise * f64::from(*noise_std).powi(2)) as f32,
            clip: self.clip,
            rotation: upload(rotation, rank, device),
            dictionary: upload(
                to_vec(upload::<B>(&atoms[..], rank, device).transpose()),
                pixels,
                device,
            ),
            basis,
            atoms,
            scales,
        }))
    }
}

struct Pursuit<B: Linalg> {
    most: usize,
    /// The squared residual that noise alone leaves.
    noise: f32,
    clip: bool,
    basis: ImageMap<B>,
    rotation: Tensor<B, 2>,
    /// The unit atoms: as rows on the host, and as columns on the device.
    atoms: Vec<f32>,
    dictionary: Tensor<B, 2>,
    /// What each atom was multiplied by.
    scales: Vec<f32>,
}

/// One image's chosen atoms, as a QR factorisation.
#[derive(Default)]
struct Support {
    residual: Vec<f32>,
    enough: f32,
    chosen: Vec<usize>,
    directions: Vec<f32>,
    /// Each atom's coordinates along the directions up to its own.
    columns: Vec<Vec<f32>>,
    /// The readings' coordinates.
    along: Vec<f32>,
    stop: Option<Stop>,
}

/// Takes the part along a unit `direction` out of `vector`, and gives its size.
fn deflate(vector: &mut [f32], direction: &[f32]) -> f32 {
    let size = dot(vector, direction);
    vector_loop!(vector.len(), |lanes| (lanes.load(vector) - lanes.load(direction) * size)
        .store_at(lanes, vector));
    size
}

impl Support {
    fn add(&mut self, index: usize, atom: &[f32], most: usize) {
        let mut direction = atom.to_vec();
        let mut column: Vec<_> =
            self.directions.chunks(atom.len()).map(|old| deflate(&mut direction, old)).collect();
        let length = dot(&direction, &direction).sqrt();
        // Even the best atom adds nothing new, so the residual is as small as it gets.
        if length < 1e-3 || dot(&self.residual, &self.residual) <= self.enough {
            self.stop = Some(Stop::Converged);
            return;
        }
        direction.iter_mut().for_each(|entry| *entry /= length);
        column.push(length);
        self.along.push(deflate(&mut self.residual, &direction));
        self.directions.extend(direction);
        self.columns.push(column);
        self.chosen.push(index);
        if dot(&self.residual, &self.residual) <= self.enough {
            self.stop = Some(Stop::Converged);
        } else if self.chosen.len() == most {
            self.stop = Some(Stop::Completed);
        }
    }

    fn coefficients(mut self, scales: &[f32]) -> Vec<f32> {
        let mut coefficients = vec![0.0; scales.len()];
        for (at, (column, &index)) in self.columns.iter().zip(&self.chosen).enumerate().rev() {
            let value = self.along[at] / column[at];
            self.along.iter_mut().zip(column).for_each(|(along, entry)| *along -= value * entry);
            coefficients[index] = value * scales[index];
        }
        coefficients
    }
}

impl<B: Linalg> Pursuit<B> {
    fn solve(&self, measured: &[f32]) -> Recovery {
        let ([measurements, rank], pixels, device) =
            (self.rotation.dims(), self.scales.len(), self.rotation.device());
        let readings =
            to_vec(B::product(upload(measured, measurements, &device), self.rotation.clone()));
        let start = |row: &[f32]| Support {
            residual: row.to_vec(),
            enough: self.noise.max(1e-10 * dot(row, row)),
            ..Support::default()
        };
        let mut supports: Vec<_> = readings.chunks(rank).map(start).collect();
        loop {
            let active: Vec<_> =
                supports.iter_mut().filter(|support| support.stop.is_none()).collect();
            if active.is_empty() {
                break;
            }
            let residuals: Vec<_> = active.iter().map(|support| &support.residual[..]).collect();
            let scores = to_vec(B::product(
                upload(residuals.concat(), rank, &device),
                self.dictionary.clone(),
            ));
            let pairs = active.into_par_iter().zip(scores.par_chunks(pixels));
            pairs.with_min_len((1 << 12) / rank).for_each(|(support, scores)| {
                // The bits of positive floats sort as they do, and a maximum of integers vectorises.
                let size = |score: &f32| score.abs().to_bits();
                let top = scores.iter().map(size).max();
                let best = scores.iter().position(|score| Some(size(score)) == top).unwrap_or(0);
                support.add(best, &self.atoms[best * rank..][..rank], self.most);
            });
        }
        let mut recovery = Recovery::blank(supports.len(), pixels);
        for (index, support) in supports.into_iter().enumerate() {
            let (stop, atoms) = (support.stop.unwrap_or(Stop::Completed), support.chosen.len());
            recovery.settle(index, &support.coefficients(&self.scales), stop, atoms);
        }
        recovery.images = to_vec(self.basis.adjoint(upload(recovery.images, pixels, &device)));
        recovery.clipped(self.clip)
    }
}

impl<B: Linalg> Decoder for Pursuit<B> {
    fn recover(&self, measured: &[f32]) -> Result<Recovery, Error> {
        let measurements = self.rotation.dims()[0];
        in_batches::<B>(&self.rotation.device(), measured, measurements, 32, |batch| {
            batch.chunks(MOST_IMAGES * measurements).map(|part| self.solve(part)).collect()
        })
    }
}
