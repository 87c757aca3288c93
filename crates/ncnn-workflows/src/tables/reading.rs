//! Opening a table's file.

use std::path::Path;

use ncnn_columns::{Convention, RawTable, Table, Typing, setting};
use ncnn_datasets::{ReadOptions, TableFormat, TableReader, is_parquet};
use serde::{Deserialize, Serialize};

use super::parquet::{Edition, Parquet};
use crate::Error;
use crate::error::{At, require};

/// The decimal mark.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decimal {
    /// `1,234.5`.
    Point,
    /// `1.234,5`.
    Comma,
}

/// How `01/02/2024` is read.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dates {
    /// As the first of February.
    DayFirst,
    /// As the second of January.
    MonthFirst,
}

/// What the user may say of a file whose cells do not show it.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// Whether the first row names the columns.
    pub header: Option<bool>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// The order of day and month.
    pub dates: Option<Dates>,
    /// A workbook's sheet, by its name or its number from 1. By default it is the first.
    pub sheet: Option<String>,
    /// A text file's encoding, such as `windows-1252`. By default it is UTF-8.
    pub encoding: Option<String>,
}

impl Reading {
    pub(crate) fn conventions(&self) -> Vec<Convention> {
        let decimal = self.decimal.map(|mark| match mark {
            Decimal::Point => Convention::DecimalPoint,
            Decimal::Comma => Convention::DecimalComma,
        });
        let dates = self.dates.map(|order| match order {
            Dates::DayFirst => Convention::DayFirst,
            Dates::MonthFirst => Convention::MonthFirst,
        });
        decimal.into_iter().chain(dates).collect()
    }

    pub(crate) fn open(&self, path: &Path, edition: Edition) -> Result<AnyTable, Error> {
        let Self { header, sheet, encoding, .. } = self.clone();
        Ok(match is_parquet(path) {
            true => AnyTable::Parquet(Box::new(Parquet::open(path, edition)?)),
            false => AnyTable::Other(Box::new(TableReader::open_with(
                path,
                &ReadOptions { header, sheet, encoding },
            )?)),
        })
    }

    /// Refuses a setting that applies to none of a request's tables.
    pub(crate) fn require_use(&self, tables: &[&AnyTable]) -> Result<(), Error> {
        let any = |formats: &[TableFormat]| {
            tables
                .iter()
                .any(|table| matches!(table, AnyTable::Other(it) if formats.contains(&it.format())))
        };
        require!(
            self.sheet.is_none() || any(&[TableFormat::Workbook]),
            "{} applies only to a workbook",
            setting!("sheet")
        );
        require!(
            self.encoding.is_none() || any(&[TableFormat::Text, TableFormat::Arff]),
            "{} applies only to a text file",
            setting!("encoding")
        );
        require!(
            self.header != Some(false) || any(&[TableFormat::Text, TableFormat::Workbook]),
            "{} does not apply: this file declares its columns",
            setting!("header = false")
        );
        Ok(())
    }
}

pub(crate) enum AnyTable {
    Parquet(Box<Parquet>),
    Other(Box<TableReader>),
}

impl AnyTable {
    /// Up to `rows` more rows. It has none at the end.
    pub(crate) fn next_rows(&mut self, rows: usize) -> Result<RawTable, Error> {
        match self {
            Self::Parquet(reader) => reader.next_rows(rows),
            Self::Other(reader) => Ok(reader.next_rows(rows)?),
        }
    }

    pub(crate) fn notes(&self) -> Vec<String> {
        match self {
            Self::Parquet(reader) => reader.notes(),
            Self::Other(reader) => reader.notes(),
        }
    }

    pub(crate) fn read_all(mut self, path: &Path, typing: &Typing) -> Result<Table, Error> {
        let table = self.next_rows(usize::MAX)?.into_table(typing);
        Ok(table.in_file(path)?.with_notes(self.notes()))
    }
}
