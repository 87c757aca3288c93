//! The options that say how a command takes its images.

use std::path::Path;

use ncnn_datasets::{ImageOptions, Size};
use ncnn_workflows::sensing::ImageInput;

use crate::cli::options::DataArgs;

#[derive(clap::Args)]
pub(super) struct ImageArgs {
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
    pub(super) fn input(&self, path: &Path) -> ImageInput {
        ImageInput {
            path: path.to_owned(),
            options: ImageOptions { crop: self.crop, resize: self.resize, limit: self.limit },
            data: self.data.settings().folder(),
        }
    }
}
