//! Putting the rows in the order of their folds.

use std::collections::HashMap;
use std::ops::Range;

use rand::Rng;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::scaling::Scaling;
use crate::train::joint::Examples;
use crate::train::transposed;
use crate::{Rows, Value};

/// The most rows that validate one network.
const VALIDATION_ROWS: usize = 10_000;

/// A random order of the rows, and a run of it for each fold. No group is in two folds.
pub(super) fn folds(
    count: usize,
    groups: Option<&[usize]>,
    folds: usize,
    rng: &mut impl Rng,
) -> (Vec<usize>, Vec<Range<usize>>) {
    let mut order = Vec::from_iter(0..count);
    order.shuffle(rng);
    let (mut parts, mut places) = (vec![Vec::new(); folds + 1], HashMap::new());
    for row in order {
        let smallest = (0..folds)
            .min_by_key(|&fold| parts[fold].len())
            .filter(|&fold| parts[fold].len() < VALIDATION_ROWS)
            .unwrap_or(folds);
        parts[groups.map_or(smallest, |groups| *places.entry(groups[row]).or_insert(smallest))]
            .push(row);
    }
    let ranges = parts[..folds]
        .iter()
        .scan(0, |end, part| Some(std::mem::replace(end, *end + part.len())..*end));
    // A fold of every row would leave nothing to train on.
    let ranges = ranges.map(|range| if range.len() == count { 0..0 } else { range }).collect();
    (parts.concat(), ranges)
}

pub(super) fn arrange<T: Value>(
    scaling: &Scaling,
    rows: Rows<T>,
    targets: &[f32],
    order: &[usize],
) -> Examples {
    let (columns, mut features) = (rows.columns(), vec![0.0; order.len() * scaling.width()]);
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
