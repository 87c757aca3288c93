//! The rows of a text file or of a sheet, before anything is made of them.

use std::path::Path;

use ncnn_columns::{Convention, quoted};

use super::arff::{self, Arff};
use super::lines::{HEAD_LINES, Lines};
use super::split::{Head, Separator, Splitter};
use super::workbook::Sheet;
use super::{ReadOptions, Record};
use crate::Error;
use crate::file::{self, Bytes, Signature};

pub(crate) enum Opened {
    Grid(Box<Records>, Head),
    Arff(Box<Arff>),
}

pub(crate) struct Records(Origin);

#[expect(clippy::large_enum_variant, reason = "there is one, in a box")]
enum Origin {
    Text { lines: Lines, splitter: Splitter },
    Sheet { sheet: Sheet, rows_read: usize },
}

impl Opened {
    pub(crate) fn open(path: &Path, options: &ReadOptions) -> Result<Self, Error> {
        let (signature, bytes) = file::open(path)?;
        Self::new(path, signature, bytes, options)
    }

    pub(crate) fn new(
        path: &Path,
        signature: Signature,
        bytes: Bytes,
        options: &ReadOptions,
    ) -> Result<Self, Error> {
        let refuse =
            |kind| Err(format!("this is {kind}, not a table in text\n  help: save it as CSV"));
        let opened = match signature {
            Signature::Other => Self::of_text(bytes, options.encoding.as_deref()),
            Signature::Zip | Signature::OldWorkbook => {
                Self::of_sheet(path, options.sheet.as_deref())
            }
            Signature::WebPage => refuse("a web page"),
            Signature::Parquet => refuse("Parquet"),
            Signature::Npy | Signature::Mat | Signature::Idx => refuse("a binary array"),
        };
        opened.map_err(|cause| Error::invalid(path, cause))
    }

    fn of_text(bytes: Bytes, encoding: Option<&str>) -> Result<Self, String> {
        let find = |label: &str| {
            encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                format!(
                    "no encoding is called {}\n  help: give one such as windows-1252, latin1, utf-16le or shift_jis",
                    quoted(label)
                )
            })
        };
        let mut lines = Lines::new(bytes, encoding.map(find).transpose()?);
        let head = lines.head()?;
        if arff::is_arff(&head) {
            return Ok(Self::Arff(Box::new(Arff::open(lines)?)));
        }
        let (separator, head) = Head::of_lines(&head);
        Ok(Self::Grid(
            Box::new(Records(Origin::Text { lines, splitter: Splitter::new(separator) })),
            head,
        ))
    }

    fn of_sheet(path: &Path, choice: Option<&str>) -> Result<Self, String> {
        let sheet = Sheet::open(path, choice)?;
        let mut record = Record::default();
        let rows = (0..).map_while(|row| sheet.read(row, &mut record).then(|| record.clone()));
        let head = Head::new(rows.filter(|row| row.extent() > 0).take(HEAD_LINES).collect());
        Ok(Self::Grid(Box::new(Records(Origin::Sheet { sheet, rows_read: 0 })), head))
    }
}

impl Records {
    /// Reads the next row, and says whether there was one.
    pub(crate) fn next(&mut self, record: &mut Record) -> Result<bool, String> {
        match &mut self.0 {
            Origin::Text { lines, splitter } => splitter.next(lines, record),
            Origin::Sheet { sheet, rows_read } => {
                *rows_read += 1;
                Ok(sheet.read(*rows_read - 1, record))
            }
        }
    }

    /// How `1.234` is read if no cell tells. Those who separate with semicolons mostly write decimal commas.
    pub(crate) fn usual_decimal(&self) -> Option<Convention> {
        match &self.0 {
            Origin::Text { splitter, .. } if splitter.separator == Separator::Byte(b';') => None,
            _ => Some(Convention::DecimalPoint),
        }
    }

    pub(super) fn sheet(&self) -> Option<&Sheet> {
        if let Origin::Sheet { sheet, .. } = &self.0 { Some(sheet) } else { None }
    }
}
