//! A user's table in any format.

mod labelled;
mod parquet;
mod reading;

pub use labelled::{Columns, Labelled};
pub(crate) use parquet::Edition;
pub use parquet::is_caught;
pub(crate) use reading::AnyTable;
pub use reading::{Dates, Decimal, Reading};
