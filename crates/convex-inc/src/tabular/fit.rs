//! Deciding how each column is used, and fitting.

use ncnn_columns::{Column, Format, Header, Kind, Role, Table, fold, setting};
use ncnn_kernels::neurons::NeuronKernels;
use rand::Rng;
use rayon::prelude::*;

use super::input::{Category, Encoding, Input, Number};
use super::{Model, Schema, file};
use crate::error::require_some;
use crate::{Error, Extras, Method, Point, Rows};

/// The most flags for one column, and the fewest rows that earn a category one.
const FLAGS: usize = 32;
const LEAST_ROWS: usize = 2;
/// A category's mean target counts this many rows at the overall mean.
const PRIOR_ROWS: f64 = 5.0;
/// A training row gets its category's mean from the other folds, or it would see its own target.
const FOLDS: usize = 5;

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

/// What to learn from a table.
#[derive(Clone, Copy, Debug)]
pub struct Lesson<'a> {
    /// The table.
    pub table: &'a Table,
    /// The column to predict.
    pub target: usize,
    /// The rows to train on, which must each have a target.
    pub rows: &'a [usize],
    /// As in [`Extras`], with a number for each of the table's rows.
    pub groups: Option<&'a [usize]>,
    /// As in [`Extras`]. It may be empty.
    pub watched: &'a [usize],
}

impl Model {
    /// Decides how each column is used, from the training rows, and fits. The learning curve comes back too.
    pub fn fit<B: NeuronKernels>(
        Lesson { table, target, rows, groups, watched }: Lesson,
        method: &Method,
        rng: &mut impl Rng,
        device: &B::Device,
    ) -> Result<(Self, Vec<Point>), Error> {
        require_some("rows", rows.len())?;
        // The copies of a weighted row are one group, or validation would see its own rows.
        let each_alone = Vec::from_iter((0..table.rows()).filter(|_| table.is_weighted()));
        let groups = groups.or(table.is_weighted().then_some(&each_alone[..]));
        let rows = &table.repeated_by_weight(rows)[..];
        let all = table.numbers(target)?;
        let [targets, watched_targets] =
            [rows, watched].map(|rows| Vec::from_iter(rows.iter().map(|&row| all[row])));
        crate::rows::require_finite_targets(&targets)?;
        let (names, roles) = (table.header().names(), table.typing().roles(table.header())?);
        let others =
            table.columns().iter().filter(|column| **column != Column::Ignored).count() > 2;
        let judge = |index: usize| match &table.columns()[index] {
            Column::Ignored => Err(table.why_ignored(index)),
            Column::Numbers { format, values }
                if roles[index] != Some(Role::Numeric)
                    && others
                    && is_id(table.header(), index, format, values) =>
            {
                Err(concat!("it looks like a row id (", setting!(const "numeric"), " uses it)"))
            }
            Column::Numbers { format, values } => {
                number(format, rows.iter().map(|&row| values[row]))
            }
            Column::Categories { keys, codes } => {
                category(keys, rows.iter().map(|&row| codes[row]), &targets, roles[index].is_some())
            }
        };
        let mut schema = Schema {
            target: names[target].clone(),
            inputs: Vec::new(),
            unused: Vec::new(),
            missing: table.typing().missing.clone(),
        };
        let mut columns: Vec<_> = (0..names.len()).filter(|&index| index != target).collect();
        // The order of a file's columns does not change the model.
        columns.sort_by_cached_key(|&index| fold(&names[index]));
        for (judged, index) in columns
            .par_iter()
            .map(|&index| judge(index))
            .collect::<Vec<_>>()
            .into_iter()
            .zip(columns)
        {
            match judged {
                Ok(encoding) => schema.inputs.push(Input { name: names[index].clone(), encoding }),
                Err(why) => schema.unused.push((names[index].clone(), why.to_owned())),
            }
        }
        Rows::<f64>::new(&[], schema.width())?;
        let groups = groups.map(|all| Vec::from_iter(rows.iter().map(|&row| all[row])));
        let values = schema.encode_typed(table, rows, Some((&targets, groups.as_deref())))?;
        let seen = schema.encode_typed(table, watched, None)?;
        let watched = (!watched.is_empty())
            .then_some((Rows::new(&seen, schema.width())?, &watched_targets[..]));
        let extras = Extras { groups: groups.as_deref(), watched, scaled: false };
        let fit = method.fit::<B, f64>(
            Rows::new(&values, schema.width())?,
            &targets,
            extras,
            rng,
            device,
        )?;
        Ok((Self { version: file::VERSION, schema, regressor: fit.regressor }, fit.curve))
    }

    /// Predicts these `rows` of the table that it was fitted on.
    pub fn predict_rows(&self, table: &Table, rows: &[usize]) -> Result<Vec<f64>, Error> {
        self.regressor
            .predict(Rows::new(&self.schema.encode_typed(table, rows, None)?, self.schema.width())?)
    }
}

impl Schema {
    /// In `training`, it is given the rows' targets and groups.
    fn encode_typed(
        &self,
        table: &Table,
        rows: &[usize],
        training: Option<(&[f64], Option<&[usize]>)>,
    ) -> Result<Vec<f64>, Error> {
        let (width, mut start) = (self.width(), 0);
        let mut values = vec![0.0; rows.len() * width];
        for (input, place) in self.inputs.iter().zip(self.places(table.header())?) {
            let own = start..start + input.width();
            let outs = values.par_chunks_mut(width).map(|row| &mut row[own.clone()]).zip(rows);
            match (&input.encoding, &table.columns()[place]) {
                (Encoding::Number(number), Column::Numbers { values, .. }) => {
                    outs.for_each(|(out, &row)| {
                        _ = number.write(Some(values[row]).filter(|value| !value.is_nan()), out)
                    });
                }
                (Encoding::Category(category), Column::Categories { keys, codes }) => {
                    let places: Vec<_> = keys
                        .iter()
                        .map(String::as_str)
                        .chain([""])
                        .map(|key| category.find(key))
                        .collect();
                    let place = |row: usize| places[keys.len().min(codes[row] as usize)];
                    outs.for_each(|(out, &row)| category.write(place(row), out));
                    if let Some((targets, groups)) = training.filter(|_| !category.means.is_empty())
                    {
                        let fold_of = |at: usize| groups.map_or(at, |groups| groups[at]) % FOLDS;
                        for fold in 0..FOLDS {
                            let others = (0..rows.len())
                                .filter(|&at| fold_of(at) != fold)
                                .filter_map(|at| Some((place(rows[at])?, targets[at])));
                            let means = means(category.keys.len(), others);
                            for at in (0..rows.len()).filter(|&at| fold_of(at) == fold) {
                                values[at * width + own.end - 1] =
                                    place(rows[at]).map_or(0.0, |place| means[place].into());
                            }
                        }
                    }
                }
                _ => {
                    return Err(ncnn_columns::Error::Column {
                        column: input.name.clone(),
                        cause: "has another type than in training",
                    }
                    .into());
                }
            }
            start = own.end;
        }
        Ok(values)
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
    let (folded, mut sorted) = (fold(name), values.to_vec());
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
    sorted.sort_unstable_by(f64::total_cmp);
    (named || counts && may_count) && sorted.windows(2).all(|pair| pair[0] < pair[1])
}

fn number(
    format: &Format,
    values: impl ExactSizeIterator<Item = f64>,
) -> Result<Encoding, &'static str> {
    let (count, mut present) =
        (values.len(), Vec::from_iter(values.filter(|value| !value.is_nan())));
    let range = present
        .iter()
        .fold([f64::MAX, f64::MIN], |[low, high], &value| [low.min(value), high.max(value)]);
    match (present.len(), range[0] == range[1]) {
        (0, _) => return Err("it is empty"),
        (all, true) if all == count => return Err("it is constant"),
        _ => {}
    }
    let cycles = match format.kind {
        Kind::Time { .. } if range[0] >= 0.0 && (12.0..24.0).contains(&range[1]) => vec![24.0],
        _ if format.kind.is_date() => calendar_cycles(present.clone()),
        _ => Vec::new(),
    };
    let middle = present.len() / 2;
    let median = *present.select_nth_unstable_by(middle, f64::total_cmp).1;
    Ok(Encoding::Number(Number {
        format: format.clone(),
        range,
        median,
        gaps: count - present.len(),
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
    let codes = codes.map(|code| keys.len().min(code as usize));
    let mut counts = vec![0; keys.len() + 1];
    codes.clone().for_each(|code| counts[code] += 1);
    let key = |code: usize| keys.get(code).cloned().unwrap_or_default();
    let mut seen: Vec<_> = (0..counts.len()).filter(|&code| counts[code] > 0).collect();
    let (filled, named) = (
        targets.len() - counts[keys.len()],
        seen.iter().filter(|&&code| code < keys.len()).count(),
    );
    if seen.len() < 2 {
        return Err("it is constant");
    }
    if !declared && named > 10 && 2 * named > filled {
        return Err(concat!("it looks like an id or free text (", setting!(const "categorical"), " uses it)"));
    }
    seen.sort_by_cached_key(|&code| key(code));
    let mut flags: Vec<_> =
        (0..seen.len()).filter(|&place| counts[seen[place]] >= LEAST_ROWS).collect();
    flags.sort_by_key(|&place| std::cmp::Reverse(counts[seen[place]]));
    let needs_means = flags.len() > FLAGS || flags.is_empty();
    let mut places = vec![0; counts.len()];
    seen.iter().enumerate().for_each(|(place, &code)| places[code] = place);
    Ok(Encoding::Category(Category {
        flags: flags
            .iter()
            .take(FLAGS)
            .map(|&place| (place, counts[seen[place]] as f64 / targets.len() as f64))
            .collect(),
        means: if needs_means {
            means(seen.len(), codes.map(|code| places[code]).zip(targets.iter().copied()))
        } else {
            Vec::new()
        },
        keys: seen.into_iter().map(key).collect(),
    }))
}

/// Each category's mean target less the overall mean, drawn towards zero if it is rare.
fn means(count: usize, rows: impl Iterator<Item = (usize, f64)>) -> Vec<f32> {
    let mut sums = vec![(0.0, 0.0); count];
    rows.for_each(|(place, target)| sums[place] = (sums[place].0 + 1.0, sums[place].1 + target));
    let overall = sums.iter().map(|sum| sum.1).sum::<f64>()
        / sums.iter().map(|sum| sum.0).sum::<f64>().max(1.0);
    sums.iter().map(|(rows, sum)| ((sum - rows * overall) / (rows + PRIOR_ROWS)) as f32).collect()
}
