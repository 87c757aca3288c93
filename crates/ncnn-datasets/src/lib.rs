//! Image sets, regression tables, generated data and checked downloads.

mod catalogue;
mod checksum;
mod download;
mod error;
mod file;
mod folder;

pub use catalogue::{KnownSet, catalogue};
pub use checksum::file_checksum;
pub use error::Error;
pub use folder::DataFolder;
