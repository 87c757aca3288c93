//! A user's table in any format: text through `ncnn-datasets`, and Parquet through Polars.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use ncnn_columns::{Cells, RawTable, Table, Typing};
use ncnn_datasets::{TableReader, is_parquet};
use polars::prelude::{Column, DataType, ParquetReader, PolarsResult, SerReader};

pub(crate) enum AnyTable {
    Text(Box<TableReader>),
    Parquet { path: PathBuf, rows_read: usize },
}

impl AnyTable {
    pub(crate) fn open(path: &Path, has_header: Option<bool>) -> anyhow::Result<Self> {
        Ok(match is_parquet(path) {
            true => Self::Parquet { path: path.to_owned(), rows_read: 0 },
            false => Self::Text(Box::new(TableReader::open(path, has_header)?)),
        })
    }

    /// Up to `rows` more rows. It has none at the end.
    pub(crate) fn next_rows(&mut self, rows: usize) -> anyhow::Result<RawTable> {
        match self {
            Self::Text(reader) => Ok(reader.next_rows(rows)?),
            Self::Parquet { path, rows_read } => {
                // Polars panics on some damaged files, and on types that it was built without.
                let columns = std::panic::catch_unwind(|| read_parquet(path, *rows_read, rows))
                    .unwrap_or_else(|_| {
                        Err(anyhow!("it is damaged, or has a column of a nested type"))
                    })
                    .with_context(|| format!("cannot read {}", path.display()))?;
                let table = RawTable::from_columns(columns)?.after(*rows_read as u64);
                *rows_read += table.rows();
                Ok(table)
            }
        }
    }

    pub(crate) fn notes(&self) -> Vec<String> {
        if let Self::Text(reader) = self { reader.notes() } else { Vec::new() }
    }

    pub(crate) fn read(
        path: &Path,
        has_header: Option<bool>,
        typing: &Typing,
    ) -> anyhow::Result<Table> {
        let mut reader = Self::open(path, has_header)?;
        let table = reader
            .next_rows(usize::MAX)?
            .into_table(typing)
            .with_context(|| path.display().to_string())?;
        Ok(table.with_notes(reader.notes()))
    }
}

fn read_parquet(path: &Path, start: usize, rows: usize) -> anyhow::Result<Vec<(String, Cells)>> {
    let mut reader = ParquetReader::new(File::open(path)?);
    let rows = rows.min(reader.num_rows()?.saturating_sub(start));
    let frame = reader.with_slice(Some((start, rows))).finish()?;
    let named = |column: &Column| {
        let cells = cells(column).unwrap_or_else(|cause| {
            if start == 0 {
                tracing::warn!(
                    "{}: column `{}` is read as empty: {cause}",
                    path.display(),
                    column.name()
                );
            }
            Cells::numbers(vec![f64::NAN; column.len()])
        });
        (column.name().to_string(), cells)
    };
    Ok(frame.columns().iter().map(named).collect())
}

/// Whole numbers go by way of text, so that a long id keeps every digit.
fn cells(column: &Column) -> PolarsResult<Cells> {
    // A time goes by its UTC clock, which needs no table of time zones.
    if let DataType::Datetime(unit, Some(_)) = column.dtype() {
        return cells(&column.cast(&DataType::Int64)?.cast(&DataType::Datetime(*unit, None))?);
    }
    Ok(match column.dtype().is_float() {
        true => Cells::numbers(
            column
                .cast(&DataType::Float64)?
                .f64()?
                .iter()
                .map(|value| value.unwrap_or(f64::NAN))
                .collect(),
        ),
        false => Cells::texts(
            column.cast(&DataType::String)?.str()?.iter().map(Option::unwrap_or_default),
        ),
    })
}
