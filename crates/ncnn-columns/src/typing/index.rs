//! The row numbers that pandas and R save beside a frame. After sorting or sampling they tell
//! where a row once stood, which can give the target away and says nothing of a new row.

use super::draft::Draft;
use crate::{Column, Declared, Header, Kind, fold, quoted, setting};

/// What pandas, R and Polars call an index that had no name, once it is read or reset.
const STAND_INS: [&str; 7] =
    ["index", "level_0", "...1", "row.names", "rowname", "rownames", "row_nr"];

impl Draft<'_> {
    /// A note on a column that has each row's number once, out of order. Under a name of its own
    /// it may still be a quantity.
    pub(super) fn doubt(&self, column: &Column) -> Option<String> {
        let Column::Numbers { values, .. } = column else { return None };
        let rows = values.len() as f64;
        if self.role.is_some()
            || rows < 20.0
            || values.is_sorted()
            || !values.iter().all(|it| (0.0..=rows).contains(it) && it.fract() == 0.0)
        {
            return None;
        }
        let mut sorted = values.clone();
        sorted.sort_unstable_by(f64::total_cmp);
        sorted.windows(2).all(|pair| pair[0] < pair[1]).then(|| {
            format!(
                "column {} has a different small whole number in each row; if it only counts the rows, give {}",
                quoted(self.name),
                setting!("ignore")
            )
        })
    }

    pub(super) fn is_row_number(&self, header: &Header, index: usize, column: &Column) -> bool {
        let Column::Numbers { format, values } = column else { return false };
        let name = fold(self.name);
        let has_no_name = name.starts_with("unnamed: 0")
            || name.starts_with("__index_level_")
            || !header.is_unnamed() && !(0..=index).any(|column| header.is_named(column));
        let is_index = has_no_name
            || !header.is_unnamed() && !header.is_named(index)
            || self.declared == Some(Declared::Index)
            || index < 2 && STAND_INS.contains(&&*name)
            // R's `read.csv` calls it `X`, and its `write.csv` puts another before it.
            || self.name == "X" && index == 1 && !header.is_named(0);
        if !is_index || self.role.is_some() || format.kind != Kind::Number {
            return false;
        }
        let mut numbers = Vec::from_iter(values.iter().copied().filter(|value| !value.is_nan()));
        numbers.sort_unstable_by(f64::total_cmp);
        let are_whole = numbers.iter().all(|number| *number >= 0.0 && number.fract() == 0.0);
        let are_years = numbers.iter().all(|number| (1800.0..2200.0).contains(number));
        // Frames that were joined repeat their row numbers, but a name may be that of a real column.
        are_whole && !are_years && (has_no_name || numbers.windows(2).all(|pair| pair[0] < pair[1]))
    }
}
