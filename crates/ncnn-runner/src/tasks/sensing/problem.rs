//! Images and matrices from files, for experiments and for `ncnn cs` alike.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use ncnn_cs::{ImageSet, Sensing, Shape, Stop};
use ncnn_datasets::{Images, MatrixReader, Size, file_checksum};
use rand::Rng;

/// The paper's noise, which is the default with a matrix that is drawn.
pub(crate) const NOISE_STD: f32 = 0.01;

pub(crate) fn shape_of(size: Size) -> Shape {
    Shape::new(size.height, size.width)
}

pub(crate) fn image_size(sensing: &Sensing) -> Size {
    let Shape { height, width } = sensing.shape();
    Size { height, width }
}

pub(crate) struct Loaded(pub(crate) Images);

impl ImageSet for Loaded {
    fn count(&self) -> usize {
        self.0.count()
    }

    fn pixels(&self) -> usize {
        self.0.pixels()
    }

    fn write(&self, index: usize, out: &mut [f32]) {
        self.0.write_f32(index, out);
    }
}

pub(crate) enum MatrixSource {
    Gaussian,
    Bernoulli,
    File { path: PathBuf, checksum: String, rows: usize, values: Vec<f32> },
}

impl MatrixSource {
    pub(crate) fn drawn(text: &str) -> Option<Self> {
        match text.to_lowercase().as_str() {
            "gaussian" => Some(Self::Gaussian),
            "bernoulli" => Some(Self::Bernoulli),
            _ => None,
        }
    }

    /// Takes `gaussian` or `bernoulli`, and reads anything else as a path from `base`.
    pub(crate) fn open(text: &str, base: &Path) -> Result<Self, ncnn_datasets::Error> {
        if let Some(drawn) = Self::drawn(text) {
            return Ok(drawn);
        }
        let path = base.join(text);
        let reader = MatrixReader::open(&path)?;
        let (columns, values) = (reader.columns(), reader.read_all()?);
        Ok(Self::File {
            checksum: file_checksum(&path)?,
            rows: values.len() / columns,
            values,
            path,
        })
    }

    pub(crate) fn rows(&self) -> Option<usize> {
        if let Self::File { rows, .. } = self { Some(*rows) } else { None }
    }

    pub(crate) fn sensing(
        &self,
        measurements: usize,
        shape: Shape,
        rng: &mut impl Rng,
    ) -> anyhow::Result<Sensing> {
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
                ensure!(
                    values.len() == rows * pixels,
                    "{}: the matrix has {rows} rows of {} columns, but images of {height}x{width} have {pixels} pixels{turned}",
                    path.display(),
                    values.len() / rows.max(&1)
                );
                Sensing::from_matrix(values.clone(), shape)
                    .with_context(|| path.display().to_string())?
            }
        })
    }
}

/// Why an iterative method stopped: its worst reason, with a count unless all images share it.
pub(crate) fn describe_stops(stops: &[Stop]) -> Option<String> {
    let worst = stops.iter().max()?;
    Some(match stops.iter().filter(|stop| *stop == worst).count() {
        all if all == stops.len() => worst.to_string(),
        some => format!("{worst} on {some} of {} images", stops.len()),
    })
}
