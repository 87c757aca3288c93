//! What a request says of its patterns.

use std::path::{Path, PathBuf};

use ncnn_cs::{HadamardOrder, Shape};
use ncnn_datasets::{Size, array_file};
use serde::de::value::{Error as NameError, StrDeserializer};
use serde::{Deserialize, Serialize};

/// The paper's noise, which is the default for training with patterns that are built in.
pub const NOISE_STD: f32 = 0.01;

/// How a file counts an image's pixels, or its coefficients.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PixelOrder {
    /// Row by row, as NumPy's `image.ravel()`.
    #[default]
    Row,
    /// Column by column, as MATLAB's `image(:)`.
    Column,
}

impl PixelOrder {
    /// The row-by-row index of the pixel that has this `index` in this order.
    pub(super) fn place(self, index: usize, shape: Shape) -> usize {
        match self {
            Self::Row => index,
            Self::Column => index % shape.height * shape.width + index / shape.height,
        }
    }
}

/// Which patterns measure an image.
#[derive(Clone, Debug, Default)]
pub struct MatrixOptions {
    /// `gaussian`, `bernoulli`, `scrambled`, `hadamard` or `fourier`; or a file of a dense or sparse
    /// (measurements, pixels) matrix, or a folder of pattern images.
    pub matrix: PathBuf,
    /// The readings of an image, or of a block.
    pub measurements: Option<usize>,
    /// The same, as a share of its pixels.
    pub ratio: Option<f64>,
    /// With this, the patterns measure each block of an image of any size.
    pub block: Option<Size>,
    /// A file that marks the Hadamard or Fourier coefficients that are read.
    pub mask: Option<PathBuf>,
    /// The name of a [`HadamardOrder`], or a file of the coefficients' indices.
    pub order: Option<PathBuf>,
    /// Of a matrix's columns, a mask's readings, or a file's indices.
    pub pixel_order: Option<PixelOrder>,
}

/// The patterns that need no file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum BuiltIn {
    Gaussian,
    Bernoulli,
    Scrambled,
    Hadamard,
    Fourier,
}

/// What `text` is the name of, in any letter case.
fn named<T: for<'a> Deserialize<'a>>(text: &Path) -> Option<T> {
    let name = text.to_str()?.to_lowercase().replace(['_', ' '], "-");
    T::deserialize(StrDeserializer::<NameError>::new(&name)).ok()
}

impl MatrixOptions {
    pub(super) fn built_in(&self) -> Option<BuiltIn> {
        named(&self.matrix)
    }

    pub(super) fn named_order(&self) -> Option<HadamardOrder> {
        named(self.order.as_ref()?)
    }

    /// Whether the matrix is read from a file or a folder.
    pub fn is_file(&self) -> bool {
        self.built_in().is_none()
    }

    /// Whether the operator is a dense matrix that is drawn.
    pub fn is_drawn(&self) -> bool {
        matches!(self.built_in(), Some(BuiltIn::Gaussian | BuiltIn::Bernoulli))
    }

    /// Each field that names a file, with its own name.
    pub fn paths_mut(&mut self) -> Vec<(&'static str, &mut PathBuf)> {
        let [has_matrix, has_order] = [self.is_file(), self.named_order().is_none()];
        let paths = [
            ("matrix", has_matrix.then_some(&mut self.matrix)),
            ("mask", self.mask.as_mut()),
            ("order", self.order.as_mut().filter(|_| has_order)),
        ];
        paths.into_iter().filter_map(|(name, path)| Some((name, path?))).collect()
    }

    /// The files and folders that are read.
    pub fn files(&self) -> Vec<PathBuf> {
        self.clone().paths_mut().into_iter().map(|(_, path)| array_file(path).to_owned()).collect()
    }

    /// A field that is out of range, or does not go with the others, and why.
    pub fn conflict(&self) -> Option<(&'static str, &'static str)> {
        let kind = self.built_in();
        let has_coefficients = matches!(kind, Some(BuiltIn::Hadamard | BuiltIn::Fourier));
        let has_file = self.mask.is_some() || self.order.is_some() && self.named_order().is_none();
        let conflicts = [
            ("measurements", self.measurements == Some(0), "must be at least 1"),
            (
                "ratio",
                self.ratio.is_some_and(|ratio| !(ratio > 0.0 && ratio <= 1.0)),
                "must be above 0 and at most 1, as 0.1 is for 10%",
            ),
            (
                "ratio",
                self.ratio.is_some() && self.measurements.is_some(),
                "and the number of measurements say the same thing; give one",
            ),
            ("mask", self.mask.is_some() && !has_coefficients, "is for `hadamard` and `fourier`"),
            ("order", self.order.is_some() && !has_coefficients, "is for `hadamard` and `fourier`"),
            (
                "order",
                self.order.is_some() && self.mask.is_some(),
                "and a mask both choose the coefficients; give one",
            ),
            (
                "order",
                self.named_order().is_some() && kind == Some(BuiltIn::Fourier),
                "must be a file of indices, for `fourier`",
            ),
            (
                "pixel_order",
                self.pixel_order == Some(PixelOrder::Column) && kind.is_some() && !has_file,
                "is for a matrix, a mask or an order that is in a file",
            ),
        ];
        conflicts.into_iter().find(|(_, holds, _)| *holds).map(|(key, _, why)| (key, why))
    }

    /// Whether nothing says how many readings there are.
    pub fn lacks_count(&self) -> bool {
        self.clone().paths_mut().is_empty() && self.measurements.is_none() && self.ratio.is_none()
    }

    /// The readings that are asked for of so many `pixels`.
    pub(super) fn count(&self, pixels: usize) -> Option<usize> {
        let of_ratio = |ratio: f64| ((ratio * pixels as f64).round() as usize).max(1);
        self.measurements.or(self.ratio.map(of_ratio))
    }
}
