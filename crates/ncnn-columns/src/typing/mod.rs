//! Finding out what each column holds.

mod categories;
mod draft;
mod index;
mod kinds;
mod read;

use rayon::prelude::*;

use crate::{Convention, Error, Format, RawTable, Role, Table, Typing, setting};
use draft::Draft;
use read::{Shown, Typed};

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
