//! Reading one column as its type.

use super::draft::Draft;
use crate::raw::Places;
use crate::{
    Cell, Column, Convention, Declared, Error, Fault, Format, Kind, Role, number, quoted, setting,
};

/// A column's format, and the convention that its own cells show.
pub(super) type Shown = (Format, Option<Convention>);

/// A column that has been read.
pub(super) struct Typed {
    pub(super) column: Column,
    /// Why it is left out, if the user did not ask for that.
    pub(super) reason: Option<String>,
    pub(super) note: Option<String>,
}

impl Typed {
    pub(super) fn unused(reason: String) -> Self {
        Self { column: Column::Ignored, reason: Some(reason), note: None }
    }
}

impl Draft<'_> {
    pub(super) fn format(&self) -> Option<Shown> {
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
    pub(super) fn require_numbers(&self) -> Result<(), Error> {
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

    pub(super) fn read(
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
