//! Putting the rows in the order of their folds.

use std::collections::HashMap;
use std::ops::Range;

use rand::Rng;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::scaling::Scaling;
use crate::train::examples::{Examples, transposed};
use crate::{Rows, Value};

/// The most rows that validate one network.
const VALIDATION_ROWS: usize = 10_000;

/// A random order of the rows, in which each fold is one run.
pub(super) struct Folds {
    pub(super) order: Vec<usize>,
    /// Each fold's run of `order`.
    pub(super) ranges: Vec<Range<usize>>,
}

impl Folds {
    /// Deals `count` rows into `folds`. No group is in two of them.
    pub(super) fn draw(
        count: usize,
        groups: Option<&[usize]>,
        folds: usize,
        rng: &mut impl Rng,
    ) -> Self {
        let mut shuffled = Vec::from_iter(0..count);
        shuffled.shuffle(rng);
        // The last part takes the rows that come when every fold is full.
        let mut parts = vec![Vec::new(); folds + 1];
        let mut part_of_group = HashMap::new();
        for row in shuffled {
            let smallest = (0..folds)
                .min_by_key(|&fold| parts[fold].len())
                .filter(|&fold| parts[fold].len() < VALIDATION_ROWS)
                .unwrap_or(folds);
            let part = match groups {
                Some(groups) => *part_of_group.entry(groups[row]).or_insert(smallest),
                None => smallest,
            };
            parts[part].push(row);
        }
        let mut ranges = Vec::new();
        let mut start = 0;
        for part in &parts[..folds] {
            // A fold of every row would leave nothing to train on.
            ranges.push(if part.len() == count { 0..0 } else { start..start + part.len() });
            start += part.len();
        }
        Self { order: parts.concat(), ranges }
    }
}

/// The scaled rows, in this `order`.
pub(super) fn arrange<T: Value>(
    scaling: &Scaling,
    rows: Rows<T>,
    targets: &[f32],
    order: &[usize],
) -> Examples {
    let columns = rows.columns();
    let mut features = vec![0.0; order.len() * scaling.width()];
    features.par_chunks_mut(256 * scaling.width()).zip(order.par_chunks(256)).for_each(
        |(out, order)| {
            let chosen: Vec<_> = order
                .iter()
                .flat_map(|row| &rows.values()[row * columns..][..columns])
                .copied()
                .collect();
            out.copy_from_slice(&transposed(&scaling.features(&chosen), order.len()));
        },
    );
    let limits = scaling.output.scaled(&scaling.output.limits);
    Examples {
        features,
        targets: order.iter().map(|&row| targets[row]).collect(),
        offsets: vec![0.0; order.len()],
        limits: [limits[0], limits[1]],
    }
}
