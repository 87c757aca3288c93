//! Cells as they were read, column by column.

use crate::{Cell, Convention, Error, Fault, Header, Place};

/// The raw cells of one column.
#[derive(Debug, Clone, PartialEq)]
pub struct Cells(Store);

#[derive(Debug, Clone, PartialEq)]
enum Store {
    /// All cells in one string, and the place between each two.
    Text {
        text: String,
        bounds: Vec<usize>,
        /// The value of each cell that is a number and no text, and NaN for the others. It ends
        /// with the last such cell.
        numbers: Vec<f64>,
    },
    Numbers(Vec<f64>),
}

impl Cells {
    /// A column of numbers, with NaN where one is missing.
    pub fn numbers(values: Vec<f64>) -> Self {
        Self(Store::Numbers(values))
    }

    /// A column of text.
    pub fn texts(cells: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut column = Self::from_iter([]);
        cells.into_iter().for_each(|cell| column.push(Cell::Text(cell.as_ref())));
        column
    }

    fn push(&mut self, cell: Cell) {
        match (&mut self.0, cell) {
            (Store::Text { text, bounds, .. }, Cell::Text(cell)) => {
                text.push_str(cell);
                bounds.push(text.len());
            }
            (Store::Text { text, bounds, numbers }, _) => {
                if let Cell::Number(value) = cell {
                    numbers.resize(bounds.len() - 1, f64::NAN);
                    numbers.push(value);
                }
                bounds.push(text.len());
            }
            (Store::Numbers(_), _) => *self = self.iter().chain([cell]).collect(),
        }
    }

    fn len(&self) -> usize {
        match &self.0 {
            Store::Text { bounds, .. } => bounds.len() - 1,
            Store::Numbers(values) => values.len(),
        }
    }

    /// The cell in this row.
    pub fn get(&self, row: usize) -> Cell<'_> {
        match &self.0 {
            Store::Text { text, bounds, numbers } => match numbers.get(row) {
                Some(&value) if !value.is_nan() => Cell::Number(value),
                _ => Cell::Text(&text[bounds[row]..bounds[row + 1]]),
            },
            Store::Numbers(values) => Cell::Number(values[row]),
        }
    }

    /// Every cell in order.
    pub fn iter(&self) -> impl Iterator<Item = Cell<'_>> + Clone {
        (0..self.len()).map(|row| self.get(row))
    }
}

impl<'a> FromIterator<Cell<'a>> for Cells {
    fn from_iter<I: IntoIterator<Item = Cell<'a>>>(cells: I) -> Self {
        let mut column =
            Self(Store::Text { text: String::new(), bounds: vec![0], numbers: Vec::new() });
        cells.into_iter().for_each(|cell| column.push(cell));
        column
    }
}

/// What a file's format says of a column. It is believed, unless the user says otherwise.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Declared {
    /// It holds categories, with these first in the order of their codes. Only an empty cell is a gap.
    Categories(Vec<String>),
    /// It holds plain numbers.
    Numbers,
    /// It is a data frame's index.
    Index,
    /// It has this type, which is not read, so its cells are empty.
    Unread(String),
}

/// Where a table's rows were in their file.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Places {
    rows_before: u64,
    lines: Vec<u64>,
}

impl Places {
    pub(crate) fn of(&self, row: usize) -> Place {
        Place { row: self.rows_before + row as u64 + 1, line: self.lines.get(row).copied() }
    }
}

/// A table, or one batch of its rows, whose cells have not been interpreted.
#[derive(Debug, Clone, PartialEq)]
pub struct RawTable {
    pub(crate) header: Header,
    pub(crate) columns: Vec<Cells>,
    pub(crate) places: Places,
    pub(crate) declared: Vec<Option<Declared>>,
    /// It ends with the last row that has one.
    pub(crate) weights: Vec<f64>,
    pub(crate) usual_decimal: Option<Convention>,
}

impl RawTable {
    /// A table with no rows yet.
    pub fn new(header: Header) -> Self {
        let width = header.names().len();
        Self {
            header,
            columns: vec![Cells::texts([""; 0]); width],
            places: Places::default(),
            declared: vec![None; width],
            weights: Vec::new(),
            usual_decimal: Some(Convention::DecimalPoint),
        }
    }

    /// A table of named columns, which must be equally long.
    pub fn from_columns(columns: Vec<(String, Cells)>) -> Result<Self, Error> {
        let (names, columns): (Vec<String>, Vec<Cells>) = columns.into_iter().unzip();
        if let Some(odd) = columns.iter().position(|cells| cells.len() != columns[0].len()) {
            let cause = "has another length than the first";
            return Err(Error::Column { column: names[odd].clone(), cause });
        }
        Ok(Self { columns, ..Self::new(Header::new(names)) })
    }

    /// Says that this batch follows `rows` others, so that errors name the right row.
    pub fn after(mut self, rows: u64) -> Self {
        self.places.rows_before = rows;
        self
    }

    /// Sets how `1.234` is read if nothing in the table tells: with a decimal point by default.
    /// With `None` it is refused.
    pub fn with_usual_decimal(self, usual_decimal: Option<Convention>) -> Self {
        Self { usual_decimal, ..self }
    }

    /// How `1.234` is read if nothing in the table tells.
    pub fn usual_decimal(&self) -> Option<Convention> {
        self.usual_decimal
    }

    /// Says that a column holds categories, and the order of their codes.
    pub fn declare_categories(&mut self, column: usize, categories: Vec<String>) {
        self.declare(column, Declared::Categories(categories));
    }

    /// Says what the file's format declares of a column.
    pub fn declare(&mut self, column: usize, declared: Declared) {
        self.declared[column] = Some(declared);
    }

    /// Refuses a column whose type is not read.
    pub fn require_read(&self, column: usize) -> Result<(), Error> {
        match &self.declared[column] {
            Some(Declared::Unread(kind)) => Err(Error::Unread {
                column: self.header.names()[column].clone(),
                kind: kind.clone(),
            }),
            _ => Ok(()),
        }
    }

    /// Gives the last row a weight. Rows with none have a weight of 1.
    pub fn weigh_last(&mut self, weight: f64) {
        self.weights.resize(self.rows().saturating_sub(1), 1.0);
        self.weights.push(weight);
    }

    /// Adds the row that starts on `line` of its file.
    pub fn push<'a>(
        &mut self,
        line: u64,
        cells: impl ExactSizeIterator<Item = impl Into<Cell<'a>>>,
    ) -> Result<(), Error> {
        if cells.len() != self.columns.len() {
            let place = Place { line: Some(line), ..self.place(self.rows()) };
            return Err(Error::Width { place, expected: self.columns.len(), got: cells.len() });
        }
        self.columns.iter_mut().zip(cells).for_each(|(column, cell)| column.push(cell.into()));
        self.places.lines.push(line);
        Ok(())
    }

    /// The column names.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, Cells::len)
    }

    /// One column's cells.
    pub fn column(&self, index: usize) -> &Cells {
        &self.columns[index]
    }

    /// Where a row was in its file.
    pub fn place(&self, row: usize) -> Place {
        self.places.of(row)
    }

    /// The error for a cell that cannot be read in the format that its column must have.
    pub fn error(&self, row: usize, column: usize, fault: Fault) -> Error {
        let column = self.header.names()[column].clone();
        Error::Cell { place: self.place(row), column, fault, can_retype: false }
    }
}
