//! A table to learn from.

use std::path::Path;

use ncnn_columns::{Column, NO_CATEGORY, Table, Typing, setting};
use ncnn_datasets::{DataFolder, TableSource};

use super::parquet::Edition;
use super::reading::{AnyTable, Reading};
use crate::Error;
use crate::error::{At, refuse};

/// How a table's columns are used. Each goes by its name, its number from 1, or as `last`.
#[derive(Clone, Debug, Default)]
pub struct Columns {
    /// The column to predict. By default it is the last.
    pub target: Option<String>,
    /// Columns to leave out.
    pub ignore: Vec<String>,
    /// Columns that hold categories, though they look like numbers or free text.
    pub categorical: Vec<String>,
    /// Columns that hold numbers, though they look like ids.
    pub numeric: Vec<String>,
    /// More marks for a missing value.
    pub missing: Vec<String>,
    /// Values that look like a mark for a gap, and are not one.
    pub real: Vec<String>,
    /// Rows that share this column's value stay together. It is not an input.
    pub group: Option<String>,
}

impl Columns {
    fn typing(&self, reading: &Reading) -> Typing {
        Typing {
            target: self.target.clone(),
            ignore: self.ignore.clone(),
            categorical: self.categorical.iter().chain(&self.group).cloned().collect(),
            numeric: self.numeric.clone(),
            missing: self.missing.clone(),
            real: self.real.clone(),
            conventions: reading.conventions(),
        }
    }
}

/// A table whose rows all have a target.
#[derive(Debug)]
pub struct Labelled {
    /// The table.
    pub table: Table,
    /// The target's column.
    pub target: usize,
    /// A number for each row, which the rows of one group share. A row with no group is alone.
    pub groups: Option<Vec<usize>>,
}

impl Labelled {
    /// Reads a user's file or a known set.
    pub fn load(
        source: &TableSource,
        data: &DataFolder,
        columns: &Columns,
        reading: &Reading,
    ) -> Result<Self, Error> {
        let TableSource::Path(path) = source else {
            return Self::new(source.load(data, &columns.typing(reading))?, columns)
                .at(|| source.name());
        };
        let reader = reading.open(path, Edition::Current)?;
        reading.require_use(&[&reader])?;
        Self::read(reader, path, columns, reading)
    }

    pub(crate) fn read(
        reader: AnyTable,
        path: &Path,
        columns: &Columns,
        reading: &Reading,
    ) -> Result<Self, Error> {
        Self::new(reader.read_all(path, &columns.typing(reading))?, columns).in_file(path)
    }

    fn new(table: Table, columns: &Columns) -> Result<Self, Error> {
        let target = table.header().select(columns.target.as_deref().unwrap_or("last"))?;
        let mut table = table.with_target(target)?;
        let mut groups = None;
        if let Some(column) =
            columns.group.as_ref().map(|name| table.header().select(name)).transpose()?
        {
            let Column::Categories { keys, codes } = &table.columns()[column] else {
                refuse!("the {} column is not read", setting!("group"))
            };
            let group =
                |(row, &code)| if code == NO_CATEGORY { keys.len() + row } else { code as usize };
            groups = Some(codes.iter().enumerate().map(group).collect());
            table.ignore(column);
        }
        Ok(Self { table, target, groups })
    }
}
