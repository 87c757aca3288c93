//! Where tables come from.

use std::path::{Path, PathBuf};

use ncnn_columns::{Table, Typing};

use super::{TableReader, friedman};
use crate::catalogue::REGRESSION;
use crate::{DataFolder, Error, KnownSet, file, file_checksum};

/// The training rows of the ten sets in the second paper's Table 1, in the catalogue's order.
const PAPER_TRAIN_ROWS: [usize; 10] = [2000, 7154, 450, 4500, 250, 8000, 4000, 3000, 4000, 4000];

/// A table that has not been loaded yet. The target of a known or generated one is its last column.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TableSource {
    /// One of the ten regression sets.
    Known(&'static KnownSet),
    /// 5,000 rows of Friedman's function 1, 2 or 3.
    Friedman(u8),
    /// A file for [`TableReader`].
    Path(PathBuf),
}

impl TableSource {
    /// Takes a known set's name or `friedman1` to `friedman3`, and anything else as a path from `base`.
    pub fn parse(text: &str, base: &Path) -> Self {
        let mut known = REGRESSION.iter().map(Self::Known).chain((1..=3).map(Self::Friedman));
        known
            .find(|known| known.name().eq_ignore_ascii_case(text))
            .unwrap_or_else(|| Self::Path(base.join(text)))
    }

    /// The name for tables. A file's name is never that of a known set.
    pub fn name(&self) -> String {
        match self {
            Self::Known(set) => set.name.to_owned(),
            Self::Friedman(number) => format!("friedman{number}"),
            Self::Path(path) => file::name_for_tables(path, |stem| {
                !matches!(Self::parse(stem, Path::new("")), Self::Path(_))
            }),
        }
    }

    /// How many rows the paper trains on, if this is one of its sets.
    pub fn paper_train_rows(&self) -> Option<usize> {
        REGRESSION.iter().position(|set| *self == Self::Known(set)).map(|at| PAPER_TRAIN_ROWS[at])
    }

    /// A text that changes whenever the table does. A known set is fetched if it is absent.
    pub fn checksum(&self, data: &DataFolder) -> Result<String, Error> {
        match self {
            Self::Known(set) => data.checksum(set),
            Self::Friedman(_) => Ok(friedman::VERSION.to_owned()),
            Self::Path(path) => file_checksum(path),
        }
    }

    /// Reads the table.
    pub fn load(&self, data: &DataFolder, typing: &Typing) -> Result<Table, Error> {
        match self {
            Self::Known(set) => TableReader::open(&data.fetch(set)?, None)?.read_all(typing),
            Self::Friedman(number) => friedman::table(*number)
                .into_table(typing)
                .map_err(|cause| Error::Setting(cause.to_string())),
            Self::Path(path) => TableReader::open(path, None)?.read_all(typing),
        }
    }
}
