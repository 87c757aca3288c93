//! A column's cells, with what is known of it before they are read.

use crate::{Cell, Cells, Declared, Role};

/// A column on its way to a type.
pub(super) struct Draft<'a> {
    pub(super) name: &'a str,
    pub(super) cells: Cells,
    pub(super) role: Option<Role>,
    pub(super) declared: Option<Declared>,
    pub(super) marks: &'a [String],
    /// How many of the table's rows have nothing in any column.
    pub(super) empty_rows: usize,
}

impl Draft<'_> {
    pub(super) fn cells(&self) -> impl Iterator<Item = Cell<'_>> + Clone {
        self.cells.iter().map(|cell| cell.unless(self.marks))
    }

    /// The cells that are no gap in a column of numbers.
    pub(super) fn filled(&self) -> impl Iterator<Item = Cell<'_>> + Clone {
        self.cells().filter(|cell| !cell.is_blank())
    }
}
