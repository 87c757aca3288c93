//! Image sets, regression tables, generated data and checked downloads. It does not depend on burn.
//!
//! | Type | Reads |
//! |---|---|
//! | [`ImageSource`] | MNIST, CelebA, phantoms; folders, zips, IDX and `.npy` |
//! | [`TableSource`], [`TableReader`] | the ten regression sets, Friedman's functions; CSV, TSV, whitespace, ARFF and workbooks |
//! | [`MatrixReader`] | numbers in `.npy`, CSV or a workbook |
//!
//! ```
//! use ncnn_datasets::{DataFolder, ImageOptions, ImageSource};
//!
//! let data = DataFolder::new(None, std::env::temp_dir()).with_offline(true);
//! let options = ImageOptions { limit: Some(5), ..ImageOptions::default() };
//! let images = ImageSource::Phantoms.load(&data, &options)?;
//! assert_eq!((images.count(), images.height(), images.width()), (5, 32, 32));
//! # Ok::<(), ncnn_datasets::Error>(())
//! ```

mod catalogue;
mod checksum;
mod download;
mod error;
mod file;
mod folder;
mod images;
mod matrix;
mod npy;
mod tables;

pub use catalogue::{KnownSet, catalogue};
pub use checksum::file_checksum;
pub use error::Error;
pub use file::is_parquet;
pub use folder::DataFolder;
pub use images::{Depth, ImageOptions, ImageSource, Images, Size, write_png};
pub use matrix::{MatrixFormat, MatrixReader};
pub use tables::{ReadOptions, TableFormat, TableReader, TableSource, duration_text};
