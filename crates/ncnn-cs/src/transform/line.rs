//! Linear maps of one row or one column, which keep its length.

use std::sync::Arc;

use rustdct::algorithm::Type2And3ConvertToFft;
use rustdct::{Dct2, Dct3, RequiredScratch};

use super::passes::{along_columns, along_rows};

#[derive(Clone)]
pub(crate) enum Line {
    /// The orthonormal DCT-II.
    Cosines(Arc<Type2And3ConvertToFft<f32>>),
    /// Haar's wavelets, in place. An odd length is split as evenly as it can be.
    Haar(Arc<Vec<Merge>>),
    /// Forward differences, which are zero at the far end.
    Differences,
}

/// A reflection that turns the scaled means of two neighbouring spans into their joint one, which
/// stays at the first's start, and their difference.
pub(crate) struct Merge {
    starts: [u32; 2],
    /// The roots of the spans' shares.
    weights: [f32; 2],
}

impl Merge {
    /// Those of a span, each after those of its parts.
    fn list(start: usize, length: usize, merges: &mut Vec<Self>) {
        let parts = [length / 2, length - length / 2];
        if length > 1 {
            Self::list(start, parts[0], merges);
            Self::list(start + parts[0], parts[1], merges);
            merges.push(Self {
                starts: [start, start + parts[0]].map(|start| start as u32),
                weights: parts.map(|part| (part as f32 / length as f32).sqrt()),
            });
        }
    }

    /// It is its own inverse.
    fn reflect(&self, line: &mut [f32]) {
        let ([first, second], [cos, sin]) = (self.starts.map(|at| at as usize), self.weights);
        let (a, b) = (line[first], line[second]);
        (line[first], line[second]) = (cos * a + sin * b, sin * a - cos * b);
    }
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

    pub(crate) fn haar(length: usize) -> Self {
        let mut merges = Vec::with_capacity(length);
        Merge::list(0, length, &mut merges);
        Self::Haar(merges.into())
    }

    /// Maps each row of this `width`.
    pub(crate) fn across(&self, values: &mut [f32], width: usize, direction: Direction) {
        along_rows(values, width, || self.room(), |room, row| self.map(row, room, direction));
    }

    /// Maps each column of one image.
    pub(crate) fn down(&self, image: &mut [f32], width: usize, direction: Direction) {
        let map = |room: &mut Vec<f32>, _, column: &mut [f32]| self.map(column, room, direction);
        along_columns(image, width, || self.room(), map);
    }

    fn room(&self) -> Vec<f32> {
        vec![0.0; if let Self::Cosines(plan) = self { plan.get_scratch_len() } else { 0 }]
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
            (Self::Haar(merges), Direction::Forward) => {
                merges.iter().for_each(|it| it.reflect(line))
            }
            (Self::Haar(merges), Direction::Adjoint) => {
                merges.iter().rev().for_each(|it| it.reflect(line))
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
