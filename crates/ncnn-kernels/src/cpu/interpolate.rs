//! A block on patches of one or two values, as a Chebyshev interpolant.
//!
//! Such a block is a smooth function of one or two variables, so a few hundred nodes stand in for
//! a hundred thousand patches. The interpolant is linear in the values at the nodes; its transpose
//! carries the output's gradient to the nodes, and the direct backward pass does the rest.

use std::f64::consts::PI;

use faer::Accum;
use rayon::prelude::*;

use super::weights::{Block, Gradients, add};
use crate::linalg::{multiply, product, rows_of, rows_of_mut};
use crate::simd::Vector;
use crate::{dispatch, vector_loop};

/// The size, relative to the first, of the first Chebyshev coefficient that is left out.
const TRUNCATION: f64 = 1e-8;
/// Past this, rounding in the polynomials themselves begins to show.
const MOST_NODES: usize = 96;
/// About how many multiply-adds of a matrix product cost as much as one sigmoid of a direct pass.
const SIGMOID_COST: usize = 24;
/// Patches in a tile.
const TILE: usize = 256;
/// Patches in one parallel task. It is fixed, so that sums do not depend on the number of threads.
const TASK: usize = 16 * TILE;

/// The interval of one variable, and how many nodes it gets.
#[derive(Clone, Copy)]
struct Axis {
    centre: f32,
    radius: f32,
    nodes: usize,
}

impl Axis {
    /// The second variable of a patch that has only one.
    const ABSENT: Self = Self { centre: 0.0, radius: 1.0, nodes: 1 };

    /// Enough nodes for every filter on `low..=high`, and so for the gradients too.
    ///
    /// `sigmoid(a t + b)` has its nearest poles `pi / a` off the real line. Its Chebyshev
    /// coefficients therefore shrink by at least `exp(asinh(pi / a))` a degree.
    fn new(low: f32, high: f32, steepest: f32) -> Option<Self> {
        let radius = (high - low) / 2.0;
        let decay = (PI / f64::from(steepest * radius)).asinh();
        // The filters' gradients carry a further factor of the variable.
        let nodes = (-TRUNCATION.ln() / decay).ceil() + 2.0;
        (radius.is_normal() && nodes <= MOST_NODES as f64).then_some(Self {
            centre: low + radius,
            radius,
            nodes: nodes as usize,
        })
    }

    fn angle(self, node: usize) -> f64 {
        PI * (node as f64 + 0.5) / self.nodes as f64
    }

    fn node(self, node: usize) -> f32 {
        (f64::from(self.centre) + f64::from(self.radius) * self.angle(node).cos()) as f32
    }

    /// The matrix that takes values at the nodes to coefficients.
    fn transform(self) -> Vec<f64> {
        let entry = |degree: usize, node| {
            let weight = if degree == 0 { 1.0 } else { 2.0 };
            weight / self.nodes as f64 * (degree as f64 * self.angle(node)).cos()
        };
        (0..self.nodes.pow(2)).map(|at| entry(at / self.nodes, at % self.nodes)).collect()
    }

    /// Fills `basis`, one row of `count` for each degree, with the polynomials at `values`.
    fn polynomials<'a>(
        self,
        values: impl Iterator<Item = &'a f32>,
        count: usize,
        basis: &mut Vec<f32>,
    ) {
        basis.resize(self.nodes * count, 0.0);
        basis[..count].fill(1.0);
        if self.nodes == 1 {
            return;
        }
        for (scaled, value) in basis[count..2 * count].iter_mut().zip(values) {
            *scaled = (value - self.centre) / self.radius;
        }
        dispatch!(|simd| for degree in 2..self.nodes {
            let (known, next) = basis.split_at_mut(degree * count);
            let [variable, last, before] =
                [1, degree - 1, degree - 2].map(|row| &known[row * count..][..count]);
            vector_loop!(simd, count, |lanes| {
                let twice = lanes.load(variable) * 2.0;
                twice.mul_add(lanes.load(last), -lanes.load(before)).store_at(lanes, next);
            });
        });
    }
}

/// The nodes that reproduce a block to rounding error on one batch of patches.
pub struct Grid {
    inputs: usize,
    axes: [Axis; 2],
}

impl Grid {
    /// `None` where filters are too steep for the patches' range, or direct evaluation is cheaper.
    pub fn fit(block: &Block, patches: &[f32]) -> Option<Self> {
        let inputs = block.inputs();
        if inputs > 2 {
            return None;
        }
        let (low, high) = range(patches);
        let mut axes = [Axis::ABSENT; 2];
        for (axis, filters) in axes.iter_mut().zip(block.filters.row_iter()) {
            *axis = Axis::new(low, high, filters.norm_max())?;
        }
        let (nodes, rows) = (axes[0].nodes * axes[1].nodes, patches.len() / inputs);
        let direct = SIGMOID_COST * block.width();
        (nodes * direct + rows * nodes * block.outputs() < rows * direct)
            .then_some(Self { inputs, axes })
    }

    pub fn forward(&self, block: &Block, patches: &[f32]) -> Vec<f32> {
        let ([across, down], outputs) = (self.axes, block.outputs());
        let at_nodes = block.forward(&self.nodes()).0;
        let coefficients: Vec<_> = (0..outputs)
            .map(|output| self.transform(at_nodes[output..].iter().step_by(outputs), false))
            .collect();
        let mut result = vec![0.0; patches.len() / self.inputs * outputs];
        let tiles =
            patches.par_chunks(TILE * self.inputs).zip(result.par_chunks_mut(TILE * outputs));
        tiles.with_min_len(8).for_each_init(Tile::default, |tile, (patches, result)| {
            let count = tile.fill(self, patches);
            for (output, coefficients) in coefficients.iter().enumerate() {
                let terms = rows_of_mut(&mut tile.terms, count);
                multiply(
                    terms,
                    Accum::Replace,
                    rows_of(coefficients, down.nodes),
                    rows_of(&tile.down, count),
                );
                let mut sums = [0.0; TILE];
                // The smallest terms first, for accuracy.
                dispatch!(|simd| for degree in (0..across.nodes).rev() {
                    let (terms, basis) = (
                        &tile.terms[degree * count..][..count],
                        &tile.across[degree * count..][..count],
                    );
                    vector_loop!(simd, count, |lanes| {
                        lanes
                            .load(terms)
                            .mul_add(lanes.load(basis), lanes.load(&sums))
                            .store_at(lanes, &mut sums);
                    });
                });
                result[output..]
                    .iter_mut()
                    .step_by(outputs)
                    .zip(sums)
                    .for_each(|(slot, sum)| *slot = sum);
            }
        });
        result
    }

    pub fn backward(&self, block: &Block, patches: &[f32], gradient: &[f32]) -> Gradients {
        let (nodes, outputs) = (self.axes[0].nodes * self.axes[1].nodes, block.outputs());
        let tasks = patches.par_chunks(TASK * self.inputs).zip(gradient.par_chunks(TASK * outputs));
        let parts: Vec<_> =
            tasks.map(|(patches, gradient)| self.moments(patches, gradient, outputs)).collect();
        let mut moments = vec![0.0; outputs * nodes];
        parts.iter().for_each(|part| add(&mut moments, part));
        let mut at_nodes = vec![0.0; nodes * outputs];
        for (output, moments) in moments.chunks(nodes).enumerate() {
            let slots = at_nodes[output..].iter_mut().step_by(outputs);
            slots.zip(self.transform(moments.iter(), true)).for_each(|(slot, value)| *slot = value);
        }
        block.backward(&self.nodes(), None, &at_nodes, None)
    }

    /// For each output, the sums over patches of its gradient times each product of polynomials.
    fn moments(&self, patches: &[f32], gradient: &[f32], outputs: usize) -> Vec<f32> {
        let [across, down] = self.axes;
        let mut moments = vec![0.0; outputs * across.nodes * down.nodes];
        let mut tile = Tile::default();
        for (patches, gradient) in
            patches.chunks(TILE * self.inputs).zip(gradient.chunks(TILE * outputs))
        {
            let count = tile.fill(self, patches);
            for (output, moments) in moments.chunks_mut(across.nodes * down.nodes).enumerate() {
                let mut weights = [0.0; TILE];
                weights
                    .iter_mut()
                    .zip(gradient[output..].iter().step_by(outputs))
                    .for_each(|(slot, &weight)| *slot = weight);
                dispatch!(|simd| for (terms, basis) in
                    tile.terms.chunks_exact_mut(count).zip(tile.across.chunks_exact(count))
                {
                    vector_loop!(simd, count, |lanes| (lanes.load(basis) * lanes.load(&weights))
                        .store_at(lanes, terms));
                });
                let (terms, basis) = (rows_of(&tile.terms, count), rows_of(&tile.down, count));
                multiply(rows_of_mut(moments, down.nodes), Accum::Add, terms, basis.transpose());
            }
        }
        moments
    }

    /// The nodes as patches, the second variable changing fastest.
    fn nodes(&self) -> Vec<f32> {
        let [across, down] =
            self.axes.map(|axis| (0..axis.nodes).map(|node| axis.node(node)).collect::<Vec<_>>());
        let pairs =
            across.iter().flat_map(|&first| down.iter().map(move |&second| [first, second]));
        pairs.flat_map(|pair| pair.into_iter().take(self.inputs)).collect()
    }

    /// Coefficients from values at the nodes, or the `transposed` map.
    fn transform<'a>(&self, values: impl Iterator<Item = &'a f32>, transposed: bool) -> Vec<f32> {
        let values: Vec<f64> = values.map(|&value| value.into()).collect();
        let [across, down] = self.axes;
        let matrices = (across.transform(), down.transform());
        let (mut left, mut right) =
            (rows_of(&matrices.0, across.nodes), rows_of(&matrices.1, down.nodes).transpose());
        if transposed {
            (left, right) = (left.transpose(), right.transpose());
        }
        let half = product(left, rows_of(&values, down.nodes));
        product(rows_of(&half, down.nodes), right).iter().map(|&value| value as f32).collect()
    }
}

/// Both variables' polynomials at a tile's patches, and room for as many terms as the first has.
#[derive(Default)]
struct Tile {
    across: Vec<f32>,
    down: Vec<f32>,
    terms: Vec<f32>,
}

impl Tile {
    /// Returns the number of patches.
    fn fill(&mut self, grid: &Grid, patches: &[f32]) -> usize {
        let count = patches.len() / grid.inputs;
        grid.axes[0].polynomials(patches.iter().step_by(grid.inputs), count, &mut self.across);
        grid.axes[1].polynomials(patches[1..].iter().step_by(grid.inputs), count, &mut self.down);
        self.terms.resize(self.across.len(), 0.0);
        count
    }
}

/// An interval that holds zero and all `values`.
fn range(values: &[f32]) -> (f32, f32) {
    dispatch!(|simd| {
        let [mut low, mut high] = [Vector::splat(simd, 0.0); 2];
        vector_loop!(simd, values.len(), |lanes| {
            let values = lanes.load(values);
            (low, high) = (low.min(values), high.max(values));
        });
        (-(-low).largest(), high.largest())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_interpolated(filter: f32, outlier: f32) -> bool {
        let (filters, rest) = ([filter; 512], [0.1; 256]);
        let block = Block { filters: rows_of(&filters, 256), bias: &rest, mix: rows_of(&rest, 1) };
        let mut patches: Vec<f32> = (0..20_000).map(|at| (at as f32).sin()).collect();
        patches[7] = outlier;
        Grid::fit(&block, &patches).is_some()
    }

    #[test]
    fn steep_filters_and_outlying_patches_are_evaluated_directly() {
        assert!(is_interpolated(2.0, 1.0));
        assert!(!is_interpolated(50.0, 1.0));
        assert!(!is_interpolated(2.0, 100.0));
        assert!(!is_interpolated(2.0, f32::INFINITY));
    }
}
