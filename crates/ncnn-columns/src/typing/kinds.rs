//! Whether a column measures something, and what.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::draft::Draft;
use crate::{Cell, Kind, Zone, date, fold, number};

/// How many cells, spread over a column, decide its type. All are then read as that type.
const SAMPLE: usize = 1000;
/// More different numbers than this are measurements, and not names of categories.
const FEW: usize = 12;
/// Under these names, a leading zero pads a number.
const CALENDAR: [&str; 6] = ["year", "month", "week", "day", "hour", "minute"];

fn distinct(cells: &[Cell]) -> usize {
    cells.iter().map(|cell| cell.text()).collect::<HashSet<_>>().len()
}

fn value(cell: Cell) -> Option<f64> {
    Kind::Number.read(cell).map(|reading| reading.first())
}

/// The kind of a column whose numbers have several magnitudes, or a currency and a magnitude.
/// One suffix throughout is a unit, as in `300K` or `12m`.
fn amount(sample: &[Cell]) -> Option<Kind> {
    let (mut currency, mut magnitudes, mut words) = (String::new(), Vec::new(), 0);
    for cell in sample {
        let text = cell.text();
        let Some(amount) = number::read_amount(&text) else {
            words += 1;
            continue;
        };
        if !amount.currency.is_empty() {
            amount.currency.clone_into(&mut currency);
        }
        magnitudes.extend((amount.reading.first() != 0.0).then_some(amount.magnitude));
    }
    let scaled = Vec::from_iter(magnitudes.iter().filter(|&&magnitude| magnitude > 1.0));
    let first = *scaled.first()?;
    let many_bare = 10 * (magnitudes.len() - scaled.len()) > magnitudes.len();
    let is_amount = !currency.is_empty()
        || scaled.iter().any(|&other| other != first)
        || *first == 1e3 && many_bare && scaled.len() > 1;
    // `1B`, `2B` and `1K` are more likely names.
    let is_varied = !currency.is_empty() || distinct(sample) > FEW.min(sample.len() / 2);
    (is_amount && is_varied && 20 * words <= sample.len()).then_some(Kind::Amount(currency))
}

/// Whether a few numbers and a few other texts are the steps of one scale, as 1, 2, `3+` or
/// `Studio` are. A word that comes once may be a slip.
fn is_scale(numbers: &[Cell], others: &[Cell]) -> bool {
    let is_open_end = |cell: &Cell| {
        let text = cell.text();
        let bound = text.trim_matches(['+', '<', '>', '=', '≤', '≥', ' ']);
        bound.len() < text.trim().len() && number::read(bound).is_some()
    };
    let steps = distinct(numbers);
    !others.is_empty()
        && steps <= 2 * FEW
        && 2 * steps <= numbers.len()
        && (distinct(others) < others.len() || others.iter().all(is_open_end))
}

impl Draft<'_> {
    pub(super) fn sample(&self) -> Vec<Cell<'_>> {
        self.filled().step_by(self.filled().count() / SAMPLE + 1).collect()
    }

    /// `None` is for categories.
    pub(super) fn kind(&self) -> Option<Kind> {
        let sample = self.sample();
        let mut by_kind = IndexMap::<Option<Kind>, Vec<Cell>>::new();
        for &cell in &sample {
            by_kind.entry(Kind::of(cell)).or_default().push(cell);
        }
        let has = |is: fn(&Kind) -> bool| by_kind.keys().flatten().any(is);
        if has(|kind| matches!(kind, Kind::Unit(_) | Kind::Amount(_))) {
            if let Some(kind) = amount(&sample) {
                return Some(kind);
            }
            // A zero needs no unit.
            if let Some(bare) = by_kind.get_mut(&Some(Kind::Number))
                && bare.iter().all(|&cell| value(cell) == Some(0.0))
            {
                bare.clear();
            }
        }
        let count = by_kind.values().map(Vec::len).sum::<usize>();
        let words = by_kind.shift_remove(&None).unwrap_or_default();
        let kinds = by_kind.len();
        let Some(commonest) = (0..kinds).max_by_key(|&at| by_kind[at].len()) else {
            return words.is_empty().then_some(Kind::Number);
        };
        let (kind, cells) = by_kind.shift_remove_index(commonest)?;
        let others = Vec::from_iter(by_kind.into_values().flatten().chain(words.iter().copied()));
        let (kind, most) = (kind?, 2 * cells.len() > count);
        let is_measured = match kind {
            // `1st`, `2nd` and `3rd` are categories, even if most are `3rd`.
            Kind::Unit(_) => {
                others.is_empty() || most && distinct(&cells) > FEW.min(cells.len() / 2).max(1)
            }
            _ => most,
        };
        // Measurements that are outnumbered by a mark such as `unknown`, or by other units.
        let outnumbered = distinct(&cells) > FEW && distinct(&words) <= 3 && kinds <= 5;
        match kind {
            _ if !is_measured && !outnumbered => None,
            Kind::Date => Some(self.zone().map_or(Kind::Date, Kind::Zoned)),
            Kind::Number | Kind::Time { .. }
                if self.role.is_none() && is_scale(&cells, &others) =>
            {
                None
            }
            Kind::Time { .. } => Some(Kind::Time { minutes_first: self.has_race_times() }),
            Kind::Number if self.role.is_none() && self.has_codes(&cells) => None,
            Kind::Number if self.role.is_none() && self.has_compact_dates() => Some(Kind::Date),
            kind => Some(kind),
        }
    }

    fn zone(&self) -> Option<Zone> {
        let offsets = self.filled().filter_map(|cell| date::offset(&cell.text()));
        let ranges = offsets.map(|offset| [offset; 2]);
        ranges.reduce(|[low, high], [offset, _]| [low.min(offset), high.max(offset)]).map(Zone)
    }

    /// Whether the hours are left out where there are none, as in `59:30` beside `1:02:10`.
    fn has_race_times(&self) -> bool {
        let long = self.filled().map(Cell::text).filter(|text| text.matches(':').count() == 2);
        let (count, are_brief) = long.fold((0, true), |(count, all), text| {
            (count + 1, all && text.trim().find(':') == Some(1) && !text.ends_with(['M', 'm']))
        });
        are_brief && (1..self.filled().count()).contains(&count)
    }

    /// Whether the numbers are digits alone, some with a leading zero, as postcodes are.
    fn has_codes(&self, numbers: &[Cell]) -> bool {
        let is_digits = |cell: &Cell| cell.text().trim().bytes().all(|byte| byte.is_ascii_digit());
        let is_padded = |cell: Cell| matches!(cell, Cell::Text(text) if matches!(text.trim().as_bytes(), [b'0', b'0'..=b'9', ..]));
        numbers.iter().all(is_digits)
            && self.filled().any(is_padded)
            && !CALENDAR.iter().any(|word| fold(self.name).contains(word))
    }

    /// Whether every number spells a date, as `20240131` does. A run of numbers such as 200001 to
    /// 200012 spells months by chance, so months must span years.
    fn has_compact_dates(&self) -> bool {
        let (mut least, mut greatest) = (f64::MAX, f64::MIN);
        for cell in self.filled() {
            let Some(number) = value(cell).filter(|&it| date::compact(it).is_some()) else {
                return false;
            };
            (least, greatest) = (least.min(number), greatest.max(number));
        }
        least > 1e6 || greatest < 1e6 && greatest - least > 50.0
    }
}
