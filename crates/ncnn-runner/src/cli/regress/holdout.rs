//! Which rows score a model.

use std::collections::HashMap;

use anyhow::ensure;
use rand::Rng;
use rand::seq::SliceRandom;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Split {
    /// A fifth of the rows, at random
    Random,
    /// The last fifth, as for a time series
    Last,
    /// No rows, and no score
    None,
}

/// The training rows and the held-out ones, each in the table's order.
pub(super) fn divide(
    split: Split,
    rows: usize,
    groups: Option<&[usize]>,
    rng: &mut impl Rng,
) -> anyhow::Result<(Vec<usize>, Vec<usize>)> {
    let group = |row: usize| groups.map_or(row, |groups| groups[row]);
    let (mut sizes, mut order) = (HashMap::<usize, usize>::new(), Vec::new());
    for row in (0..rows).rev() {
        let size = sizes.entry(group(row)).or_default();
        order.extend((*size == 0).then_some(group(row)));
        *size += 1;
    }
    ensure!(
        order.len() > 1,
        "a score needs at least two rows or groups\n  help: give `--test FILE` or `--split none`"
    );
    if split == Split::Random {
        order.shuffle(rng);
    }
    let mut held = 0;
    for group in &order[..order.len() - 1] {
        if 5 * held < rows {
            held += sizes.remove(group).unwrap_or_default();
        }
    }
    Ok((0..rows).partition(|&row| sizes.contains_key(&group(row))))
}
