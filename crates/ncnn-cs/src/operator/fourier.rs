//! Fourier coefficients of a real image.
//!
//! The coefficient at `-k` is the conjugate of that at `k`, so only the spectrum's left half is computed.

use std::sync::Arc;

use ncnn_kernels::dispatch;
use num_complex::Complex32;
use rayon::prelude::*;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::{Fft, FftPlanner};

use super::conjugate_gradients::{ConjugateGradients, Target};
use super::interface::{Operator, SmoothSolve, Structure};
use super::picks;
use crate::transform::passes::{along_columns, rows_in_piece};
use crate::{Error, Shape};

/// Where a reading, or its conjugate, lies in a column of the half spectrum.
#[derive(Clone, Copy)]
struct Sample {
    row: u32,
    reading: u32,
    /// -1 for the conjugate, and else 1.
    sign: f32,
    /// Of `A Aᵀ`: 1 if the opposite frequency is read too, or is this one, and else ½.
    eigenvalue: f32,
}

impl Sample {
    /// Turns a reading into the coefficient here, and back.
    fn turned(self, value: Complex32) -> Complex32 {
        Complex32::new(value.re, self.sign * value.im)
    }
}

pub(crate) struct Fourier {
    shape: Shape,
    /// Each reading's place in the whole spectrum, row by row, from zero frequency.
    pub(super) indices: Vec<u32>,
    /// A column that is its own opposite has each reading twice.
    columns: Vec<Vec<Sample>>,
    across: Arc<dyn RealToComplex<f32>>,
    back_across: Arc<dyn ComplexToReal<f32>>,
    down: Arc<dyn Fft<f32>>,
    back_down: Arc<dyn Fft<f32>>,
}

impl Fourier {
    pub(crate) fn new(indices: Vec<u32>, shape: Shape) -> Result<Self, Error> {
        picks::check(&indices, shape)?;
        let Shape { height, width } = shape;
        let mut is_read = vec![false; shape.pixels()];
        indices.iter().for_each(|&index| is_read[index as usize] = true);
        let mut columns = vec![Vec::new(); width / 2 + 1];
        for (reading, &index) in (0..).zip(&indices) {
            let own = [index / width as u32, index % width as u32];
            let opposite = [(own[0], height), (own[1], width)]
                .map(|(at, side)| if at == 0 { 0 } else { side as u32 - at });
            let eigenvalue = if is_read[opposite[0] as usize * width + opposite[1] as usize] {
                1.0
            } else {
                0.5
            };
            for ([row, column], sign) in [(own, 1.0), (opposite, -1.0)] {
                if let Some(samples) = columns.get_mut(column as usize) {
                    samples.push(Sample { row, reading, sign, eigenvalue });
                }
            }
        }
        let (mut real, mut complex) = (RealFftPlanner::new(), FftPlanner::new());
        Ok(Self {
            shape,
            indices,
            columns,
            across: real.plan_fft_forward(width),
            back_across: real.plan_fft_inverse(width),
            down: complex.plan_fft_forward(height),
            back_down: complex.plan_fft_inverse(height),
        })
    }

    fn half_width(&self) -> usize {
        self.shape.width / 2 + 1
    }

    /// What makes the transform orthonormal.
    fn scale(&self) -> f32 {
        (self.shape.pixels() as f32).sqrt().recip()
    }

    /// The half spectrum of each row of one image, which is spoilt.
    fn row_spectra(&self, image: &mut [f32]) -> Vec<Complex32> {
        let Shape { height, width } = self.shape;
        let mut spectra = bytemuck::zeroed_vec(height * self.half_width());
        let rows = spectra.par_chunks_mut(self.half_width()).zip(image.par_chunks_mut(width));
        let room = || self.across.make_scratch_vec();
        rows.with_min_len(rows_in_piece(width)).for_each_init(room, |room, (half, row)| {
            self.across.process_with_scratch(row, half, room).expect("the lengths are the plan's");
        });
        spectra
    }

    /// Writes the image whose rows have these half `spectra`.
    fn write_image(&self, mut spectra: Vec<Complex32>, image: &mut [f32]) {
        let width = self.shape.width;
        let rows = spectra.par_chunks_mut(self.half_width()).zip(image.par_chunks_mut(width));
        let room = || self.back_across.make_scratch_vec();
        rows.with_min_len(rows_in_piece(width)).for_each_init(room, |room, (half, row)| {
            // These are real but for rounding, which the plan would report as an error.
            half[0].im = 0.0;
            if width.is_multiple_of(2) {
                half[width / 2].im = 0.0;
            }
            self.back_across.process_with_scratch(half, row, room).expect("the ends are real");
        });
    }

    /// Has `map` change each column of the row spectra, with its index and room to work in.
    fn each_column(
        &self,
        spectra: &mut [Complex32],
        map: impl Fn(&mut Room, usize, &mut [Complex32]) + Sync + Send,
    ) {
        let length =
            self.down.get_inplace_scratch_len().max(self.back_down.get_inplace_scratch_len());
        let room = || Room { scratch: vec![Complex32::ZERO; length], values: Vec::new() };
        along_columns(spectra, self.half_width(), room, map);
    }

    /// Adds `Aᵀ` of the room's values to a `column` of the spectrum, and takes that back to row spectra.
    fn add_back(&self, room: &mut Room, column: usize, line: &mut [Complex32]) {
        // The other half of each reading is at the opposite frequency.
        let share = 0.5 * self.scale();
        for (sample, value) in self.columns[column].iter().zip(room.values.drain(..)) {
            line[sample.row as usize] += value * share;
        }
        self.back_down.process_with_scratch(line, &mut room.scratch);
    }

    /// Solves `(AᵀA + rho M) y = Aᵀx + rho g` in place, for the `M` whose eigenvalue at each frequency
    /// is the sum of its row's in `down` and its column's in `across`.
    fn solve_with(&self, images: &mut [f32], target: Target, down: &[f32], across: &[f32]) {
        let (pixels, scale) = (self.shape.pixels() as f32, self.scale());
        let readings = target.readings.par_chunks(self.measurements());
        let images = (images.par_chunks_mut(self.shape.pixels()), readings, target.rhos);
        images.into_par_iter().for_each(|(image, readings, rho)| {
            let mut spectra = self.row_spectra(image);
            self.each_column(&mut spectra, |room, column, line| {
                self.down.process_with_scratch(line, &mut room.scratch);
                let across = across[column];
                dispatch!(|_simd| for (value, down) in line.iter_mut().zip(down) {
                    *value *= (pixels * (down + across)).recip();
                });
                // The readings lie far apart, and a loop of their own fetches many at once.
                let samples = &self.columns[column];
                room.values.extend(samples.iter().map(|&sample| reading_at(readings, sample)));
                for (value, sample) in room.values.iter_mut().zip(samples) {
                    let row = sample.row as usize;
                    let residual = *value - line[row] * (pixels * scale);
                    *value = residual * (sample.eigenvalue + rho * (down[row] + across)).recip();
                }
                self.add_back(room, column, line);
            });
            self.write_image(spectra, image);
        });
    }
}

struct Room {
    scratch: Vec<Complex32>,
    /// One for each sample of a column.
    values: Vec<Complex32>,
}

fn reading_at(readings: &[f32], sample: Sample) -> Complex32 {
    let [real, imaginary] = readings.as_chunks().0[sample.reading as usize];
    sample.turned(Complex32::new(real, imaginary))
}

impl Operator for Fourier {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn measurements(&self) -> usize {
        2 * self.indices.len()
    }

    fn apply(&self, images: &[f32]) -> Vec<f32> {
        let (pixels, columns, scale) = (self.shape.pixels(), self.half_width(), self.scale());
        let mut readings = vec![0.0; images.len() / pixels * self.measurements()];
        let pairs = readings.par_chunks_mut(self.measurements()).zip(images.par_chunks(pixels));
        pairs.for_each(|(readings, image)| {
            let mut spectrum = self.row_spectra(&mut image.to_vec());
            self.each_column(&mut spectrum, |room, _, line| {
                self.down.process_with_scratch(line, &mut room.scratch);
            });
            for column in 0..columns {
                for sample in &self.columns[column] {
                    let value =
                        sample.turned(spectrum[sample.row as usize * columns + column]) * scale;
                    readings.as_chunks_mut().0[sample.reading as usize] = [value.re, value.im];
                }
            }
        });
        readings
    }

    fn adjoint(&self, readings: &[f32]) -> Vec<f32> {
        let pixels = self.shape.pixels();
        let mut images = vec![0.0; readings.len() / self.measurements() * pixels];
        let pairs = images.par_chunks_mut(pixels).zip(readings.par_chunks(self.measurements()));
        pairs.for_each(|(image, readings)| {
            let mut spectra = bytemuck::zeroed_vec(self.shape.height * self.half_width());
            self.each_column(&mut spectra, |room, column, line| {
                room.values.extend(self.columns[column].iter().map(|&it| reading_at(readings, it)));
                self.add_back(room, column, line);
            });
            self.write_image(spectra, image);
        });
        images
    }

    fn regularised_solve(&self, images: &mut [f32], target: Target, _: &mut ConjugateGradients) {
        self.solve_with(
            images,
            target,
            &vec![1.0; self.shape.height],
            &vec![0.0; self.half_width()],
        );
    }

    fn smooth_solve(&self) -> Option<&dyn SmoothSolve> {
        Some(self)
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Solved
    }
}

impl SmoothSolve for Fourier {
    fn solve(&self, images: &mut [f32], target: Target, shift: f32) {
        let eigenvalues = |count: usize, side: usize, shift: f32| {
            let angles = (0..count).map(|at| std::f32::consts::PI * at as f32 / side as f32);
            Vec::from_iter(angles.map(|angle| 4.0 * angle.sin().powi(2) + shift))
        };
        let Shape { height, width } = self.shape;
        let across = eigenvalues(self.half_width(), width, 0.0);
        self.solve_with(images, target, &eigenvalues(height, height, shift), &across);
    }
}
