//! The penalty's half of an iteration.

use ncnn_kernels::simd::Vector;
use ncnn_kernels::{dispatch, vector_loop};
use rayon::prelude::*;

use super::ascent::Ascent;
use super::{gradient, signal};
use crate::Shape;
use crate::penalised::Penalty;
use crate::transform::passes::{PIECE, add_multiple, rows_in_piece, total};
use crate::transform::{Analysis, Direction};

pub(super) enum Prior {
    Gradient(Shape),
    /// The same, where the solve measures a step by its gradient. That of a periodic image is never
    /// the shorter, so the iteration takes steps as long as ADMM's.
    SmoothGradient(Shape),
    /// The gradient of an image of one row or column, with so many pixels. Its proximal step is exact,
    /// so `K` is the identity.
    Signal(usize),
    Basis(Analysis),
}

/// The dual variable, and room to transform it in.
pub(super) struct Dual {
    pub(super) values: Vec<f32>,
    room: Vec<f32>,
}

impl Prior {
    pub(super) fn new(penalty: Penalty, shape: Shape, is_smooth: bool) -> Self {
        match penalty {
            Penalty::Gradient if shape.height.min(shape.width) == 1 => Self::Signal(shape.pixels()),
            Penalty::Gradient if is_smooth => Self::SmoothGradient(shape),
            Penalty::Gradient => Self::Gradient(shape),
            Penalty::Sparse(basis) => Self::Basis(Analysis::new(basis, shape)),
        }
    }

    /// A bound on `‖K‖²`, as the solve measures length.
    pub(super) fn squared_norm(&self) -> f32 {
        match self {
            Self::Gradient(_) => 8.0,
            _ => 1.0,
        }
    }

    pub(super) fn dual(&self) -> Dual {
        let length = match self {
            Self::Gradient(shape) | Self::SmoothGradient(shape) => shape.width + 2 * shape.pixels(),
            Self::Signal(pixels) => *pixels,
            Self::Basis(basis) => basis.shape().pixels(),
        };
        Dual { values: vec![0.0; length], room: Vec::new() }
    }

    /// The mean length of the groups of `K image`. That of a gradient is taken as the sum of its parts'.
    pub(super) fn mean_length(&self, dual: &mut Dual, image: &[f32]) -> f32 {
        let sum = match self {
            Self::Gradient(Shape { width, .. }) | Self::SmoothGradient(Shape { width, .. }) => {
                let across = image.par_chunks(*width).with_min_len(rows_in_piece(*width));
                total(across.map(|row| [distance(&row[1..], row)]))[0]
                    + total(
                        (image[*width..].par_chunks(PIECE).zip(image.par_chunks(PIECE)))
                            .map(|(a, b)| [distance(a, b)]),
                    )[0]
            }
            Self::Signal(_) => distance(&image[1..], image).into(),
            Self::Basis(basis) => {
                let mut coefficients = image.to_vec();
                basis.map(&mut coefficients, &mut dual.room, Direction::Forward);
                let zeros = dual.values.par_chunks(PIECE);
                total(coefficients.par_chunks(PIECE).zip(zeros).map(|(a, b)| [distance(a, b)]))[0]
            }
        };
        (sum / image.len() as f64) as f32
    }

    /// Steps the dual along `K image`, and spoils the image. It gives the squared lengths of the
    /// step before relaxation, and of the dual after that step.
    pub(super) fn ascend(&self, dual: &mut Dual, image: &mut [f32], ascent: Ascent) -> [f64; 2] {
        match self {
            Self::Gradient(shape) | Self::SmoothGradient(shape) => {
                gradient::ascend(&mut dual.values, image, shape.width, ascent)
            }
            Self::Signal(_) => {
                let flattened = flatten(&dual.values, image, ascent.step);
                let mut sums = [0.0; 2];
                for ((old, shifted), flattened) in
                    dual.values.iter_mut().zip(&*image).zip(flattened)
                {
                    let new = shifted - flattened;
                    sums =
                        [sums[0] + f64::from(new - *old).powi(2), sums[1] + f64::from(new).powi(2)];
                    *old += ascent.relaxation * (new - *old);
                }
                sums
            }
            Self::Basis(basis) => {
                basis.map(image, &mut dual.room, Direction::Forward);
                let pieces = dual.values.par_chunks_mut(PIECE).zip(image.par_chunks(PIECE));
                total(pieces.map(|(dual, coefficients)| ascend_each(dual, coefficients, ascent)))
            }
        }
    }

    /// `centre = image − step Kᵀ dual`. For a smooth solve, it has `L + SHIFT` times the image.
    pub(super) fn descend(&self, dual: &mut Dual, image: &[f32], step: f32, centre: &mut [f32]) {
        let Dual { values, room } = dual;
        match self {
            Self::Basis(basis) => {
                let pieces = centre.par_chunks_mut(PIECE).zip(values.par_chunks(PIECE));
                pieces.for_each(|(centre, values)| centre.copy_from_slice(values));
                basis.map(centre, room, Direction::Adjoint);
                let pieces = centre.par_chunks_mut(PIECE).zip(image.par_chunks(PIECE));
                pieces.for_each(|(centre, image)| {
                    vector_loop!(image.len(), |lanes| (lanes.load(image)
                        - lanes.load(centre) * step)
                        .store_at(lanes, centre));
                });
            }
            Self::Signal(_) => {
                centre.copy_from_slice(image);
                add_multiple(centre, -step, values);
            }
            Self::Gradient(shape) => {
                gradient::descend(values, image, shape.width, step, false, centre)
            }
            Self::SmoothGradient(shape) => {
                gradient::descend(values, image, shape.width, step, true, centre)
            }
        }
    }

    /// Whether the dual's step is the penalty's own proximal step, which then gives the better estimate.
    pub(super) fn is_exact(&self) -> bool {
        matches!(self, Self::Signal(_) | Self::Basis(_))
    }

    /// Turns the extrapolated `image` into what an [exact](Self::is_exact) step leaves of it.
    pub(super) fn sparsify(&self, dual: &mut Dual, image: &mut [f32], step: f32) {
        let Self::Basis(basis) = self else {
            let flattened = flatten(&dual.values, image, step);
            return image.iter_mut().zip(flattened).for_each(|(own, level)| *own = level / step);
        };
        basis.map(image, &mut dual.room, Direction::Forward);
        for (coefficient, dual) in image.iter_mut().zip(&dual.values) {
            let shifted = dual + step * *coefficient;
            *coefficient = (shifted - shifted.clamp(-1.0, 1.0)) / step;
        }
        basis.map(image, &mut dual.room, Direction::Adjoint);
    }
}

/// Turns `signal` into `dual + step * signal`, and gives total variation's proximal step from there.
fn flatten(dual: &[f32], signal: &mut [f32], step: f32) -> Vec<f32> {
    signal.iter_mut().zip(dual).for_each(|(own, dual)| *own = dual + step * *own);
    signal::flattened(signal)
}

/// The L1 distance, over the length of `left`.
fn distance(left: &[f32], right: &[f32]) -> f32 {
    dispatch!(|simd| {
        let mut sum = Vector::splat(simd, 0.0);
        vector_loop!(simd, left.len(), |lanes| sum =
            sum + (lanes.load(left) - lanes.load(right)).abs());
        sum.sum()
    })
}

fn ascend_each(dual: &mut [f32], coefficients: &[f32], ascent: Ascent) -> [f32; 2] {
    dispatch!(|simd| {
        let [mut moved, mut length] = [Vector::splat(simd, 0.0); 2];
        vector_loop!(simd, dual.len(), |lanes| {
            let old = lanes.load(dual);
            let new = (old + lanes.load(coefficients) * ascent.step).clamp(-1.0, 1.0);
            let change = new - old;
            (old + change * ascent.relaxation).store_at(lanes, dual);
            moved = change.mul_add(change, moved);
            length = new.mul_add(new, length);
        });
        [moved.sum(), length.sum()]
    })
}
