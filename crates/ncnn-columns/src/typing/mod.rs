//! Finding out what each column holds.

mod categories;
mod index;
mod kinds;

use rayon::prelude::*;

use crate::raw::Places;
use crate::{
    Cell, Cells, Column, Convention, Declared, Error, Fault, Format, Header, Kind, RawTable, Table,
    number, quoted, setting,
};

/// What the user says about a table. Columns are named as for [`Header::select`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Typing {
    /// The column to predict, which must hold numbers or dates.
    pub target: Option<String>,
    /// Columns that are not read.
    pub ignore: Vec<String>,
    /// Columns that hold categories, even if they look like numbers or free text.
    pub categorical: Vec<String>,
    /// Columns that hold numbers or dates, even if they look like ids.
    pub numeric: Vec<String>,
    /// More marks for a missing value, such as `-999`.
    pub missing: Vec<String>,
    /// Values that look like a code for a gap, and are not.
    pub real: Vec<String>,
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
            (&self.ignore[..], Role::Ignored),
            (&self.categorical, Role::Categorical),
            (&self.numeric, Role::Numeric),
            (self.target.as_slice(), Role::Numeric),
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
        let roles = typing.roles(&self.header)?;
        for (index, role) in roles.iter().enumerate().filter(|(_, it)| **it != Some(Role::Ignored))
        {
            self.header.find(&self.header.names()[index])?;
            role.map_or(Ok(()), |_| self.require_read(index))?;
        }
        let empty_rows = (0..rows)
            .filter(|&row| self.columns.iter().all(|cells| cells.get(row).is_empty()))
            .count();
        let Self { header, columns, places, declared, mut weights, usual_decimal } = self;
        let draft = |(index, (cells, declared)): (usize, _)| Draft {
            name: &header.names()[index],
            cells,
            role: roles[index],
            declared,
            marks: &typing.missing,
            empty_rows,
        };
        let drafts: Vec<_> = columns.into_iter().zip(declared).enumerate().map(draft).collect();
        if let Some(target) = &typing.target {
            drafts[header.select(target)?].require_numbers()?;
        }

        let formats = settle(&drafts, &typing.conventions, usual_decimal);
        let read = |(index, (draft, format)): (usize, (Draft, _))| {
            let mut typed = draft.read(format, &typing.conventions, &places)?;
            if draft.is_row_number(&header, index, &typed.column) {
                let reason =
                    format!("it is an index of row numbers ({} uses it)", setting!("numeric"));
                typed = Typed::unused(reason);
            }
            typed.note = typed.note.take().or_else(|| draft.doubt(&typed.column));
            Ok(typed)
        };
        let results: Vec<_> = drafts.into_par_iter().zip(formats).enumerate().map(read).collect();
        Error::of_columns(results.iter().filter_map(|it| it.as_ref().err().cloned()).collect())?;
        weights.resize(if weights.is_empty() { 0 } else { rows }, 1.0);
        let mut table = Table {
            header,
            columns: Vec::new(),
            reasons: Vec::new(),
            rows,
            weights,
            typing: typing.clone(),
            notes: Vec::new(),
        };
        for Typed { column, reason, note } in results.into_iter().flatten() {
            table.columns.push(column);
            table.reasons.push(reason);
            table.notes.extend(note);
        }
        Ok(table)
    }
}

/// A column's format, and the convention that its own cells show.
type Shown = (Format, Option<Convention>);

/// The format of each column of numbers or dates, under one reading of the whole table.
fn settle(
    drafts: &[Draft],
    stated: &[Convention],
    usual_decimal: Option<Convention>,
) -> Vec<Option<Shown>> {
    let found: Vec<_> = drafts.par_iter().map(Draft::format).collect();
    let mut formats: Vec<_> = found.iter().flatten().cloned().collect();
    Format::settle(&mut formats, stated);
    let no_decimals = formats.iter().all(|(format, seen)| format.kind.is_date() || seen.is_none());
    for (format, _) in formats.iter_mut().filter(|(format, _)| !format.kind.is_date()) {
        format.convention = format.convention.or(usual_decimal.filter(|_| no_decimals));
    }
    let mut formats = formats.into_iter();
    found.iter().map(|old| old.as_ref().and_then(|_| formats.next())).collect()
}

/// A column on its way to a type.
struct Draft<'a> {
    name: &'a str,
    cells: Cells,
    role: Option<Role>,
    declared: Option<Declared>,
    marks: &'a [String],
    /// How many of the table's rows have nothing in any column.
    empty_rows: usize,
}

/// A column that has been read.
struct Typed {
    column: Column,
    /// Why it is left out, if the user did not ask for that.
    reason: Option<String>,
    note: Option<String>,
}

impl Typed {
    fn unused(reason: String) -> Self {
        Self { column: Column::Ignored, reason: Some(reason), note: None }
    }
}

impl Draft<'_> {
    fn cells(&self) -> impl Iterator<Item = Cell<'_>> + Clone {
        self.cells.iter().map(|cell| cell.unless(self.marks))
    }

    /// The cells that are no gap in a column of numbers.
    fn filled(&self) -> impl Iterator<Item = Cell<'_>> + Clone {
        self.cells().filter(|cell| !cell.is_blank())
    }

    fn format(&self) -> Option<Shown> {
        let kind = match (self.role, &self.declared) {
            (Some(Role::Ignored | Role::Categorical), _)
            | (None, Some(Declared::Categories(_) | Declared::Unread(_))) => return None,
            (_, Some(Declared::Numbers)) => Kind::Number,
            (Some(Role::Numeric), _) => self.kind().unwrap_or(Kind::Number),
            (None, _) => self.kind()?,
        };
        let format = Format { kind, convention: None };
        let evidence = format.evidence(self.cells());
        Some((format, evidence))
    }

    /// Refuses a target that is mostly words.
    fn require_numbers(&self) -> Result<(), Error> {
        let sample = self.sample();
        let words = sample.iter().filter(|cell| !cell.is_measure());
        if 2 * words.clone().count() <= sample.len() || self.kind().is_some() {
            return Ok(());
        }
        let examples: indexmap::IndexSet<_> = words.map(|cell| cell.text().into_owned()).collect();
        Err(Error::TargetOfCategories {
            column: self.name.to_owned(),
            examples: examples.into_iter().take(3).collect(),
        })
    }

    fn read(
        &self,
        format: Option<Shown>,
        stated: &[Convention],
        places: &Places,
    ) -> Result<Typed, Error> {
        let (column, note) = match (format, &self.declared) {
            (Some((format, seen)), _) => {
                let is_stated = format.convention.is_some_and(|it| stated.contains(&it));
                let note = (seen.is_none() && !is_stated).then(|| self.assumption(&format));
                (self.numbers(format, places)?, note.flatten())
            }
            (None, Some(Declared::Unread(kind))) => {
                return Ok(Typed::unused(format!("its type, {kind}, is not read")));
            }
            (None, _) if self.role == Some(Role::Ignored) => (Column::Ignored, None),
            (None, _) => self.categories(),
        };
        Ok(Typed { column, reason: None, note })
    }

    /// A note, if a cell has two meanings and the less usual one is taken on indirect grounds.
    fn assumption(&self, format: &Format) -> Option<String> {
        let convention = format.convention?;
        let is_unusual = |cell: &Cell| match cell {
            Cell::Text(text) => convention != Convention::DecimalPoint || text.contains(','),
            _ => false,
        };
        let cell = self.cells().filter(is_unusual).find(|&cell| format.is_ambiguous(cell))?;
        let setting = if format.kind.is_date() { setting!("dates") } else { setting!("decimal") };
        Some(format!(
            "{} in column {} is read with {convention}; {setting} changes that",
            quoted(&cell.text()),
            quoted(self.name)
        ))
    }

    fn numbers(&self, format: Format, places: &Places) -> Result<Column, Error> {
        let parse = |cell: Cell| match (format.parse_unless(cell, self.marks)?, &format.kind) {
            // `900` among `1.5 kg` may be in another unit. Zero is the same in all.
            (Some(value), Kind::Unit(unit))
                if value != 0.0
                    && !number::is_currency(unit)
                    && Kind::Number.read(cell).is_some() =>
            {
                Err(Fault::NoUnit { text: cell.text().into_owned(), unit: unit.clone() })
            }
            (value, _) => Ok(value),
        };
        let mut values = Vec::with_capacity(self.cells.iter().size_hint().0);
        for (row, cell) in self.cells.iter().enumerate() {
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
}
