//! Predictions and the columns that are kept beside them, in the format that a file's name says.

use std::io::Write;
use std::path::Path;

use flate2::write::GzEncoder;
use ncnn_columns::RawTable;
use ncnn_report::spreadsheet_text;
use polars::prelude::{Column, DataFrame, ParquetWriter};

use crate::Error;
use crate::names::{extension, require_no_format};

#[derive(Clone, Copy)]
pub(super) enum PredictionFormat {
    Text { separator: u8, is_gzipped: bool },
    Parquet,
}

/// Takes a batch, the places of its kept columns, and its predictions.
pub(super) type Append<'a> = dyn FnMut(&RawTable, &[usize], &[f64]) -> Result<(), Error> + 'a;

/// The kept columns' names, none of which is that of the predictions or of another.
fn names(batch: &RawTable, kept: &[usize]) -> Vec<String> {
    let mut names = vec!["prediction".to_owned()];
    for &column in kept {
        let mut name = batch.header().names()[column].clone();
        while names.contains(&name) {
            name += "_kept";
        }
        names.push(name);
    }
    names.rotate_left(1);
    names
}

impl PredictionFormat {
    pub(super) const CSV: Self = Self::Text { separator: b',', is_gzipped: false };

    /// A name that promises no format gets CSV.
    pub(super) fn of(path: &Path) -> Result<Self, Error> {
        let is_gzipped = extension(path) == "gz";
        let inner = if is_gzipped { &path.with_extension("") } else { path };
        match &*extension(inner) {
            "csv" => Ok(Self::Text { separator: b',', is_gzipped }),
            "tsv" | "tab" => Ok(Self::Text { separator: b'\t', is_gzipped }),
            "parquet" | "pq" if !is_gzipped => Ok(Self::Parquet),
            _ => {
                require_no_format(path, "end the name in .csv, .tsv, .csv.gz, .tsv.gz or .parquet")
                    .map(|()| Self::CSV)
            }
        }
    }

    /// Writes all that `fill` appends.
    pub(super) fn write(
        self,
        out: &mut dyn Write,
        fill: impl FnOnce(&mut Append) -> Result<(), Error>,
    ) -> Result<(), Error> {
        match self {
            Self::Parquet => parquet(out, fill),
            Self::Text { separator, is_gzipped: false } => text(out, separator, fill),
            Self::Text { separator, is_gzipped: true } => {
                let mut packed = GzEncoder::new(out, flate2::Compression::fast());
                text(&mut packed, separator, fill)?;
                Ok(packed.try_finish()?)
            }
        }
    }
}

fn text(
    out: &mut dyn Write,
    separator: u8,
    fill: impl FnOnce(&mut Append) -> Result<(), Error>,
) -> Result<(), Error> {
    use std::fmt::Write as _;
    let (mut is_first, mut number) = (true, String::new());
    fill(&mut |batch, kept, predictions| {
        let mut csv = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        if std::mem::take(&mut is_first) {
            csv.write_record(
                names(batch, kept).iter().map(|name| spreadsheet_text(name).into_owned()),
            )
            .map_err(Error::foreign)?;
        }
        for (row, prediction) in predictions.iter().enumerate() {
            for &column in kept {
                csv.write_field(&*spreadsheet_text(&batch.column(column).get(row).text()))
                    .map_err(Error::foreign)?;
            }
            number.clear();
            write!(number, "{prediction:?}").map_err(Error::foreign)?;
            csv.write_record([&number]).map_err(Error::foreign)?;
        }
        Ok(out.write_all(&csv.into_inner().map_err(Error::foreign)?)?)
    })
}

/// Kept columns are text, with a null for an empty cell.
fn parquet(
    out: &mut dyn Write,
    fill: impl FnOnce(&mut Append) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut whole = DataFrame::empty();
    fill(&mut |batch, kept, predictions| {
        let names = names(batch, kept);
        let texts = kept.iter().zip(&names).map(|(&column, name)| {
            let cells = batch.column(column).iter().map(|cell| Some(cell.text().into_owned()));
            Column::new(
                name.into(),
                Vec::from_iter(cells.map(|it| it.filter(|text| !text.is_empty()))),
            )
        });
        let columns = texts.chain([Column::new("prediction".into(), predictions)]).collect();
        let part = DataFrame::new_infer_height(columns).map_err(Error::foreign)?;
        whole.vstack_mut_owned(part).map_err(Error::foreign)?;
        Ok(())
    })?;
    ParquetWriter::new(out).finish(&mut whole).map_err(Error::foreign)?;
    Ok(())
}
