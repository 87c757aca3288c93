//! Image sets, regression tables, generated data and checked downloads. It does not depend on burn.
//!
//! | Type | Reads |
//! |---|---|
//! | [`ImageSource`] | MNIST, CelebA, phantoms; folders, zips, IDX, arrays and CSV |
//! | [`TableSource`], [`TableReader`] | the ten regression sets, Friedman's functions; CSV, TSV, whitespace, ARFF and workbooks |
//! | [`MatrixReader`] | real or complex numbers in `.npy`, `.npz` or `.mat`; CSV or a workbook |
//! | [`SparseRows`] | SciPy's and MATLAB's sparse matrices |
//!
//! [`ArrayWriter`] writes `.npy`, CSV, `.mat` and TIFF, and [`write_png`] an image.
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

mod array;
mod array_path;
mod catalogue;
mod checksum;
mod download;
mod error;
mod file;
mod folder;
mod images;
mod matrix;
mod tables;
mod write;

pub use array::SparseRows;
pub use array_path::array_file;
pub use catalogue::{KnownSet, catalogue};
pub use checksum::file_checksum;
pub use error::Error;
pub use file::is_parquet;
pub use folder::DataFolder;
pub use images::{
    Depth, ImageOptions, ImageSource, Images, Size, write_colour_png, write_png, write_png16,
};
pub use matrix::MatrixReader;
pub use tables::{ReadOptions, TableFormat, TableReader, TableSource, duration_text};
pub use write::{ArrayFormat, ArrayLayout, ArrayWriter, MatrixFormat};
