//! Finding out what each column holds.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;

use crate::raw::Places;
use crate::{
    Cell, Cells, Column, Convention, Error, Fault, Format, Header, Kind, NO_CATEGORY, RawTable,
    Table, number, quoted,
};

/// How many cells, spread over a column, decide its type. All are then read as that type.
const SAMPLE: usize = 1000;
/// More different numbers than this are measurements, and not names of categories.
const FEW: usize = 12;

/// What the user says about a table. Columns are named as for [`Header::select`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Typing {
    /// Columns that are not read.
    pub ignore: Vec<String>,
    /// Columns that hold categories, even if they look like numbers or free text.
    pub categorical: Vec<String>,
    /// Columns that hold numbers or dates, even if they look like ids.
    pub numeric: Vec<String>,
    /// More marks for a missing value, such as `-999`.
    pub missing: Vec<String>,
    /// The decimal mark and the order of dates, where the cells do not show them.
    pub conventions: Vec<Convention>,
}

/// What the user says about one column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It is not read.
    Ignored,
    /// It holds categories.
    Categorical,
    /// It holds numbers or dates.
    Numeric,
}

impl Typing {
    /// The stated role of each column.
    pub fn roles(&self, header: &Header) -> Result<Vec<Option<Role>>, Error> {
        let mut roles = vec![None; header.names().len()];
        for (choices, role) in [
            (&self.ignore, Role::Ignored),
            (&self.categorical, Role::Categorical),
            (&self.numeric, Role::Numeric),
        ] {
            for choice in choices {
                if roles[header.select(choice)?].replace(role).is_some_and(|old| old != role) {
                    let cause = "is named for two different uses";
                    return Err(Error::Column { column: choice.clone(), cause });
                }
            }
        }
        Ok(roles)
    }
}

impl RawTable {
    /// Gives each column its type and reads its cells, in parallel.
    ///
    /// A column that mostly holds numbers or dates must hold nothing else, so that one slip of
    /// the finger is an error and does not turn it into categories.
    pub fn into_table(self, typing: &Typing) -> Result<Table, Error> {
        let rows = self.rows();
        if rows == 0 {
            return Err(Error::Empty);
        }
        let Self { header, columns, places, declared, usual_decimal } = self;
        let roles = typing.roles(&header)?;
        let mut drafts = Vec::new();
        for (index, (cells, declared)) in columns.into_iter().zip(declared).enumerate() {
            let (name, role) = (&header.names()[index][..], roles[index]);
            if role != Some(Role::Ignored) {
                header.find(name)?;
            }
            drafts.push(Draft { name, cells, role, declared, marks: &typing.missing });
        }

        let found: Vec<_> = drafts.par_iter().map(Draft::format).collect();
        let mut formats: Vec<_> = found.iter().flatten().cloned().collect();
        Format::settle(&mut formats, &typing.conventions);
        let no_decimals =
            formats.iter().all(|(format, seen)| format.kind == Kind::Date || seen.is_none());
        for (format, _) in formats.iter_mut().filter(|(format, _)| format.kind != Kind::Date) {
            format.convention = format.convention.or(usual_decimal.filter(|_| no_decimals));
        }
        let mut formats = formats.into_iter();
        let formats: Vec<_> =
            found.iter().map(|old| old.as_ref().and_then(|_| formats.next())).collect();

        let read = |(draft, format): (Draft, Option<(Format, Option<Convention>)>)| match format {
            Some((format, seen)) => {
                let stated = format.convention.is_some_and(|it| typing.conventions.contains(&it));
                let note = (seen.is_none() && !stated).then(|| draft.assumption(&format)).flatten();
                Ok((draft.numbers(format, &places)?, note))
            }
            None if draft.role == Some(Role::Ignored) => Ok((Column::Ignored, None)),
            None => Ok(draft.categories()),
        };
        let results: Vec<Result<_, Error>> =
            drafts.into_par_iter().zip(formats).map(read).collect();
        let (columns, notes): (Vec<_>, Vec<_>) = results.into_iter().collect::<Result<_, _>>()?;
        let notes = notes.into_iter().flatten().collect();
        Ok(Table { header, columns, rows, typing: typing.clone(), notes })
    }
}

/// A column on its way to a type.
struct Draft<'a> {
    name: &'a str,
    cells: Cells,
    role: Option<Role>,
    declared: Option<Vec<String>>,
    marks: &'a [String],
}

impl Draft<'_> {
    fn cells(&self) -> impl Iterator<Item = Cell<'_>> + Clone {
        self.cells.iter().map(|cell| cell.unless(self.marks))
    }

    fn texts(&self) -> impl Iterator<Item = &str> + Clone {
        self.cells().filter_map(|cell| match cell {
            Cell::Text(text) if !cell.is_blank() => Some(text),
            _ => None,
        })
    }

    /// The format of a column of numbers or dates, and the convention that its cells show.
    fn format(&self) -> Option<(Format, Option<Convention>)> {
        let kind = match (self.role, &self.declared) {
            (Some(Role::Ignored | Role::Categorical), _) | (None, Some(_)) => return None,
            (Some(Role::Numeric), _) => self.kind().unwrap_or(Kind::Number),
            (None, None) => self.kind()?,
        };
        let format = Format { kind, convention: None };
        let evidence = format.evidence(self.cells());
        Some((format, evidence))
    }

    fn kind(&self) -> Option<Kind> {
        let sample: Vec<&str> = self.texts().step_by(self.texts().count() / SAMPLE + 1).collect();
        let mut by_kind = IndexMap::<Option<Kind>, Vec<&str>>::new();
        for text in &sample {
            by_kind.entry(Kind::of(text)).or_default().push(text);
        }
        let distinct = |texts: &[&str]| texts.iter().collect::<HashSet<_>>().len();
        let words = by_kind.shift_remove(&None).unwrap_or_default();
        let kinds = by_kind.len();
        let Some((kind, texts)) = by_kind.into_iter().max_by_key(|(_, texts)| texts.len()) else {
            return words.is_empty().then_some(Kind::Number);
        };
        let (all, most) = (texts.len() == sample.len(), 2 * texts.len() > sample.len());
        let is_measured = match kind {
            // `1st`, `2nd` and `3rd` are categories, even if most are `3rd`.
            Some(Kind::Unit(_)) => {
                all || most && distinct(&texts) > FEW.min(texts.len() / 2).max(1)
            }
            _ => most,
        };
        // Measurements that are outnumbered by a mark such as `unknown`, or by other units.
        let outnumbered = distinct(&texts) > FEW && distinct(&words) <= 3 && kinds <= 5;
        kind.filter(|_| is_measured || outnumbered)
    }

    /// A note, if a cell has two meanings and the less usual one is taken on indirect grounds.
    fn assumption(&self, format: &Format) -> Option<String> {
        let convention = format.convention?;
        let unusual = |text: &&str| convention != Convention::DecimalPoint || text.contains(',');
        let text = self.texts().filter(unusual).find(|text| format.is_ambiguous(text))?;
        let option = if format.kind == Kind::Date { "--dates" } else { "--decimal" };
        Some(format!(
            "{} in column {} is read with {convention}; `{option}` changes that",
            quoted(text),
            quoted(self.name)
        ))
    }

    fn numbers(&self, format: Format, places: &Places) -> Result<Column, Error> {
        let parse = |cell| match (&format.kind, cell) {
            // `0.5` among `50%`, or `900` among `1.5k`, is on another scale.
            (Kind::Unit(_), Cell::Text(text)) if number::read(text).is_some() => {
                Err(Fault::Unreadable { text: text.to_owned(), expected: format.kind.clone() })
            }
            _ => format.parse(cell),
        };
        let mut values = Vec::with_capacity(self.cells.iter().size_hint().0);
        for (row, cell) in self.cells().enumerate() {
            let value = parse(cell).map_err(|fault| Error::Cell {
                place: places.of(row),
                column: self.name.to_owned(),
                fault,
                can_retype: self.role.is_none(),
            })?;
            values.push(value.unwrap_or(f64::NAN));
        }
        Ok(Column::Numbers { format, values })
    }

    /// The column, and a note if it spells a category in two ways.
    fn categories(&self) -> (Column, Option<String>) {
        let declared = self.declared.iter().flatten();
        let mut keys: IndexSet<String> =
            declared.filter_map(|name| Cell::Text(name).key()).collect();
        let mut code_of =
            |cell: Cell| cell.key().map_or(NO_CATEGORY, |key| keys.insert_full(key).0 as u32);
        let (mut by_text, mut spellings, mut note) = (HashMap::new(), HashMap::new(), None);
        let code = |cell| match cell {
            Cell::Text(text) => *by_text.entry(text).or_insert_with(|| {
                let code = code_of(cell);
                let first = *spellings.entry(code).or_insert(text);
                if first != text && code != NO_CATEGORY && note.is_none() {
                    let [first, text, name] = [first, text, self.name].map(quoted);
                    note = Some(format!("{first} and {text} in column {name} are one category"));
                }
                code
            }),
            _ => code_of(cell),
        };
        let codes = self.cells().map(code).collect();
        (Column::Categories { keys: keys.into_iter().collect(), codes }, note)
    }
}
