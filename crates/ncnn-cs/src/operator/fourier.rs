//! Fourier coefficients of a real image.
//!
//! The coefficient at `-k` is the conjugate of that at `k`, so only the spectrum's left half is computed.

use std::sync::Arc;

use num_complex::Complex32;
use rayon::prelude::*;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::{Fft, FftPlanner};

use super::conjugate_gradients::{ConjugateGradients, Target};
use super::interface::{Operator, Structure};
use super::picks;
use crate::transform::passes::{along_columns, rows_in_piece};
use crate::{Error, Shape};

/// Where a reading, or its conjugate, lies in a column of the half spectrum.
#[derive(Clone, Copy)]
struct Sample {
    row: u32,
    reading: u32,
    is_conjugate: bool,
    /// Whether the opposite frequency is read too, or is this one.
    is_paired: bool,
}

impl Sample {
    /// Turns a reading into the coefficient here, and back.
    fn turned(self, value: Complex32) -> Complex32 {
        if self.is_conjugate { value.conj() } else { value }
    }
}

pub(crate) struct Fourier {
    shape: Shape,
    /// Each reading's place in the whole spectrum, row by row, from zero frequency.
    pub(super) indices: Vec<u32>,
    /// Column by column, and where each column's start. A column that is its own opposite has each
    /// reading twice.
    samples: Vec<Sample>,
    starts: Vec<usize>,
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
        let mut samples = Vec::with_capacity(indices.len());
        for (reading, &index) in (0..).zip(&indices) {
            let own = [index as usize / width, index as usize % width];
            let opposite = [(height - own[0]) % height, (width - own[1]) % width];
            let is_paired = is_read[opposite[0] * width + opposite[1]];
            for ([row, column], is_conjugate) in [(own, false), (opposite, true)] {
                let sample = Sample { row: row as u32, reading, is_conjugate, is_paired };
                samples.extend((column <= width / 2).then_some((column as u32, sample)));
            }
        }
        samples.sort_by_key(|&(column, _)| column);
        let start = |column| samples.partition_point(|&(own, _)| (own as usize) < column);
        let (mut real, mut complex) = (RealFftPlanner::new(), FftPlanner::new());
        Ok(Self {
            shape,
            indices,
            starts: (0..width / 2 + 2).map(start).collect(),
            samples: samples.into_iter().map(|(_, sample)| sample).collect(),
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

    fn samples_of(&self, column: usize) -> &[Sample] {
        &self.samples[self.starts[column]..self.starts[column + 1]]
    }

    /// The half spectrum of each row of one image.
    fn row_spectra(&self, image: &[f32]) -> Vec<Complex32> {
        let Shape { height, width } = self.shape;
        let mut spectra = bytemuck::zeroed_vec(height * self.half_width());
        let rows = spectra.par_chunks_mut(self.half_width()).zip(image.par_chunks(width));
        let room = || (vec![0.0; width], self.across.make_scratch_vec());
        rows.with_min_len(rows_in_piece(width)).for_each_init(room, |(copy, room), (out, row)| {
            copy.copy_from_slice(row);
            self.across.process_with_scratch(copy, out, room).expect("the lengths are the plan's");
        });
        spectra
    }

    /// Adds the image whose rows have these half `spectra`.
    fn add_image(&self, mut spectra: Vec<Complex32>, image: &mut [f32]) {
        let width = self.shape.width;
        let rows = spectra.par_chunks_mut(self.half_width()).zip(image.par_chunks_mut(width));
        let room = || (vec![0.0; width], self.back_across.make_scratch_vec());
        rows.with_min_len(rows_in_piece(width)).for_each_init(room, |(new, room), (half, row)| {
            // These are real but for rounding, which the plan would report as an error.
            half[0].im = 0.0;
            if width.is_multiple_of(2) {
                half[width / 2].im = 0.0;
            }
            self.back_across.process_with_scratch(half, new, room).expect("the ends are real");
            row.iter_mut().zip(&*new).for_each(|(pixel, new)| *pixel += new);
        });
    }

    /// Has `map` change each column of the row spectra, with room for a transform and for a copy.
    fn each_column(
        &self,
        spectra: &mut [Complex32],
        map: impl Fn(&[Sample], &mut [Complex32], &mut Room) + Sync + Send,
    ) {
        let length =
            self.down.get_inplace_scratch_len().max(self.back_down.get_inplace_scratch_len());
        let room = || Room { scratch: vec![Complex32::ZERO; length], values: Vec::new() };
        along_columns(spectra, self.half_width(), room, |room, column, line| {
            match self.samples_of(column) {
                [] => line.fill(Complex32::ZERO),
                samples => map(samples, line, room),
            }
        });
    }

    /// Makes `line` the column of row spectra that has the room's values at the `samples`, and no other.
    fn place(&self, samples: &[Sample], line: &mut [Complex32], room: &mut Room) {
        line.fill(Complex32::ZERO);
        // The other half of each reading is at the opposite frequency.
        let share = 0.5 * self.scale();
        for (sample, value) in samples.iter().zip(room.values.drain(..)) {
            line[sample.row as usize] += value * share;
        }
        self.back_down.process_with_scratch(line, &mut room.scratch);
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
            let mut spectrum = self.row_spectra(image);
            self.each_column(&mut spectrum, |_, line, room| {
                self.down.process_with_scratch(line, &mut room.scratch);
            });
            for column in 0..columns {
                for sample in self.samples_of(column) {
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
            self.each_column(&mut spectra, |samples, line, room| {
                room.values.extend(samples.iter().map(|&sample| reading_at(readings, sample)));
                self.place(samples, line, room);
            });
            self.add_image(spectra, image);
        });
        images
    }

    fn regularised_solve(&self, images: &mut [f32], target: Target, _: &mut ConjugateGradients) {
        let readings = target.readings.par_chunks(self.measurements());
        let scale = self.scale();
        (images.par_chunks_mut(self.shape.pixels()), readings, target.rhos)
            .into_par_iter()
            .for_each(|(image, readings, rho)| {
                // `A Aᵀ` has the eigenvalue ½ for a reading with no opposite, and 1 for a pair.
                let weights = [0.5, 1.0].map(|eigenvalue| (eigenvalue + rho).recip());
                let mut spectra = self.row_spectra(image);
                self.each_column(&mut spectra, |samples, line, room| {
                    self.down.process_with_scratch(line, &mut room.scratch);
                    room.values.extend(samples.iter().map(|&sample| {
                        let residual =
                            reading_at(readings, sample) - line[sample.row as usize] * scale;
                        residual * weights[usize::from(sample.is_paired)]
                    }));
                    self.place(samples, line, room);
                });
                self.add_image(spectra, image);
            });
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Solved
    }
}
