use std::fmt;

use crate::{Convention, Kind, quoted, setting};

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
    /// It is a bare number in a column whose unit changes the scale, as `%` does.
    #[error(
        "{} lacks the {unit} that this column's values have, so its scale is not known\n  help: write it with {unit}",
        quoted(text)
    )]
    NoUnit {
        /// The cell.
        text: String,
        /// The column's unit.
        unit: String,
    },
    /// It has two meanings, and nothing says which is meant.
    #[error(
        "{} can be read in two ways\n  help: say which with {}",
        quoted(text),
        conventions(kind)
    )]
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
        Kind::Amount(_) => "an amount such as 950, 42K or 1.2M".to_owned(),
        Kind::Date | Kind::Zoned(_) => "a date".to_owned(),
        Kind::Time { .. } => "a time".to_owned(),
    }
}

/// The two settings that say how to read this kind.
fn conventions(kind: &Kind) -> String {
    let choices = match kind.is_date() {
        true => [setting!("dates = \"day-first\""), setting!("dates = \"month-first\"")],
        false => [setting!("decimal = \"point\""), setting!("decimal = \"comma\"")],
    };
    choices.join(" or ")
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
    /// Several columns each have a cell that cannot be read.
    #[error("{} columns have cells that cannot be read{}", .0.len(), lines(.0))]
    Columns(Vec<Error>),
    /// The target holds categories.
    #[error(
        "the target {} holds categories, such as {}, but this is regression, which predicts numbers\n  \
         help: write two categories as 1 and 0 to predict the share of one, or use a classifier",
        quoted(column),
        list(examples)
    )]
    TargetOfCategories {
        /// Its name.
        column: String,
        /// Some of its values.
        examples: Vec<String>,
    },
    /// One value of the target lies apart from the rest, as a code for a gap does.
    #[error(
        "the target {} is {value} in {count} of {rows} rows, far from its other values, which looks like a code for a gap\n  \
         help: leave those rows out with {}, or fit the value with {}",
        quoted(column),
        setting!("missing = [{value}]"),
        setting!("real = [{value}]")
    )]
    GapCode {
        /// Its name.
        column: String,
        /// The value.
        value: f64,
        /// The rows that have it.
        count: usize,
        /// All rows.
        rows: usize,
    },
    /// A column that is needed has a type that is not read.
    #[error("column {} has the type {kind}, which is not read", quoted(column))]
    Unread {
        /// Its name.
        column: String,
        /// The type, as its file names it.
        kind: String,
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

impl Error {
    /// No error, the only one, or one that lists all.
    pub fn of_columns(mut errors: Vec<Self>) -> Result<(), Self> {
        match errors.len() {
            0 => Ok(()),
            1 => Err(errors.remove(0)),
            _ => Err(Self::Columns(errors)),
        }
    }
}

/// A line for each error, and then each different help once.
fn lines(errors: &[Error]) -> String {
    let texts: Vec<String> = errors.iter().map(Error::to_string).collect();
    let causes = texts.iter().filter_map(|text| text.lines().next());
    let helps: indexmap::IndexSet<_> = texts.iter().flat_map(|text| text.lines().skip(1)).collect();
    causes.chain(helps).flat_map(|line| ["\n  ", line.trim_start()]).collect()
}

fn advice(fault: &Fault, can_retype: bool) -> String {
    match fault {
        Fault::Unreadable { .. } if can_retype => format!(
            "\n  help: correct the cell, or name it with {}; if the column does not hold \
             numbers or dates, name it with {} or {}",
            setting!("missing"),
            setting!("categorical"),
            setting!("ignore")
        ),
        _ => String::new(),
    }
}

fn list(names: &[String]) -> String {
    let shown: Vec<String> = names.iter().take(20).map(|name| quoted(name)).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
