//! Deciding how each column is used.

use std::cmp::Reverse;

use ncnn_columns::{Column, Format, Header, Kind, Role, Table, fold, setting};
use rayon::prelude::*;

use super::encode::target_means;
use super::input::{Category, Encoding, Input, Number};
use super::schema::Schema;
use crate::Error;

/// The most flags for one column, and the fewest rows that earn a category one.
const FLAGS: usize = 32;
const LEAST_ROWS: usize = 2;

/// The last word in the name of a column that may only count the rows. `#` has none.
const COUNTERS: [&str; 16] = [
    "",
    "case",
    "entry",
    "idx",
    "item",
    "line",
    "num",
    "number",
    "obs",
    "observation",
    "record",
    "rownum",
    "sample",
    "serial",
    "sn",
    "sno",
];

/// Why a column is not used.
const EMPTY: &str = "it is empty";
const CONSTANT: &str = "it is constant";
const ROW_ID: &str = concat!("it looks like a row id (", setting!(const "numeric"), " uses it)");
const FREE_TEXT: &str =
    concat!("it looks like an id or free text (", setting!(const "categorical"), " uses it)");

impl Schema {
    /// Decides from the training `rows` and their `targets`.
    pub(super) fn choose(
        table: &Table,
        target: usize,
        rows: &[usize],
        targets: &[f64],
    ) -> Result<Self, Error> {
        let names = table.header().names();
        let roles = table.typing().roles(table.header())?;
        let read = table.columns().iter().filter(|column| **column != Column::Ignored).count();
        let has_several_inputs = read > 2;
        let encoding_of = |index: usize| match &table.columns()[index] {
            Column::Ignored => Err(table.why_ignored(index)),
            Column::Numbers { format, values }
                if roles[index] != Some(Role::Numeric)
                    && has_several_inputs
                    && is_id(table.header(), index, format, values) =>
            {
                Err(ROW_ID)
            }
            Column::Numbers { format, values } => {
                number(format, rows.iter().map(|&row| values[row]))
            }
            Column::Categories { keys, codes } => {
                category(keys, rows.iter().map(|&row| codes[row]), targets, roles[index].is_some())
            }
        };
        let mut columns: Vec<_> = (0..names.len()).filter(|&index| index != target).collect();
        // The order of a file's columns does not change the model.
        columns.sort_by_cached_key(|&index| fold(&names[index]));
        let encodings: Vec<_> = columns.par_iter().map(|&index| encoding_of(index)).collect();

        let mut schema = Self {
            target: names[target].clone(),
            inputs: Vec::new(),
            unused: Vec::new(),
            missing: table.typing().missing.clone(),
        };
        for (index, encoding) in columns.into_iter().zip(encodings) {
            let name = names[index].clone();
            match encoding {
                Ok(encoding) => schema.inputs.push(Input { name, encoding }),
                Err(why) => schema.unused.push((name, why.to_owned())),
            }
        }
        Ok(schema)
    }
}

/// Whole numbers that all differ under a name such as `id`, or that count the rows under no name or
/// one such as `number`. Under any other name a count is a quantity, as in a sweep of temperatures.
fn is_id(header: &Header, column: usize, format: &Format, values: &[f64]) -> bool {
    let name = &header.names()[column];
    if format.kind != Kind::Number
        || values.len() < 5
        || values.iter().any(|value| value.fract() != 0.0)
    {
        return false;
    }
    let folded = fold(name);
    let word = folded
        .rsplit(|letter: char| !letter.is_alphanumeric())
        .find(|word| !word.is_empty())
        .unwrap_or_default();
    let named = ["id", "index", "row", "no", "nr", "key"].contains(&word)
        || name.ends_with("Id")
        || name.ends_with("ID");
    let may_count = !header.is_named(column) || COUNTERS.contains(&word);
    // Rows with no target have left gaps in the count.
    let counts = values.is_sorted()
        && values[0] <= 2.0
        && values[values.len() - 1] <= 1.1 * values.len() as f64
        && values[0] >= 0.0;
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    (named || counts && may_count) && sorted.windows(2).all(|pair| pair[0] < pair[1])
}

fn number(
    format: &Format,
    values: impl ExactSizeIterator<Item = f64>,
) -> Result<Encoding, &'static str> {
    let rows = values.len();
    let mut present = Vec::from_iter(values.filter(|value| !value.is_nan()));
    if present.is_empty() {
        return Err(EMPTY);
    }
    let gaps = rows - present.len();
    let low = present.iter().copied().fold(f64::MAX, f64::min);
    let high = present.iter().copied().fold(f64::MIN, f64::max);
    if low == high && gaps == 0 {
        return Err(CONSTANT);
    }
    let cycles = match format.kind {
        Kind::Time { .. } if low >= 0.0 && (12.0..24.0).contains(&high) => vec![24.0],
        _ if format.kind.is_date() => calendar_cycles(present.clone()),
        _ => Vec::new(),
    };
    let middle = present.len() / 2;
    let (_, &mut median, _) = present.select_nth_unstable_by(middle, f64::total_cmp);
    Ok(Encoding::Number(Number {
        format: format.clone(),
        range: [low, high],
        median,
        gaps,
        cycles,
    }))
}

/// Of the day, the week and the year, those that the dates go round and fall on different parts of.
fn calendar_cycles(mut dates: Vec<f64>) -> Vec<f64> {
    dates.sort_unstable_by(f64::total_cmp);
    dates.dedup();
    let turns = |&days: &f64| {
        let is_resolved = dates.windows(2).any(|pair| pair[1] - pair[0] < days.min(360.0) - 1e-6);
        is_resolved && dates[dates.len() - 1] - dates[0] >= 1.5 * days
    };
    [1.0, 7.0, 365.2425].into_iter().filter(turns).collect()
}

fn category(
    keys: &[String],
    codes: impl Iterator<Item = u32> + Clone,
    targets: &[f64],
    declared: bool,
) -> Result<Encoding, &'static str> {
    // The gaps are one more category, whose key is empty.
    let gap = keys.len();
    let codes = codes.map(|code| gap.min(code as usize));
    let key = |code: usize| keys.get(code).cloned().unwrap_or_default();
    let mut counts = vec![0; gap + 1];
    codes.clone().for_each(|code| counts[code] += 1);

    let mut seen: Vec<_> = (0..counts.len()).filter(|&code| counts[code] > 0).collect();
    if seen.len() < 2 {
        return Err(CONSTANT);
    }
    let filled_rows = targets.len() - counts[gap];
    let named = seen.iter().filter(|&&code| code != gap).count();
    if !declared && named > 10 && 2 * named > filled_rows {
        return Err(FREE_TEXT);
    }

    // A category's place is its index among the sorted keys.
    seen.sort_by_cached_key(|&code| key(code));
    let rows_in = |place: usize| counts[seen[place]];
    let mut common: Vec<_> =
        (0..seen.len()).filter(|&place| rows_in(place) >= LEAST_ROWS).collect();
    common.sort_by_key(|&place| Reverse(rows_in(place)));
    let with_share = |&place: &usize| (place, rows_in(place) as f64 / targets.len() as f64);
    let flags = common.iter().take(FLAGS).map(with_share).collect();
    let means = if common.len() > FLAGS || common.is_empty() {
        let mut places = vec![0; counts.len()];
        seen.iter().enumerate().for_each(|(place, &code)| places[code] = place);
        target_means(seen.len(), codes.map(|code| places[code]).zip(targets.iter().copied()))
    } else {
        Vec::new()
    };
    Ok(Encoding::Category(Category { flags, means, keys: seen.into_iter().map(key).collect() }))
}
