use std::fmt;

use crate::{Convention, Kind, quoted};

/// What is wrong with one cell.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// It is not what its column holds.
    #[error("{} is not {}", quoted(text), describe(expected))]
    Unreadable {
        /// The cell.
        text: String,
        /// What the column holds.
        expected: Kind,
    },
    /// It follows another convention than its column.
    #[error("{} has {found}, but the column is read with {expected}", quoted(text))]
    Mixed {
        /// The cell.
        text: String,
        /// The cell's convention.
        found: Convention,
        /// The column's convention.
        expected: Convention,
    },
    /// It has two meanings, and nothing says which is meant.
    #[error("{} can be read in two ways\n  help: say which with {}", quoted(text), option(kind))]
    Ambiguous {
        /// The cell.
        text: String,
        /// What the column holds.
        kind: Kind,
    },
}

fn describe(kind: &Kind) -> String {
    match kind {
        Kind::Number => "a finite number".to_owned(),
        Kind::Unit(unit) => format!("a number in {}", quoted(unit)),
        Kind::Date => "a date".to_owned(),
    }
}

fn option(kind: &Kind) -> &'static str {
    match kind {
        Kind::Date => "`--dates day-first` or `--dates month-first`",
        _ => "`--decimal point` or `--decimal comma`",
    }
}

/// Where a row is. Both numbers count from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Place {
    /// Its number among the rows of data.
    pub row: u64,
    /// Its line, if it comes from a text file.
    pub line: Option<u64>,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            Some(line) if line != self.row => write!(formatter, "line {line} (row {})", self.row),
            _ => write!(formatter, "row {}", self.row),
        }
    }
}

/// Why a table could not be used.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A cell cannot be read.
    #[error("{place}, column {}: {fault}{}", quoted(column), advice(fault, *.can_retype))]
    Cell {
        /// Its row.
        place: Place,
        /// Its column's name.
        column: String,
        /// What is wrong with it.
        fault: Fault,
        /// Whether the column could be used in another way.
        can_retype: bool,
    },
    /// No column has this name.
    #[error("there is no column {}; the table has {}", quoted(name), list(names))]
    NoColumn {
        /// The name that was asked for.
        name: String,
        /// The names that the table has.
        names: Vec<String>,
    },
    /// More than one column has this name.
    #[error("more than one column is named {}; rename or remove one", quoted(.0))]
    SameName(String),
    /// A column does not hold what its use needs.
    #[error("column {} {cause}", quoted(column))]
    Column {
        /// Its name.
        column: String,
        /// What is wrong with it.
        cause: &'static str,
    },
    /// A row has another number of cells than the table has columns.
    #[error("{place} has {got} cells, but the table has {expected} columns")]
    Width {
        /// The row.
        place: Place,
        /// The number of columns.
        expected: usize,
        /// The number of cells.
        got: usize,
    },
    /// The table has no rows.
    #[error("the table has no rows of data")]
    Empty,
}

fn advice(fault: &Fault, can_retype: bool) -> &'static str {
    match fault {
        Fault::Unreadable { .. } if can_retype => {
            "\n  help: correct the cell, or name it with `--missing`; if the column does not hold \
             numbers or dates, name it with `--categorical` or `--ignore`"
        }
        _ => "",
    }
}

fn list(names: &[String]) -> String {
    let shown: Vec<String> = names.iter().take(20).map(|name| quoted(name)).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
