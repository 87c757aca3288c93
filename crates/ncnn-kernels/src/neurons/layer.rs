//! The fused loops: each makes one pass over the rows.

use std::ops::Range;

use rayon::prelude::*;

use super::tile::{DEPTH, Strip, Tile, accumulate, add_scaled, lane_sums, load, mask, store};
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
                    |neuron, value, _| add_scaled(simd, &mut total, &value, mix[neuron]),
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
                    add_moments(
                        &tile,
                        self.unit,
                        self.weights,
                        [&first, &second],
                        &mask(simd, rows.len()),
                        &mut sums,
                    );
                }
                lane_sums(sums.as_flattened())
            })
        })
    }

    /// Lets the first neuron `g` join a network, `fitted = keep * fitted + weight * g`, and in the same
    /// pass takes the others' [`moments`](Self::moments) with the new residual and the new `fitted`.
    /// In the first neuron's place come the means of `residual²`, `residual * fitted` and `fitted²`.
    pub fn advance(
        &self,
        targets: &[f32],
        fitted: &mut [f32],
        [keep, weight]: [f32; 2],
    ) -> Vec<f32> {
        let (count, (joining, candidates)) = (self.rows(), self.weights.split_at(self.width));
        assert_eq!((targets.len(), fitted.len()), (count, count));
        let pieces = fitted.par_chunks_mut(PIECE).enumerate().map(|(piece, fitted)| {
            dispatch!(|simd| {
                let (start, mut tile) = (piece * PIECE, Tile::new(simd, self.width));
                let mut sums = vec![[Vector::splat(simd, 0.0); 3]; self.neurons()];
                for rows in tile.cover(start..start + fitted.len()) {
                    tile.fill(self.features, count, &rows);
                    let fitted = &mut fitted[rows.start - start..rows.end - start];
                    let (mut new, mut residual) =
                        (load(simd, fitted), load(simd, &targets[rows.clone()]));
                    let present = mask(simd, rows.len());
                    tile.for_each_neuron(
                        self.unit,
                        joining,
                        #[inline(always)]
                        |_, value, _| {
                            for depth in 0..DEPTH {
                                new[depth] =
                                    (new[depth] * keep + value[depth] * weight).and(present[depth]);
                                residual[depth] = residual[depth] - new[depth];
                            }
                        },
                    );
                    store(new, fitted);
                    accumulate(&mut sums[0][0], &residual, &residual);
                    accumulate(&mut sums[0][1], &residual, &new);
                    accumulate(&mut sums[0][2], &new, &new);
                    add_moments(
                        &tile,
                        self.unit,
                        candidates,
                        [&residual, &new],
                        &present,
                        &mut sums[1..],
                    );
                }
                lane_sums(sums.as_flattened())
            })
        });
        self.mean(pieces.collect())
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
                                let of_value =
                                    if loss == Loss::Absolute { error.sign() } else { error };
                                slope[depth] = slope[depth] * of_value * scale;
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
        self.mean((0..count.div_ceil(PIECE).max(1)).into_par_iter().map(piece).collect())
    }

    fn mean(&self, pieces: Vec<Vec<f32>>) -> Vec<f32> {
        let count = self.rows();
        let total = |index: usize| pieces.iter().map(|sums| f64::from(sums[index])).sum::<f64>();
        (0..pieces[0].len()).map(|index| (total(index) / count as f64) as f32).collect()
    }
}

#[inline(always)]
fn add_moments<S: Simd>(
    tile: &Tile<S>,
    unit: Unit,
    weights: &[f32],
    with: [&Strip<S>; 2],
    present: &Strip<S>,
    sums: &mut [[Vector<S>; 3]],
) {
    tile.for_each_neuron(
        unit,
        weights,
        #[inline(always)]
        |neuron, mut value, _| {
            for depth in 0..DEPTH {
                value[depth] = value[depth].and(present[depth]);
            }
            let [with_itself, with_first, with_second] = &mut sums[neuron];
            accumulate(with_itself, &value, &value);
            accumulate(with_first, &value, with[0]);
            accumulate(with_second, &value, with[1]);
        },
    );
}
