//! The options that choose a command's images.

use std::path::PathBuf;

use ncnn_datasets::{ImageOptions, Size};
use ncnn_workflows::sensing::ImageInput;

use crate::cli::options::DataArgs;

#[derive(clap::Args)]
pub(super) struct ImageArgs {
    /// A folder, a zip, an IDX or .npy file, or mnist, celeba or phantoms
    images: PathBuf,
    /// Keep the centre of each image
    #[arg(long, value_name = "HxW")]
    crop: Option<Size>,
    /// Scale each image, after any crop
    #[arg(long, value_name = "HxW")]
    resize: Option<Size>,
    /// Take only the first images
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    data: DataArgs,
}

impl ImageArgs {
    pub(super) fn input(&self) -> ImageInput {
        ImageInput {
            path: self.images.clone(),
            options: ImageOptions { crop: self.crop, resize: self.resize, limit: self.limit },
            data: self.data.settings().folder(),
        }
    }
}
