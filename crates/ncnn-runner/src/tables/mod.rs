//! A user's table in any format, for experiments and for `ncnn regress` alike.

mod parquet;

use std::path::Path;

use anyhow::{Context, bail, ensure};
use ncnn_columns::{Column, Convention, NO_CATEGORY, RawTable, Table, Typing};
use ncnn_datasets::{ReadOptions, TableFormat, TableReader, is_parquet};
use serde::{Deserialize, Serialize};

pub(crate) use parquet::Edition;
use parquet::Parquet;

#[derive(Clone, Copy, Debug, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Decimal {
    Point,
    Comma,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Dates {
    DayFirst,
    MonthFirst,
}

/// What the user may say of a file whose cells do not show it.
#[derive(Clone, Debug, clap::Args)]
pub(crate) struct Reading {
    /// Whether the first row names the columns
    #[arg(long, value_name = "yes|no", value_parser = clap::builder::BoolishValueParser::new())]
    pub(crate) header: Option<bool>,
    /// The decimal mark
    #[arg(long)]
    pub(crate) decimal: Option<Decimal>,
    /// How 01/02/2024 is read
    #[arg(long)]
    pub(crate) dates: Option<Dates>,
    /// A workbook's sheet, by its name or its number from 1 [default: the first]
    #[arg(long)]
    pub(crate) sheet: Option<String>,
    /// A text file's encoding, such as windows-1252 [default: UTF-8]
    #[arg(long)]
    pub(crate) encoding: Option<String>,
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

    pub(crate) fn open(&self, path: &Path, edition: Edition) -> anyhow::Result<AnyTable> {
        let Self { header, sheet, encoding, .. } = self.clone();
        Ok(match is_parquet(path) {
            true => AnyTable::Parquet(Box::new(Parquet::open(path, edition)?)),
            false => AnyTable::Other(Box::new(TableReader::open_with(
                path,
                &ReadOptions { header, sheet, encoding },
            )?)),
        })
    }

    /// Refuses an option that applies to none of a command's tables.
    pub(crate) fn require_use(&self, tables: &[&AnyTable]) -> anyhow::Result<()> {
        let any = |formats: &[TableFormat]| {
            tables
                .iter()
                .any(|table| matches!(table, AnyTable::Other(it) if formats.contains(&it.format())))
        };
        ensure!(
            self.sheet.is_none() || any(&[TableFormat::Workbook]),
            "`--sheet` applies only to a workbook"
        );
        ensure!(
            self.encoding.is_none() || any(&[TableFormat::Text, TableFormat::Arff]),
            "`--encoding` applies only to a text file"
        );
        ensure!(
            self.header != Some(false) || any(&[TableFormat::Text, TableFormat::Workbook]),
            "`--header no` does not apply: this file declares its columns"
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
    pub(crate) fn next_rows(&mut self, rows: usize) -> anyhow::Result<RawTable> {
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

    pub(crate) fn read_all(mut self, path: &Path, typing: &Typing) -> anyhow::Result<Table> {
        let table = self.next_rows(usize::MAX)?.into_table(typing);
        Ok(table.with_context(|| path.display().to_string())?.with_notes(self.notes()))
    }
}

/// A table whose rows all have a target.
pub(crate) struct Labelled {
    pub(crate) table: Table,
    pub(crate) target: usize,
    /// A number for each row, which the rows of one group share. A row with no group is alone.
    pub(crate) groups: Option<Vec<usize>>,
}

impl Labelled {
    /// The `group` column must have been read as categories. It is no input.
    pub(crate) fn new(table: Table, target: &str, group: Option<&str>) -> anyhow::Result<Self> {
        let target = table.header().select(target)?;
        let (mut table, mut groups) = (table.with_target(target)?, None);
        if let Some(column) = group.map(|name| table.header().select(name)).transpose()? {
            let Column::Categories { keys, codes } = &table.columns()[column] else {
                bail!("the `--group` column is not read")
            };
            let group =
                |(row, &code)| if code == NO_CATEGORY { keys.len() + row } else { code as usize };
            groups = Some(codes.iter().enumerate().map(group).collect());
            table.ignore(column);
        }
        Ok(Self { table, target, groups })
    }
}
