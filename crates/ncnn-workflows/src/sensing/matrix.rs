//! A sensing matrix that is drawn, or read from a file.

use std::path::PathBuf;

use ncnn_cs::{Sensing, Shape};
use ncnn_datasets::{MatrixReader, file_checksum};
use ncnn_jobs::memory;
use rand::Rng;

use crate::Error;
use crate::error::{At, require};

/// The paper's noise, which is the default with a matrix that is drawn.
pub const NOISE_STD: f32 = 0.01;

/// Where a matrix comes from.
pub enum MatrixSource {
    /// See [`Sensing::gaussian`].
    Gaussian,
    /// See [`Sensing::bernoulli`].
    Bernoulli,
    /// A file that has been read.
    File {
        /// Where it is.
        path: PathBuf,
        /// Its SHA-256.
        checksum: String,
        /// The number of measurements.
        rows: usize,
        /// Row-major.
        values: Vec<f32>,
    },
}

impl MatrixSource {
    /// The kind that is drawn and has this name, if there is one.
    pub fn drawn(text: &str) -> Option<Self> {
        match text.to_lowercase().as_str() {
            "gaussian" => Some(Self::Gaussian),
            "bernoulli" => Some(Self::Bernoulli),
            _ => None,
        }
    }

    /// Takes `gaussian` or `bernoulli`, and reads anything else as a path.
    pub fn open(text: &str) -> Result<Self, Error> {
        Self::drawn(text).map_or_else(|| Self::read(text.into()), Ok)
    }

    /// A matrix that is too large is refused before it is read.
    pub fn read(path: PathBuf) -> Result<Self, Error> {
        let reader = MatrixReader::open(&path)?;
        let rows = reader.expected_rows().max(1);
        let place = || format!("{}: a matrix of {rows} x {}", path.display(), reader.columns());
        Sensing::check_size(rows, Shape::new(1, 1)).at(place)?;
        // Every method needs room for three copies at least.
        memory::require((12 * rows as u64).saturating_mul(reader.columns() as u64)).at(place)?;
        let (columns, values) = (reader.columns(), reader.read_all()?);
        Ok(Self::File {
            checksum: file_checksum(&path)?,
            rows: values.len() / columns,
            values,
            path,
        })
    }

    /// A file's number of measurements.
    pub fn rows(&self) -> Option<usize> {
        if let Self::File { rows, .. } = self { Some(*rows) } else { None }
    }

    /// The matrix for images of this `shape`, with no noise. A file has its own number of `measurements`.
    pub fn sensing(
        &self,
        measurements: usize,
        shape: Shape,
        rng: &mut impl Rng,
    ) -> Result<Sensing, Error> {
        Ok(match self {
            Self::Gaussian => Sensing::gaussian(measurements, shape, rng)?,
            Self::Bernoulli => Sensing::bernoulli(measurements, shape, rng)?,
            Self::File { path, rows, values, .. } => {
                let (Shape { height, width }, pixels) = (shape, shape.pixels());
                let turned = if *rows == pixels {
                    "\n  help: it looks transposed; save one row for each measurement"
                } else {
                    ""
                };
                require!(
                    values.len() == rows * pixels,
                    "{}: the matrix has {rows} rows of {} columns, but images of {height}x{width} have {pixels} pixels{turned}",
                    path.display(),
                    values.len() / rows.max(&1)
                );
                Sensing::from_matrix(values.clone(), shape).in_file(path)?
            }
        })
    }
}
