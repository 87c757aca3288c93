//! The penalty's half of an iteration.

use ncnn_kernels::simd::{Simd, Vector};
use ncnn_kernels::{dispatch, vector_loop};
use rayon::prelude::*;

use crate::Shape;
use crate::penalised::Penalty;
use crate::transform::passes::{PIECE, rows_in_piece, total};
use crate::transform::{Analysis, Direction};

/// The most values in a vector.
const WIDEST: usize = 16;

pub(super) enum Prior {
    /// The dual has a row of zeros, and then a plane for each direction. Those stay zero at the far
    /// edges, so every pixel finds a zero where it has no neighbour above or on its left.
    Gradient(Shape),
    Basis(Analysis),
}

/// The dual variable, and room to transform it in.
pub(super) struct Dual {
    pub(super) values: Vec<f32>,
    room: Vec<f32>,
}

/// How the dual moves.
#[derive(Clone, Copy)]
pub(super) struct Ascent {
    pub(super) step: f32,
    pub(super) relaxation: f32,
}

impl Prior {
    pub(super) fn new(penalty: Penalty, shape: Shape) -> Self {
        match penalty {
            Penalty::Gradient => Self::Gradient(shape),
            Penalty::Sparse(basis) => Self::Basis(Analysis::new(basis, shape)),
        }
    }

    /// A bound on `‖K‖²`.
    pub(super) fn squared_norm(&self) -> f32 {
        match self {
            Self::Gradient(shape) if shape.height.min(shape.width) > 1 => 8.0,
            Self::Gradient(_) => 4.0,
            Self::Basis(_) => 1.0,
        }
    }

    pub(super) fn dual(&self) -> Dual {
        let length = match self {
            Self::Gradient(shape) => shape.width + 2 * shape.pixels(),
            Self::Basis(basis) => basis.shape().pixels(),
        };
        Dual { values: vec![0.0; length], room: Vec::new() }
    }

    /// The mean length of the groups of `K image`. That of a gradient is taken as the sum of its parts'.
    pub(super) fn mean_length(&self, dual: &mut Dual, image: &[f32]) -> f32 {
        let sum = match self {
            Self::Gradient(Shape { width, .. }) => {
                let across = image.par_chunks(*width).with_min_len(rows_in_piece(*width));
                total(across.map(|row| [distance(&row[1..], row)]))[0]
                    + total(
                        (image[*width..].par_chunks(PIECE).zip(image.par_chunks(PIECE)))
                            .map(|(a, b)| [distance(a, b)]),
                    )[0]
            }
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
            Self::Gradient(shape) => ascend_gradient(&mut dual.values, image, shape.width, ascent),
            Self::Basis(basis) => {
                basis.map(image, &mut dual.room, Direction::Forward);
                let pieces = dual.values.par_chunks_mut(PIECE).zip(image.par_chunks(PIECE));
                total(pieces.map(|(dual, coefficients)| ascend_each(dual, coefficients, ascent)))
            }
        }
    }

    /// `centre = image − step Kᵀ dual`.
    pub(super) fn descend(&self, dual: &mut Dual, image: &[f32], step: f32, centre: &mut [f32]) {
        let Dual { values, room } = dual;
        if let Self::Basis(basis) = self {
            let pieces = centre.par_chunks_mut(PIECE).zip(values.par_chunks(PIECE));
            pieces.for_each(|(centre, values)| centre.copy_from_slice(values));
            basis.map(centre, room, Direction::Adjoint);
        }
        let pieces = centre.par_chunks_mut(PIECE).zip(image.par_chunks(PIECE)).enumerate();
        pieces.for_each(|(index, (centre, piece))| match self {
            Self::Basis(_) => vector_loop!(piece.len(), |lanes| (lanes.load(piece)
                - lanes.load(centre) * step)
                .store_at(lanes, centre)),
            Self::Gradient(Shape { width, .. }) => {
                let [above, down, left, across] =
                    [0, *width, width + image.len() - 1, width + image.len()]
                        .map(|offset| &values[offset + index * PIECE..][..piece.len()]);
                vector_loop!(piece.len(), |lanes| {
                    let outflow = lanes.load(above) - lanes.load(down) + lanes.load(left)
                        - lanes.load(across);
                    (lanes.load(piece) - outflow * step).store_at(lanes, centre);
                });
            }
        });
    }

    /// Turns the extrapolated `image` into the one whose coefficients the dual step leaves sparse.
    pub(super) fn sparsify(basis: &Analysis, dual: &mut Dual, image: &mut [f32], step: f32) {
        basis.map(image, &mut dual.room, Direction::Forward);
        for (coefficient, dual) in image.iter_mut().zip(&dual.values) {
            let shifted = dual + step * *coefficient;
            *coefficient = (shifted - shifted.clamp(-1.0, 1.0)) / step;
        }
        basis.map(image, &mut dual.room, Direction::Adjoint);
    }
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

fn ascend_gradient(dual: &mut [f32], image: &[f32], width: usize, ascent: Ascent) -> [f64; 2] {
    let (down, across) = dual[width..].split_at_mut(image.len());
    let piece = rows_in_piece(width) * width;
    let pieces = down.par_chunks_mut(piece).zip(across.par_chunks_mut(piece)).enumerate();
    total(pieces.map(|(index, (down, across))| {
        dispatch!(|simd| {
            let mut sums = [Vector::splat(simd, 0.0); 2];
            let rows = down.chunks_exact_mut(width).zip(across.chunks_exact_mut(width));
            for (start, (down, across)) in (index * piece..).step_by(width).zip(rows) {
                let row = &image[start..][..width];
                // At a far edge, a pixel is its own neighbour.
                let below = image.get(start + width..start + 2 * width).unwrap_or(row);
                let inner = (width - 1) / WIDEST * WIDEST;
                let mut right = [row[width - 1]; WIDEST];
                right[..width - 1 - inner].copy_from_slice(&row[inner + 1..]);
                let duals = [&mut down[..inner], &mut across[..inner]];
                ascend_run(simd, duals, [row, below, &row[1..]], ascent, &mut sums);
                let duals = [&mut down[inner..], &mut across[inner..]];
                ascend_run(
                    simd,
                    duals,
                    [&row[inner..], &below[inner..], &right],
                    ascent,
                    &mut sums,
                );
            }
            [sums[0].sum(), sums[1].sum()]
        })
    }))
}

#[inline(always)]
fn ascend_run<S: Simd>(
    simd: S,
    [down, across]: [&mut [f32]; 2],
    [pixels, below, right]: [&[f32]; 3],
    Ascent { step, relaxation }: Ascent,
    [moved, length]: &mut [Vector<S>; 2],
) {
    vector_loop!(simd, down.len(), |lanes| {
        let pixel = lanes.load(pixels);
        let (old_down, old_across) = (lanes.load(down), lanes.load(across));
        let new_down = old_down + (lanes.load(below) - pixel) * step;
        let new_across = old_across + (lanes.load(right) - pixel) * step;
        let square = new_down.mul_add(new_down, new_across * new_across);
        let one = lanes.splat(1.0);
        let shrink = one / square.max(one).sqrt();
        let (of_down, of_across) = (new_down * shrink - old_down, new_across * shrink - old_across);
        (old_down + of_down * relaxation).store_at(lanes, down);
        (old_across + of_across * relaxation).store_at(lanes, across);
        *moved = *moved + of_down.mul_add(of_down, of_across * of_across);
        *length = *length + square.min(one);
    });
}
