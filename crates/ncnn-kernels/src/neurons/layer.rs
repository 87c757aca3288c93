//! The fused loops: each makes one pass over the rows.

use std::ops::Range;

use rayon::prelude::*;

use super::tile::{DEPTH, Tile, accumulate, load, mask, store};
use super::{Loss, Unit};
use crate::dispatch;
use crate::simd::{Simd, Vector};

/// Rows in one thread's piece of work. It is fixed, so sums do not depend on the thread count.
const PIECE: usize = 16_384;

/// Neurons, and the rows that they are evaluated on.
///
/// A row's result does not depend on the other rows, or on its place among them.
#[derive(Clone, Copy, Debug)]
pub struct Layer<'a> {
    unit: Unit,
    weights: &'a [f32],
    features: &'a [f32],
    width: usize,
}

impl<'a> Layer<'a> {
    /// `weights` is `[neurons, width]` and `features` is `[width, rows]`, both row-major. A bias
    /// is the weight of a feature that is always 1.
    ///
    /// # Panics
    ///
    /// If `width` does not divide both lengths. The methods panic on slices of other shapes than
    /// they state.
    pub fn new(unit: Unit, weights: &'a [f32], features: &'a [f32], width: usize) -> Self {
        assert!(weights.len().is_multiple_of(width) && features.len().is_multiple_of(width));
        Self { unit, weights, features, width }
    }

    fn rows(&self) -> usize {
        self.features.len() / self.width
    }

    fn neurons(&self) -> usize {
        self.weights.len() / self.width
    }

    /// Writes every neuron's values and derivatives, as `[neurons, rows]`. It uses one thread.
    pub fn evaluate(&self, values: &mut [f32], slopes: &mut [f32]) {
        let count = self.rows();
        dispatch!(|simd| {
            let mut tile = Tile::new(simd, self.width);
            for rows in tile.cover(0..count) {
                tile.fill(self.features, count, &rows);
                tile.for_each_neuron(
                    self.unit,
                    self.weights,
                    #[inline(always)]
                    |neuron, value, slope| {
                        store(value, &mut values[neuron * count..][rows.clone()]);
                        store(slope, &mut slopes[neuron * count..][rows.clone()]);
                    },
                );
            }
        });
    }

    /// Adds the neurons, each times its weight in `mix`, to each row's entry of `sums`.
    pub fn add_mix(&self, mix: &[f32], sums: &mut [f32]) {
        assert_eq!((mix.len(), sums.len()), (self.neurons(), self.rows()));
        if sums.len() <= PIECE {
            return self.add_mix_from(0, mix, sums);
        }
        let pieces = sums.par_chunks_mut(PIECE).enumerate();
        pieces.for_each(|(piece, sums)| self.add_mix_from(piece * PIECE, mix, sums));
    }

    fn add_mix_from(&self, start: usize, mix: &[f32], sums: &mut [f32]) {
        let count = self.rows();
        dispatch!(|simd| {
            let mut tile = Tile::new(simd, self.width);
            for rows in tile.cover(start..start + sums.len()) {
                tile.fill(self.features, count, &rows);
                let sums = &mut sums[rows.start - start..rows.end - start];
                let mut total = load(simd, sums);
                tile.for_each_neuron(
                    self.unit,
                    self.weights,
                    #[inline(always)]
                    |neuron, value, _| {
                        let weight = Vector::splat(simd, mix[neuron]);
                        for depth in 0..DEPTH {
                            total[depth] = value[depth].mul_add(weight, total[depth]);
                        }
                    },
                );
                store(total, sums);
            }
        });
    }

    /// For each neuron `g`, the means over the rows of `g g`, `g first` and `g second`.
    pub fn moments(&self, first: &[f32], second: &[f32]) -> Vec<f32> {
        let count = self.rows();
        assert_eq!((first.len(), second.len()), (count, count));
        self.mean_of_pieces(|piece| {
            dispatch!(|simd| {
                let mut tile = Tile::new(simd, self.width);
                let mut sums = vec![[Vector::splat(simd, 0.0); 3]; self.neurons()];
                for rows in tile.cover(piece) {
                    tile.fill(self.features, count, &rows);
                    let first = load(simd, &first[rows.clone()]);
                    let second = load(simd, &second[rows.clone()]);
                    let present = mask(simd, rows.len());
                    tile.for_each_neuron(
                        self.unit,
                        self.weights,
                        #[inline(always)]
                        |neuron, mut value, _| {
                            for depth in 0..DEPTH {
                                value[depth] = value[depth] * present[depth];
                            }
                            let [with_itself, with_first, with_second] = &mut sums[neuron];
                            accumulate(with_itself, &value, &value);
                            accumulate(with_first, &value, &first);
                            accumulate(with_second, &value, &second);
                        },
                    );
                }
                lane_sums(sums.as_flattened())
            })
        })
    }

    /// The gradient, in the weights of the layer's only neuron `g`, of the mean `loss` of
    /// `scale g - target`.
    pub fn gradient(&self, target: &[f32], scale: f32, loss: Loss) -> Vec<f32> {
        let count = self.rows();
        assert_eq!((self.neurons(), target.len()), (1, count));
        self.mean_of_pieces(|piece| {
            dispatch!(|simd| {
                let mut tile = Tile::new(simd, self.width);
                let mut sums = vec![Vector::splat(simd, 0.0); self.width];
                for rows in tile.cover(piece) {
                    tile.fill(self.features, count, &rows);
                    let target = load(simd, &target[rows]);
                    tile.for_each_neuron(
                        self.unit,
                        self.weights,
                        #[inline(always)]
                        |_, value, mut slope| {
                            for depth in 0..DEPTH {
                                let error = value[depth] * scale - target[depth];
                                let pull =
                                    if loss == Loss::Absolute { error.sign() } else { error };
                                slope[depth] = slope[depth] * pull * scale;
                            }
                            // The padding's features are zero, so it adds nothing.
                            for (sum, feature) in sums.iter_mut().zip(&tile.features) {
                                accumulate(sum, &slope, feature);
                            }
                        },
                    );
                }
                lane_sums(&sums)
            })
        })
    }

    /// Adds up what `sums` gives for each piece of the rows, in order, and divides by the rows.
    fn mean_of_pieces(&self, sums: impl Fn(Range<usize>) -> Vec<f32> + Sync) -> Vec<f32> {
        let count = self.rows();
        let piece = |index: usize| sums(index * PIECE..count.min((index + 1) * PIECE));
        let pieces: Vec<_> = match count.div_ceil(PIECE) {
            0 | 1 => vec![piece(0)],
            many => (0..many).into_par_iter().map(piece).collect(),
        };
        let total = |index: usize| pieces.iter().map(|sums| f64::from(sums[index])).sum::<f64>();
        (0..pieces[0].len()).map(|index| (total(index) / count as f64) as f32).collect()
    }
}

#[inline(always)]
fn lane_sums<S: Simd>(vectors: &[Vector<S>]) -> Vec<f32> {
    let mut sums = Vec::with_capacity(vectors.len());
    for vector in vectors {
        sums.push(vector.sum());
    }
    sums
}
