//! Images and matrices from files, for experiments and for `ncnn cs` alike.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use ncnn_cs::{ImageSet, Levels, Sensing, Shape, Stop, WholeNumbers};
use ncnn_datasets::{Images, MatrixReader, Size, file_checksum};
use rand::Rng;

use crate::memory;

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

    fn whole_numbers(&self) -> Option<WholeNumbers> {
        self.0.depth().map(|depth| WholeNumbers { white: depth.white(), bounds: depth.bounds() })
    }
}

impl Loaded {
    /// What PSNR, SSIM and pictures take for black and white, in words.
    pub(crate) fn describe(&self, levels: Levels) -> String {
        let white = self.0.depth().map_or(1.0, |depth| depth.white());
        let (black, white) = (levels.black * white, levels.white * white);
        let bits = (f64::from(white) + 1.0).log2();
        match (self.0.depth(), black == 0.0 && (bits - bits.round()).abs() < 1e-6) {
            (Some(_), true) => format!("{bits:.0}-bit levels, from 0 to {white}"),
            _ => format!("levels from {black} to {white}"),
        }
    }

    /// Refuses an array that was read as one image, where a set of them is needed.
    pub(crate) fn require_set(&self) -> anyhow::Result<()> {
        self.0.doubt().map_or(Ok(()), |doubt| Err(anyhow::anyhow!("{doubt}")))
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

    /// Takes `gaussian` or `bernoulli`, and reads anything else as a path.
    pub(crate) fn open(text: &str) -> anyhow::Result<Self> {
        Self::drawn(text).map_or_else(|| Self::read(text.into()), Ok)
    }

    /// A matrix that is too large is refused before it is read.
    pub(crate) fn read(path: PathBuf) -> anyhow::Result<Self> {
        let reader = MatrixReader::open(&path)?;
        let rows = reader.expected_rows().max(1);
        // Every method needs room for three copies at least.
        Sensing::check_size(rows, Shape::new(1, 1))
            .map_err(anyhow::Error::from)
            .and_then(|()| {
                memory::require((12 * rows as u64).saturating_mul(reader.columns() as u64))
            })
            .with_context(|| {
                format!("{}: a matrix of {rows} x {}", path.display(), reader.columns())
            })?;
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
