//! Linear maps of one row or one column, which keep its length.

use std::sync::Arc;

use rustdct::algorithm::Type2And3ConvertToFft;
use rustdct::{Dct2, Dct3, RequiredScratch};

use super::passes::{along_columns, along_rows};

#[derive(Clone)]
pub(crate) enum Line {
    /// The orthonormal DCT-II.
    Cosines(Arc<Type2And3ConvertToFft<f32>>),
    /// Haar's wavelets. An odd length is split as evenly as it can be.
    Haar,
    /// Forward differences, which are zero at the far end.
    Differences,
}

/// A map, or its transpose.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Forward,
    Adjoint,
}

impl Line {
    pub(crate) fn cosines(length: usize) -> Self {
        let fft = rustfft::FftPlanner::new().plan_fft_forward(length);
        Self::Cosines(Arc::new(Type2And3ConvertToFft::new(fft)))
    }

    /// Maps each row of this `width`.
    pub(crate) fn across(&self, values: &mut [f32], width: usize, direction: Direction) {
        along_rows(values, width, || self.room(width), |room, row| self.map(row, room, direction));
    }

    /// Maps each column of one image.
    pub(crate) fn down(&self, image: &mut [f32], width: usize, direction: Direction) {
        let height = image.len() / width;
        let map = |room: &mut Vec<f32>, _, column: &mut [f32]| self.map(column, room, direction);
        along_columns(image, width, || self.room(height), map);
    }

    fn room(&self, length: usize) -> Vec<f32> {
        vec![0.0; if let Self::Cosines(plan) = self { plan.get_scratch_len() } else { length }]
    }

    fn map(&self, line: &mut [f32], room: &mut [f32], direction: Direction) {
        let length = line.len();
        let scale = |line: &mut [f32], first: f32| {
            let factor = (2.0 / length as f32).sqrt();
            line[0] *= first;
            line.iter_mut().for_each(|value| *value *= factor);
        };
        match (self, direction) {
            (Self::Cosines(plan), Direction::Forward) => {
                plan.process_dct2_with_scratch(line, room);
                scale(line, std::f32::consts::FRAC_1_SQRT_2);
            }
            (Self::Cosines(plan), Direction::Adjoint) => {
                scale(line, std::f32::consts::SQRT_2);
                plan.process_dct3_with_scratch(line, room);
            }
            (Self::Haar, Direction::Forward) => {
                room.copy_from_slice(line);
                line[0] = haar_details(room, &mut line[1..]) * (length as f32).sqrt();
            }
            (Self::Haar, Direction::Adjoint) => {
                room.copy_from_slice(line);
                haar_values(room[0] / (length as f32).sqrt(), &room[1..], line);
            }
            (Self::Differences, Direction::Forward) => {
                (1..length).for_each(|at| line[at - 1] = line[at] - line[at - 1]);
                line[length - 1] = 0.0;
            }
            (Self::Differences, Direction::Adjoint) => {
                line[length - 1] = 0.0;
                (1..length).rev().for_each(|at| line[at] = line[at - 1] - line[at]);
                line[0] = -line[0];
            }
        }
    }
}

/// The lengths of a span's two parts, as shares, and its wavelet's coefficient for a step of 1.
fn haar_split(length: usize) -> ([f32; 2], f32) {
    let shares = [length / 2, length - length / 2].map(|part| part as f32 / length as f32);
    (shares, (shares[0] * shares[1] * length as f32).sqrt())
}

/// Writes the span's own coefficient, its second part's and its first part's, and gives its mean.
fn haar_details(values: &[f32], details: &mut [f32]) -> f32 {
    let Some((own, rest)) = details.split_first_mut() else { return values[0] };
    let (first, second) = values.split_at(values.len() / 2);
    let (of_second, of_first) = rest.split_at_mut(second.len() - 1);
    let means = [haar_details(first, of_first), haar_details(second, of_second)];
    let (shares, weight) = haar_split(values.len());
    *own = weight * (means[0] - means[1]);
    shares[0] * means[0] + shares[1] * means[1]
}

/// The inverse of [`haar_details`].
fn haar_values(mean: f32, details: &[f32], values: &mut [f32]) {
    let Some((own, rest)) = details.split_first() else { return values[0] = mean };
    let (shares, weight) = haar_split(values.len());
    let (first, second) = values.split_at_mut(values.len() / 2);
    let (of_second, of_first) = rest.split_at(second.len() - 1);
    haar_values(mean + shares[1] * own / weight, of_first, first);
    haar_values(mean - shares[0] * own / weight, of_second, second);
}
