//! Which rows score a model.

use std::collections::HashMap;

use ncnn_columns::setting;
use rand::Rng;
use rand::seq::SliceRandom;

use crate::Error;
use crate::error::require;

/// The rows that are held out for a score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Split {
    /// A fifth of the rows, at random.
    #[default]
    Random,
    /// The last fifth, as for a time series.
    Last,
    /// No rows, and no score.
    None,
}

/// The training rows and the held-out ones, each in the table's order.
pub(super) fn divide(
    split: Split,
    rows: usize,
    groups: Option<&[usize]>,
    rng: &mut impl Rng,
) -> Result<(Vec<usize>, Vec<usize>), Error> {
    let group = |row: usize| groups.map_or(row, |groups| groups[row]);
    let mut sizes = HashMap::<usize, usize>::new();
    // The groups, by their last rows, from the end of the table.
    let mut order = Vec::new();
    for row in (0..rows).rev() {
        let size = sizes.entry(group(row)).or_default();
        order.extend((*size == 0).then_some(group(row)));
        *size += 1;
    }
    require!(
        order.len() > 1,
        "a score needs at least two rows or groups\n  help: give {} or {}",
        setting!("test"),
        setting!("split = \"none\"")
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

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    fn held(split: Split, rows: usize, groups: Option<&[usize]>) -> Vec<usize> {
        let (train, held) =
            divide(split, rows, groups, &mut rand_pcg::Pcg64::seed_from_u64(0)).unwrap();
        assert_eq!(train, Vec::from_iter((0..rows).filter(|row| !held.contains(row))));
        held
    }

    #[test]
    fn the_last_split_holds_out_the_last_fifth() {
        assert_eq!(held(Split::Last, 20, None), [16, 17, 18, 19]);
        assert_eq!(held(Split::Last, 11, None), [8, 9, 10]);
        assert_eq!(held(Split::Last, 2, None), [1]);
        assert_ne!(held(Split::Random, 20, None), [16, 17, 18, 19]);
    }

    #[test]
    fn the_last_split_takes_whole_groups_by_their_last_rows() {
        assert_eq!(held(Split::Last, 10, Some(&[0, 0, 1, 2, 1, 1, 0, 3, 3, 2])), [3, 9]);
        assert_eq!(held(Split::Last, 10, Some(&[0, 0, 1, 1, 1, 1, 0, 3, 3, 2])), [7, 8, 9]);
    }
}
