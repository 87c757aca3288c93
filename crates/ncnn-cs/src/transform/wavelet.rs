//! Daubechies' wavelets with four vanishing moments, on a periodic image.
//!
//! Each level splits the smooth corner of the level before. An odd side's last line joins the smooth
//! half as it is, which keeps the map orthonormal at any size.

use std::array::from_fn;

use ncnn_kernels::{dispatch, vector_loop};
use rayon::prelude::*;

use super::line::Direction;
use super::passes::rows_in_piece;
use crate::Shape;

const TAPS: usize = 8;
/// Smooth value `k` is the sum of `SMOOTH[i] * values[2 k + i - DELAY]`.
const SMOOTH: [f32; TAPS] = [
    0.230_377_81,
    0.714_846_55,
    0.630_880_8,
    -0.027_983_77,
    -0.187_034_81,
    0.030_841_382,
    0.032_883_01,
    -0.010_597_402,
];
const DELAY: usize = 3;
/// A shorter side is not split.
const SHORTEST: usize = 2 * (TAPS - 1);
/// The values that a filter reaches beyond either end of a half.
const MARGIN: usize = 2;
/// The places, in each of two halves, that a pair of new values depends on.
const REACH: usize = 2 * MARGIN + 1;

/// Going forward, the halves are the even and the odd values, and the pair is a smooth value and a
/// detailed one. Going back it is the other way round.
type Sources<'a> = [[&'a [f32]; REACH]; 2];

/// Each source's weights in the pair.
const fn weights(is_forward: bool) -> [[[f32; 2]; REACH]; 2] {
    let mut weights = [[[0.0; 2]; REACH]; 2];
    let mut tap = 0;
    while tap < TAPS {
        let detail = if tap % 2 == 0 { SMOOTH[TAPS - 1 - tap] } else { -SMOOTH[TAPS - 1 - tap] };
        let place = 2 * MARGIN + tap - DELAY;
        let (parity, shift) = (place % 2, place / 2);
        if is_forward {
            weights[parity][shift] = [SMOOTH[tap], detail];
        } else {
            weights[0][2 * MARGIN - shift][parity] = SMOOTH[tap];
            weights[1][2 * MARGIN - shift][parity] = detail;
        }
        tap += 1;
    }
    weights
}

fn filter<const FORWARD: bool>(sources: &Sources, first: &mut [f32], second: &mut [f32]) {
    let length = first.len();
    dispatch!(|simd| {
        let weights = const { weights(FORWARD) };
        let mut sources = *sources;
        sources.as_flattened_mut().iter_mut().for_each(|source| *source = &source[..length]);
        let (first, second) = (&mut first[..length], &mut second[..length]);
        vector_loop!(simd, length, |lanes| {
            let mut sums = [lanes.splat(0.0); 2];
            for at in 0..2 * REACH {
                let values = lanes.load(sources[at / REACH][at % REACH]);
                for (sum, weight) in sums.iter_mut().zip(weights[at / REACH][at % REACH]) {
                    if weight != 0.0 {
                        *sum = values.mul_add(lanes.splat(weight), *sum);
                    }
                }
            }
            sums[0].store_at(lanes, first);
            sums[1].store_at(lanes, second);
        });
    });
}

/// Where line `index` of so many lies once the smooth ones come first, and the detailed ones after.
fn sorted_place(index: usize, length: usize) -> usize {
    index / 2 + index % 2 * length.div_ceil(2)
}

/// One level of the columns of the `corner`, whose new rows go to `out` in pairs.
fn split_down<const FORWARD: bool>(image: &[f32], pitch: usize, corner: Shape, out: &mut [f32]) {
    let Shape { height, width } = corner;
    let pairs = height / 2;
    let row =
        |index: usize| &image[pitch * if FORWARD { index } else { sorted_place(index, height) }..];
    let out = out.par_chunks_mut(2 * width).enumerate().with_min_len(rows_in_piece(2 * width));
    out.for_each(|(at, pair)| match pair.split_at_mut(width) {
        (last, []) => last.copy_from_slice(&row(2 * pairs)[..width]),
        (first, second) => {
            let places: [usize; REACH] = from_fn(|shift| (at + pairs + shift - MARGIN) % pairs);
            filter::<FORWARD>(
                &from_fn(|half| from_fn(|shift| row(2 * places[shift] + half))),
                first,
                second,
            );
        }
    });
}

/// One level of a `row`, which is spoilt.
fn split_across<const FORWARD: bool>(row: &mut [f32], room: &mut Vec<f32>, out: &mut [f32]) {
    let length = row.len();
    let (pairs, smooth) = (length / 2, length.div_ceil(2));
    room.resize(2 * (pairs + 2 * MARGIN), 0.0);
    let (first, second) = room.split_at_mut(pairs + 2 * MARGIN);
    let halves = [&mut first[MARGIN..][..pairs], &mut second[MARGIN..][..pairs]];
    if FORWARD {
        out[pairs] = row[length - 1];
        let [even, odd] = halves;
        dispatch!(|_simd| for ((even, odd), &[a, b]) in
            even.iter_mut().zip(odd).zip(row.as_chunks().0)
        {
            (*even, *odd) = (a, b);
        });
    } else {
        out[length - 1] = row[pairs];
        halves[0].copy_from_slice(&row[..pairs]);
        halves[1].copy_from_slice(&row[smooth..]);
    }
    let sources = [first, second].map(|half| {
        half.copy_within(pairs..pairs + MARGIN, 0);
        half.copy_within(MARGIN..2 * MARGIN, MARGIN + pairs);
        let half = &*half;
        from_fn(|shift| &half[shift..])
    });
    if FORWARD {
        let (first, second) = out.split_at_mut(smooth);
        return filter::<FORWARD>(&sources, &mut first[..pairs], second);
    }
    let (even, odd) = row.split_at_mut(smooth);
    filter::<FORWARD>(&sources, &mut even[..pairs], odd);
    dispatch!(|_simd| for ((pair, &a), &b) in
        out.as_chunks_mut().0.iter_mut().zip(&*even).zip(&*odd)
    {
        *pair = [a, b];
    });
}

/// Maps one image, with `room` of its size. A side that is too short from the start is left alone,
/// as a signal's is.
pub(super) fn transform(image: &mut [f32], room: &mut [f32], shape: Shape, direction: Direction) {
    let [down, across] = [shape.height, shape.width].map(|side| side >= SHORTEST);
    let halved = |side: usize, is_split| if is_split { side.div_ceil(2) } else { side };
    let corners = std::iter::successors(Some(shape), |corner| {
        Some(Shape::new(halved(corner.height, down), halved(corner.width, across)))
    });
    let mut corners = Vec::from_iter(corners.take_while(|corner| {
        (down || across) && [corner.height >= SHORTEST, corner.width >= SHORTEST] == [down, across]
    }));
    if direction == Direction::Adjoint {
        corners.reverse();
    }
    for corner in corners {
        let room = &mut room[..corner.pixels()];
        match direction {
            Direction::Forward => level::<true>(image, shape.width, corner, room),
            Direction::Adjoint => level::<false>(image, shape.width, corner, room),
        }
    }
}

/// The two sides' maps commute, so either direction may take the columns first.
fn level<const FORWARD: bool>(image: &mut [f32], pitch: usize, corner: Shape, room: &mut [f32]) {
    let Shape { height, width } = corner;
    let is_split_down = height >= SHORTEST;
    if is_split_down {
        split_down::<FORWARD>(image, pitch, corner, room);
    } else {
        let rows = room.chunks_mut(width).zip(image.chunks(pitch));
        rows.for_each(|(copy, row)| copy.copy_from_slice(&row[..width]));
    }
    let mut rows = Vec::from_iter(room.chunks_mut(width).enumerate());
    if FORWARD && is_split_down {
        rows.sort_by_key(|(index, _)| sorted_place(*index, height));
    }
    let rows =
        rows.into_par_iter().zip(image.par_chunks_mut(pitch)).with_min_len(rows_in_piece(width));
    rows.for_each_init(Vec::new, |buffer, ((_, row), out)| match width >= SHORTEST {
        true => split_across::<FORWARD>(row, buffer, &mut out[..width]),
        false => out[..width].copy_from_slice(row),
    });
}
