//! The options that choose a command's patterns.

use std::path::PathBuf;

use ncnn_datasets::Size;
use ncnn_workflows::sensing::{MatrixOptions, PatternSource, PixelOrder};

use crate::cli::options::variant;

#[derive(clap::Args)]
#[group(id = "patterns", multiple = true)]
#[command(next_help_heading = "Patterns")]
pub(super) struct MatrixArgs {
    /// gaussian, bernoulli, scrambled, hadamard or fourier; a (measurements, pixels) matrix as .npy,
    /// CSV, .mat (FILE.mat:NAME) or sparse .npz; or a folder of pattern images
    #[arg(long, value_name = "KIND|FILE")]
    matrix: Option<PathBuf>,
    /// The readings of an image, or of a block
    #[arg(long, value_name = "N")]
    measurements: Option<usize>,
    /// The same, as a share of the pixels, such as 0.1
    #[arg(long, value_name = "R", conflicts_with = "measurements")]
    ratio: Option<f64>,
    /// Measure each block of an image of any size
    #[arg(long, value_name = "N|HxW")]
    block: Option<Size>,
    /// The Hadamard or Fourier coefficients that are read, as an array or an image
    #[arg(long, value_name = "FILE")]
    mask: Option<PathBuf>,
    /// Of Hadamard patterns: hyperbolic (the default), cake-cutting, russian-doll, zigzag, square,
    /// sequency, natural or random; or a file of indices
    #[arg(long, value_name = "NAME|FILE")]
    order: Option<PathBuf>,
    /// How a file counts pixels; MATLAB's image(:) is by column [default: row]
    #[arg(long, value_parser = variant::<PixelOrder>(["row", "column"]))]
    pixel_order: Option<PixelOrder>,
}

impl MatrixArgs {
    pub(super) fn options(&self) -> MatrixOptions {
        MatrixOptions {
            matrix: self.matrix.clone().unwrap_or_else(|| "gaussian".into()),
            measurements: self.measurements,
            ratio: self.ratio,
            block: self.block,
            mask: self.mask.clone(),
            order: self.order.clone(),
            pixel_order: self.pixel_order,
        }
    }

    /// The `model`, if there is one, and else these options.
    pub(super) fn source(&self, model: Option<&PathBuf>, seed: u64) -> PatternSource {
        match model {
            Some(model) => PatternSource::Model(model.clone()),
            None => PatternSource::Matrix(self.options(), seed),
        }
    }
}
