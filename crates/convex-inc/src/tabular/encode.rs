//! Turning rows of a typed table into a regressor's inputs.

use ncnn_columns::{Column, Table};
use rayon::prelude::*;

use super::input::Encoding;
use super::schema::Schema;
use crate::Error;

/// A category's mean target counts this many rows at the overall mean.
const PRIOR_ROWS: f64 = 5.0;
/// A training row gets its category's mean from the other folds, or it would see its own target.
const FOLDS: usize = 5;

/// What is known of rows that are encoded for training, in their order.
#[derive(Clone, Copy)]
pub(super) struct Labels<'a> {
    pub(super) targets: &'a [f64],
    pub(super) groups: Option<&'a [usize]>,
}

impl Schema {
    /// `[rows, width]` inputs. Rows to train on come with their `labels`.
    pub(super) fn encode_typed(
        &self,
        table: &Table,
        rows: &[usize],
        labels: Option<Labels>,
    ) -> Result<Vec<f64>, Error> {
        let width = self.width();
        let mut encoded = vec![0.0; rows.len() * width];
        let mut start = 0;
        for (input, column) in self.inputs.iter().zip(self.places(table.header())?) {
            let end = start + input.width();
            let outputs = encoded.par_chunks_mut(width).map(|row| &mut row[start..end]);
            match (&input.encoding, &table.columns()[column]) {
                (Encoding::Number(number), Column::Numbers { values, .. }) => {
                    outputs.zip(rows).for_each(|(out, &row)| {
                        _ = number.write(Some(values[row]).filter(|value| !value.is_nan()), out)
                    });
                }
                (Encoding::Category(category), Column::Categories { keys, codes }) => {
                    // The gaps come last, under the empty key.
                    let all_keys = keys.iter().map(String::as_str).chain([""]);
                    let by_code: Vec<_> = all_keys.map(|key| category.find(key)).collect();
                    let place_of = |&row: &usize| by_code[keys.len().min(codes[row] as usize)];
                    let places: Vec<_> = rows.iter().map(place_of).collect();
                    outputs.zip(&places).for_each(|(out, &place)| category.write(place, out));
                    if let Some(labels) = labels.filter(|_| !category.means.is_empty()) {
                        let means = out_of_fold_means(category.keys.len(), &places, labels);
                        for (row, mean) in encoded.chunks_mut(width).zip(means) {
                            row[end - 1] = mean.into();
                        }
                    }
                }
                _ => {
                    let cause = "has another type than in training";
                    return Err(
                        ncnn_columns::Error::Column { column: input.name.clone(), cause }.into()
                    );
                }
            }
            start = end;
        }
        Ok(encoded)
    }
}

/// For each row, the [target mean](target_means) of its category in the other folds. `places` has
/// each row's category.
fn out_of_fold_means(categories: usize, places: &[Option<usize>], labels: Labels) -> Vec<f32> {
    let fold_of = |row: usize| labels.groups.map_or(row, |groups| groups[row]) % FOLDS;
    let means_without = |fold: usize| {
        let others = (0..places.len()).filter(|&row| fold_of(row) != fold);
        target_means(categories, others.filter_map(|row| Some((places[row]?, labels.targets[row]))))
    };
    let means: Vec<_> = (0..FOLDS).map(means_without).collect();
    let mean_of = |row: usize| places[row].map_or(0.0, |place| means[fold_of(row)][place]);
    (0..places.len()).map(mean_of).collect()
}

/// Each category's mean target less the overall mean, drawn towards zero if it is rare. A row is
/// its category and its target.
pub(super) fn target_means(
    categories: usize,
    rows: impl Iterator<Item = (usize, f64)>,
) -> Vec<f32> {
    let mut counts = vec![0.0; categories];
    let mut sums = vec![0.0; categories];
    for (category, target) in rows {
        counts[category] += 1.0;
        sums[category] += target;
    }
    let overall = sums.iter().sum::<f64>() / counts.iter().sum::<f64>().max(1.0);
    let shrunk = |(count, sum): (f64, f64)| ((sum - count * overall) / (count + PRIOR_ROWS)) as f32;
    counts.into_iter().zip(sums).map(shrunk).collect()
}
