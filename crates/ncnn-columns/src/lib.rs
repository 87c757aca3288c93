//! Reads the cells of people's tables as numbers, dates and categories.
//!
//! The crate opens no files. A reader fills a [`RawTable`], and [`RawTable::into_table`] finds
//! each column's type. A model keeps each column's [`Format`], and so reads later cells as it read
//! those that it was trained on. Text with two meanings, such as `1,234` or `01/02/2024`, is read
//! by the [`Convention`] that other cells show; a cell that fits no reading is an error.
//!
//! ```
//! use ncnn_columns::{Cells, RawTable, Typing};
//!
//! let raw = RawTable::from_columns(vec![
//!     ("Soil".into(), Cells::texts(["loam", "clay", "Loam"])),
//!     ("Rain".into(), Cells::texts(["86,5", "1.234", "12"])),
//! ])?;
//! let table = raw.into_table(&Typing::default())?;
//! let numeric = table.to_numeric(table.header().find("rain")?)?;
//! assert_eq!(numeric.inputs, [0.0, 1.0, 0.0]);
//! assert_eq!(numeric.targets, [86.5, 1234.0, 12.0]);
//! # Ok::<(), ncnn_columns::Error>(())
//! ```

mod cell;
mod date;
mod error;
mod format;
mod gap_code;
mod header;
mod kind;
mod message;
mod number;
mod raw;
mod reading;
mod roles;
mod table;
mod typing;

pub use cell::{Cell, find_category, fold};
pub use error::{Error, Fault, Place};
pub use format::Format;
pub use header::Header;
pub use kind::{Kind, Zone};
pub use message::{SETTING_MARK, quoted, respell_settings};
pub use raw::{Cells, Declared, RawTable};
pub use reading::Convention;
pub use roles::{Role, Typing};
pub use table::{Column, NO_CATEGORY, Numeric, Table};
