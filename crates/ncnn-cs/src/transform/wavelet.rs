//! Daubechies' wavelets with four vanishing moments, on a periodic image.
//!
//! Each level splits the smooth corner of the level before. An odd side's last line joins the smooth
//! half as it is, which keeps the map orthonormal at any size.

use std::array::from_fn;

use ncnn_kernels::vector_loop;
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

/// One of the values that a new one is a weighted sum of.
#[derive(Clone, Copy)]
struct Tap {
    /// Even or odd values going forward, and smooth or detailed ones going back.
    half: usize,
    /// Its place in that half, over the new value's, plus [`MARGIN`].
    shift: usize,
    weight: f32,
}

/// The taps of the two halves that come out.
fn filters(direction: Direction) -> [[Tap; TAPS]; 2] {
    let weight = |band: usize, tap: usize| match (band, tap % 2) {
        (0, _) => SMOOTH[tap],
        (_, 0) => SMOOTH[TAPS - 1 - tap],
        _ => -SMOOTH[TAPS - 1 - tap],
    };
    let forward = |band, tap: usize| {
        let place = 2 * MARGIN + tap - DELAY;
        Tap { half: place % 2, shift: place / 2, weight: weight(band, tap) }
    };
    let adjoint = |parity: usize, index: usize| {
        let (band, tap) = (index % 2, index / 2 * 2 + (parity + DELAY) % 2);
        let Tap { shift, weight, .. } = forward(band, tap);
        Tap { half: band, shift: 2 * MARGIN - shift, weight }
    };
    from_fn(|half| {
        from_fn(
            |at| {
                if direction == Direction::Forward { forward(half, at) } else { adjoint(half, at) }
            },
        )
    })
}

fn weighted_sum<'a>(out: &mut [f32], taps: &[Tap; TAPS], source: impl Fn(Tap) -> &'a [f32]) {
    let sources = taps.map(|tap| &source(tap)[..out.len()]);
    let weights = taps.map(|tap| tap.weight);
    vector_loop!(out.len(), |lanes| {
        let mut sum = lanes.load(sources[0]) * weights[0];
        for at in 1..TAPS {
            sum = lanes.load(sources[at]).mul_add(lanes.splat(weights[at]), sum);
        }
        sum.store_at(lanes, out);
    });
}

/// One level of one side.
#[derive(Clone, Copy)]
struct Split {
    length: usize,
    direction: Direction,
    filters: [[Tap; TAPS]; 2],
}

impl Split {
    /// Line `index` of the result, from whole lines of the input.
    fn line<'a>(&self, index: usize, out: &mut [f32], input: impl Fn(usize) -> &'a [f32]) {
        let (pairs, smooth) = (self.length / 2, self.length.div_ceil(2));
        let is_forward = self.direction == Direction::Forward;
        let (half, at) = match is_forward {
            true => (usize::from(index >= smooth), index % smooth),
            false => (index % 2, index / 2),
        };
        if at == pairs {
            return out.copy_from_slice(input(if is_forward { 2 * pairs } else { pairs }));
        }
        weighted_sum(out, &self.filters[half], |tap| {
            let place = (at + pairs + tap.shift - MARGIN) % pairs;
            input(if is_forward { 2 * place + tap.half } else { tap.half * smooth + place })
        });
    }

    /// Splits or joins the values of one row.
    fn row(&self, row: &mut [f32], room: &mut Vec<f32>) {
        let (pairs, smooth) = (self.length / 2, self.length.div_ceil(2));
        let pitch = pairs + 2 * MARGIN;
        room.resize(2 * pitch, 0.0);
        let (first, second) = room.split_at_mut(pitch);
        let halves = first[MARGIN..][..pairs].iter_mut().zip(&mut second[MARGIN..][..pairs]);
        if self.direction == Direction::Forward {
            halves.zip(row.as_chunks().0).for_each(|((even, odd), &[a, b])| (*even, *odd) = (a, b));
        } else {
            let values = row.iter().zip(&row[smooth..]);
            halves.zip(values).for_each(|((first, second), (&a, &b))| (*first, *second) = (a, b));
        }
        for half in [&mut *first, &mut *second] {
            half.copy_within(pairs..pairs + MARGIN, 0);
            half.copy_within(MARGIN..2 * MARGIN, MARGIN + pairs);
        }
        let source = |tap: Tap| &[&*first, &*second][tap.half][tap.shift..];
        if self.direction == Direction::Forward {
            row[pairs] = row[self.length - 1];
            weighted_sum(&mut row[..pairs], &self.filters[0], source);
            return weighted_sum(&mut row[smooth..], &self.filters[1], source);
        }
        let last = row[pairs];
        weighted_sum(&mut row[..pairs], &self.filters[0], source);
        weighted_sum(&mut row[smooth..], &self.filters[1], source);
        room[..self.length].copy_from_slice(row);
        row[self.length - 1] = last;
        let values = room.iter().zip(&room[smooth..self.length]);
        row.as_chunks_mut().0.iter_mut().zip(values).for_each(|(pair, (&a, &b))| *pair = [a, b]);
    }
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
    let filters = filters(direction);
    for Shape { height, width } in corners {
        let split = |length| Split { length, direction, filters };
        let (room, piece) = (&mut room[..height * width], rows_in_piece(width));
        let image_row = |index: usize| &image[index * shape.width..][..width];
        // The two sides' maps commute, so either direction may take the columns first.
        let rows = room.par_chunks_exact_mut(width).enumerate().with_min_len(piece);
        rows.for_each_init(Vec::new, |buffer, (index, row)| {
            match down {
                true => split(height).line(index, row, image_row),
                false => row.copy_from_slice(image_row(index)),
            }
            if across {
                split(width).row(row, buffer);
            }
        });
        let rows = image.par_chunks_exact_mut(shape.width).zip(room.par_chunks_exact(width));
        rows.with_min_len(piece).for_each(|(row, new)| row[..width].copy_from_slice(new));
    }
}
