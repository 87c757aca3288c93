//! 3x3 convolutions of a few channels, one image at a time.
//!
//! A plane is treated as one long row, in which a tap is a fixed offset. Zeros between planes pad
//! the top and the bottom. Taps that would wrap around a side are masked.

use std::array::from_fn;

use rayon::prelude::*;

use super::weights::add;
use crate::simd::{Simd, Vector};
use crate::{Convolution, dispatch, vector_loop};

/// Vectors of pixels that a register tile covers.
const RUN: usize = 3;
/// Planes are padded to a multiple of this, which is `RUN` of the widest vectors.
const STEP: usize = 16 * RUN;
/// Pixels over which a weight's gradient is summed in registers, so that they stay in the L1 cache.
const SPAN: usize = 18 * STEP;
/// Images in one parallel task. It is fixed, so that sums do not depend on the number of threads.
const TASK: usize = 4;

/// Calls `$function::<_, N>` for blocks of `N` of the `$outputs` channels, as many as registers hold.
macro_rules! in_blocks {
    ($outputs:expr, |$first:ident| $function:ident($($argument:expr),*)) => {
        dispatch!(|simd| {
            let size = $outputs.div_ceil($outputs.div_ceil(most_channels(simd)));
            for $first in (0..$outputs).step_by(size) {
                match size.min($outputs - $first) {
                    1 => $function::<_, 1>(simd, $($argument),*),
                    2 => $function::<_, 2>(simd, $($argument),*),
                    3 => $function::<_, 3>(simd, $($argument),*),
                    4 => $function::<_, 4>(simd, $($argument),*),
                    5 => $function::<_, 5>(simd, $($argument),*),
                    6 => $function::<_, 6>(simd, $($argument),*),
                    7 => $function::<_, 7>(simd, $($argument),*),
                    _ => $function::<_, 8>(simd, $($argument),*),
                }
            }
        })
    };
}

/// Beside the sums, registers hold a run of pixels and a weight. With none to spare, sums spill.
#[inline(always)]
fn most_channels<S: Simd>(_: S) -> usize {
    ((S::REGISTER_COUNT - RUN - 2) / RUN).min(8)
}

/// Where things are in a buffer of padded planes.
pub struct Layout {
    pixels: usize,
    /// Zeros before each plane, and after the last.
    margin: usize,
    /// From one plane to the next.
    pitch: usize,
    /// From a tap to the one on its right, and to the one below.
    across: usize,
    down: usize,
    /// All bits set at the pixels that have a left tap, and at those that have a right one.
    masks: [Vec<f32>; 2],
    bounds: [f32; 2],
}

impl Layout {
    pub fn new(Convolution { width, dilation, bounds }: Convolution, pixels: usize) -> Self {
        let (margin, padded) =
            ((dilation * (width + 1)).next_multiple_of(16), pixels.next_multiple_of(STEP));
        let masks = [dilation..width, 0..width.saturating_sub(dilation)].map(|inside| {
            let bits = (0..width).map(|at| if inside.contains(&at) { u32::MAX } else { 0 });
            bits.map(f32::from_bits).cycle().take(padded).collect()
        });
        let (pitch, across, down) = (margin + padded, dilation, dilation * width);
        Self { pixels, margin, pitch, across, down, masks, bounds }
    }

    /// Zeros for that many planes, in `storage`, starting on a cache line.
    fn buffer<'a>(&self, planes: usize, storage: &'a mut Vec<f32>) -> &'a mut [f32] {
        storage.resize(planes * self.pitch + self.margin + 16, 0.0);
        let start = storage.as_ptr().align_offset(64).min(16);
        &mut storage[start..]
    }

    fn interiors<'a>(&self, buffer: &'a mut [f32]) -> impl Iterator<Item = &'a mut [f32]> {
        buffer.chunks_exact_mut(self.pitch).map(|plane| &mut plane[self.margin..][..self.pixels])
    }

    /// Copies one image's planes from each source, which has that many values for an image.
    fn fill(&self, buffer: &mut [f32], sources: &[(&[f32], usize)], image: usize) {
        let planes = sources
            .iter()
            .flat_map(|(values, size)| values[image * size..][..*size].chunks_exact(self.pixels));
        self.interiors(buffer).zip(planes).for_each(|(to, from)| to.copy_from_slice(from));
    }

    /// `sources` hold planes of the same images, each with that many values for an image.
    pub fn forward(&self, sources: &[(&[f32], usize)], weights: &[f32]) -> Vec<f32> {
        let inputs = sources.iter().map(|(_, size)| size / self.pixels).sum::<usize>();
        let columns = 9 * inputs + 1;
        let filters = Filters {
            bias: weights.chunks(columns).map(|row| row[columns - 1]).collect(),
            bounds: self.bounds,
            ..Filters::new(inputs, weights.len() / columns, |input, output, tap| {
                weights[output * columns + 9 * input + tap]
            })
        };
        let size = filters.bias.len() * self.pixels;
        let mut output = vec![0.0; sources[0].0.len() / sources[0].1 * size];
        let tasks = output.par_chunks_mut(TASK * size).enumerate();
        tasks.for_each_init(Vec::new, |storage, (task, output)| {
            let planes = self.buffer(inputs, storage);
            for (image, output) in output.chunks_exact_mut(size).enumerate() {
                self.fill(planes, sources, task * TASK + image);
                self.apply(&filters, planes, output.chunks_exact_mut(self.pixels).collect());
            }
        });
        output
    }

    /// The gradients of the weights and of each source.
    pub fn backward(
        &self,
        sources: &[(&[f32], usize)],
        weights: &[f32],
        output: &[f32],
        gradient: &[f32],
    ) -> (Vec<f32>, Vec<Vec<f32>>) {
        let inputs = sources.iter().map(|(_, size)| size / self.pixels).sum::<usize>();
        let (columns, images) = (9 * inputs + 1, sources[0].0.len() / sources[0].1);
        let outputs = weights.len() / columns;
        let mirrored = Filters::new(outputs, inputs, |output, input, tap| {
            weights[output * columns + 9 * input + 8 - tap]
        });
        let mut of_sources: Vec<_> = sources.iter().map(|s| vec![0.0; s.0.len()]).collect();
        let mut targets: Vec<Vec<&mut [f32]>> = (0..images).map(|_| Vec::new()).collect();
        for (values, (_, size)) in of_sources.iter_mut().zip(sources) {
            for (planes, image) in targets.iter_mut().zip(values.chunks_exact_mut(*size)) {
                planes.extend(image.chunks_exact_mut(self.pixels));
            }
        }
        let tasks = targets.into_par_iter().enumerate().chunks(TASK);
        let sums: Vec<_> = tasks
            .map_init(<[Vec<f32>; 2]>::default, |[first, second], images| {
                let (planes, slopes) = (self.buffer(inputs, first), self.buffer(outputs, second));
                let mut sum = vec![0.0; weights.len()];
                for (image, targets) in images {
                    self.fill(planes, sources, image);
                    let rows = sum.chunks_exact_mut(columns);
                    for (channel, (slope, row)) in self.interiors(slopes).zip(rows).enumerate() {
                        let at = (image * outputs + channel) * self.pixels;
                        row[columns - 1] += self.unclamp(&output[at..], &gradient[at..], slope);
                    }
                    self.apply(&mirrored, slopes, targets);
                    in_blocks!(outputs, |first| correlate(
                        self,
                        planes,
                        &slopes[first * self.pitch + self.margin..],
                        &mut sum[first * columns..],
                        inputs
                    ));
                }
                sum
            })
            .collect();
        let mut of_weights = vec![0.0; weights.len()];
        sums.iter().for_each(|sum| add(&mut of_weights, sum));
        (of_weights, of_sources)
    }

    /// Writes the gradient before the clamp to `slope`, and returns its sum.
    fn unclamp(&self, output: &[f32], gradient: &[f32], slope: &mut [f32]) -> f32 {
        let [low, high] = self.bounds;
        dispatch!(|simd| {
            let zero = Vector::splat(simd, 0.0);
            let mut sum = zero;
            vector_loop!(simd, self.pixels, |lanes| {
                let value = lanes.load(output);
                let room = (value - low).min(lanes.splat(high) - value);
                let passed = room.if_positive(lanes.load(gradient), zero);
                passed.store_at(lanes, slope);
                sum = sum + passed;
            });
            sum.sum()
        })
    }

    fn apply(&self, filters: &Filters, planes: &[f32], mut targets: Vec<&mut [f32]>) {
        let outputs = targets.len();
        in_blocks!(outputs, |first| convolve(self, filters, planes, first, &mut targets[first..]));
    }
}

/// Weights in the order in which [`convolve`] reads them.
struct Filters {
    /// For each column of taps, each input, each of the column's rows, and each output.
    taps: [Vec<f32>; 3],
    bias: Vec<f32>,
    bounds: [f32; 2],
}

impl Filters {
    /// With no bias or bounds, from `weight(input, output, tap)`.
    fn new(inputs: usize, outputs: usize, weight: impl Fn(usize, usize, usize) -> f32) -> Self {
        let taps = from_fn(|column| {
            let mut taps = Vec::with_capacity(3 * inputs * outputs);
            for (input, row) in (0..3 * inputs).map(|at| (at / 3, at % 3)) {
                taps.extend((0..outputs).map(|output| weight(input, output, 3 * row + column)));
            }
            taps
        });
        Self { taps, bias: vec![0.0; outputs], bounds: [f32::NEG_INFINITY, f32::INFINITY] }
    }
}

/// Adds one tap of `N` outputs to a register tile.
#[inline(always)]
fn add_tap<S: Simd, const N: usize>(
    simd: S,
    sums: &mut [[Vector<S>; RUN]; N],
    values: &[f32],
    weights: &[f32],
) {
    let (values, weights) = (&values[..RUN * S::F32_LANES], &weights[..N]);
    let mut run = [Vector::splat(simd, 0.0); RUN];
    for (at, vector) in run.iter_mut().enumerate() {
        *vector = Vector::load(simd, &values[at * S::F32_LANES..]);
    }
    for (sums, &weight) in sums.iter_mut().zip(weights) {
        for (sum, vector) in sums.iter_mut().zip(run) {
            *sum = vector.mul_add(Vector::splat(simd, weight), *sum);
        }
    }
}

/// Writes `N` output planes, from channel `first` on.
#[inline(always)]
fn convolve<S: Simd, const N: usize>(
    simd: S,
    layout: &Layout,
    filters: &Filters,
    planes: &[f32],
    first: usize,
    targets: &mut [&mut [f32]],
) {
    let (lanes, outputs) = (S::F32_LANES, filters.bias.len());
    let (zero, [low, high]) = (Vector::splat(simd, 0.0), filters.bounds);
    for start in (0..layout.pixels).step_by(RUN * lanes) {
        let mut totals = [[zero; RUN]; N];
        for (column, taps) in filters.taps.iter().enumerate() {
            let mut sums = [[zero; RUN]; N];
            let mut corner =
                layout.margin + start + column * layout.across - layout.across - layout.down;
            for taps in taps.chunks_exact(3 * outputs) {
                for row in 0..3 {
                    let values = &planes[corner + row * layout.down..];
                    add_tap(simd, &mut sums, values, &taps[row * outputs + first..]);
                }
                corner += layout.pitch;
            }
            for at in 0..RUN {
                let mask = match column {
                    1 => Vector::splat(simd, f32::from_bits(u32::MAX)),
                    side => Vector::load(simd, &layout.masks[side / 2][start + at * lanes..]),
                };
                for (totals, sums) in totals.iter_mut().zip(&sums) {
                    totals[at] = totals[at] + sums[at].and(mask);
                }
            }
        }
        for ((totals, target), &bias) in
            totals.iter().zip(&mut *targets).zip(&filters.bias[first..])
        {
            for (total, target) in totals.iter().zip(target[start..].chunks_mut(lanes)) {
                (*total + bias).clamp(low, high).store_up_to(target);
            }
        }
    }
}

/// Adds the gradients of `N` outputs' taps to their rows of `sum`.
#[inline(always)]
fn correlate<S: Simd, const N: usize>(
    simd: S,
    layout: &Layout,
    planes: &[f32],
    slopes: &[f32],
    sum: &mut [f32],
    inputs: usize,
) {
    let (lanes, zero) = (S::F32_LANES, Vector::splat(simd, 0.0));
    let padded = layout.pixels.next_multiple_of(lanes);
    for start in (0..padded).step_by(SPAN) {
        let count = SPAN.min(padded - start) / lanes;
        let slopes: [_; N] = from_fn(|at| vectors::<S>(slopes, at * layout.pitch + start, count));
        let [left, right] = from_fn(|side| vectors::<S>(&layout.masks[side], start, count));
        for (input, row) in (0..3 * inputs).map(|at| (at / 3, at % 3)) {
            let corner = input * layout.pitch + layout.margin + start + row * layout.down
                - layout.down
                - layout.across;
            let taps: [_; 3] =
                from_fn(|at| vectors::<S>(planes, corner + at * layout.across, count));
            let mut sums = [[zero; 3]; N];
            for at in (0..count).map(|at| at * lanes) {
                let values = [
                    Vector::load(simd, &taps[0][at..]).and(Vector::load(simd, &left[at..])),
                    Vector::load(simd, &taps[1][at..]),
                    Vector::load(simd, &taps[2][at..]).and(Vector::load(simd, &right[at..])),
                ];
                for (sums, slope) in sums.iter_mut().zip(slopes) {
                    let slope = Vector::load(simd, &slope[at..]);
                    for (sum, value) in sums.iter_mut().zip(values) {
                        *sum = value.mul_add(slope, *sum);
                    }
                }
            }
            for (output, sums) in sums.iter().enumerate() {
                let taps = &mut sum[output * (9 * inputs + 1) + 9 * input + 3 * row..][..3];
                for (tap, sum) in taps.iter_mut().zip(sums) {
                    *tap += sum.sum();
                }
            }
        }
    }
}

/// Slices of one length share their bounds checks.
#[inline(always)]
fn vectors<S: Simd>(values: &[f32], start: usize, count: usize) -> &[f32] {
    &values[start..][..count * S::F32_LANES]
}
