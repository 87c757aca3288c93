//! The steps of total variation's dual.
//!
//! The dual has a row of zeros, and then a plane for each direction. Those stay zero at the far edges,
//! so every pixel finds a zero where it has no neighbour above or on its left.

use ncnn_kernels::simd::{Simd, Vector};
use ncnn_kernels::{dispatch, vector_loop};
use rayon::prelude::*;

use super::ascent::Ascent;
use crate::transform::passes::{rows_in_piece, total};

/// The most values in a vector.
const WIDEST: usize = 16;

/// What a [`SmoothSolve`](crate::SmoothSolve) adds to the Laplacian, which alone does not see the mean.
pub(super) const SHIFT: f32 = 0.01;

pub(super) fn ascend(dual: &mut [f32], image: &[f32], width: usize, ascent: Ascent) -> [f64; 2] {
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

/// `centre = image − step Dᵀ dual`, with `L + SHIFT` times the image if it `is_smooth`.
pub(super) fn descend(
    dual: &[f32],
    image: &[f32],
    width: usize,
    step: f32,
    is_smooth: bool,
    centre: &mut [f32],
) {
    let piece = rows_in_piece(width) * width;
    centre.par_chunks_mut(piece).enumerate().for_each(|(index, centre)| {
        let (start, length) = (index * piece, centre.len());
        let [above, down, left, across] = [0, width, width + image.len() - 1, width + image.len()]
            .map(|offset| &dual[offset + start..][..length]);
        let own = &image[start..][..length];
        let weight = if is_smooth { 4.0 + SHIFT } else { 1.0 };
        vector_loop!(length, |lanes| {
            let outflow =
                lanes.load(above) - lanes.load(down) + lanes.load(left) - lanes.load(across);
            (lanes.load(own) * weight - outflow * step).store_at(lanes, centre);
        });
        if is_smooth {
            let rows = (start..).step_by(width).zip(centre.chunks_mut(width));
            rows.for_each(|(start, row)| subtract_neighbours(image, start, row));
        }
    });
}

/// Of the row at `start` of a periodic image.
fn subtract_neighbours(image: &[f32], start: usize, out: &mut [f32]) {
    let width = out.len();
    let [above, row, below] = [image.len() - width, 0, width]
        .map(|ahead| &image[(start + ahead) % image.len()..][..width]);
    for at in (0..width).step_by(width.max(2) - 1) {
        out[at] -= above[at] + below[at] + row[(at + width - 1) % width] + row[(at + 1) % width];
    }
    if width > 2 {
        let (inner, above, below, right) =
            (&mut out[1..width - 1], &above[1..], &below[1..], &row[2..]);
        vector_loop!(width - 2, |lanes| {
            let around =
                lanes.load(above) + lanes.load(below) + lanes.load(row) + lanes.load(right);
            (lanes.load(inner) - around).store_at(lanes, inner);
        });
    }
}
