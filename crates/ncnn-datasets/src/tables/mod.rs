//! Tables in text files and workbooks, as people and spreadsheets save them.

mod arff;
mod first_numbers;
mod friedman;
mod grid;
mod header;
mod layout;
mod lines;
mod measured;
mod options;
mod reader;
mod record;
mod records;
mod source;
mod split;
mod workbook;

pub use options::ReadOptions;
pub(crate) use reader::MAX_COLUMNS;
pub use reader::{TableFormat, TableReader};
pub(crate) use record::Record;
pub(crate) use records::{Opened, Records};
pub use source::TableSource;
pub(crate) use split::Head;
pub use workbook::duration_text;
