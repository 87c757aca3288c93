//! `ncnn cs`: compressive sensing on the user's own images.

mod measure;
mod pictures;
mod readings;
mod recover;
mod train;

use std::path::{Path, PathBuf};

use anyhow::Context;
use ncnn_cs::Method;
use ncnn_datasets::{ImageOptions, ImageSource, Size};

use super::DataArgs;
use crate::backend::with_backend;
use crate::tasks::sensing::problem::Loaded;

#[derive(clap::Subcommand)]
pub(super) enum CsCommand {
    /// Learn a decoder from images
    Train(train::Train),
    /// Simulate the readings of images, with a model's matrix
    Measure(measure::Measure),
    /// Turn readings into images
    Recover(recover::Recover),
}

impl CsCommand {
    pub(super) fn run(&self) -> anyhow::Result<()> {
        match self {
            Self::Train(command) => {
                command.backend.probe()?;
                with_backend!(command.backend, |B, device| command.run::<B>(&device))
            }
            Self::Measure(command) => command.run(),
            Self::Recover(command) => {
                command.backend.probe()?;
                with_backend!(command.backend, |B, device| command.run::<B>(&device))
            }
        }
    }
}

#[derive(Clone, clap::Args)]
struct ImageArgs {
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
    /// A path that exists wins over a known set's name.
    fn source(&self) -> ImageSource {
        match self.images.to_str().filter(|_| !self.images.exists()) {
            Some(text) => ImageSource::parse(text, Path::new("")),
            None => ImageSource::Path(self.images.clone()),
        }
    }

    fn options(&self) -> ImageOptions {
        ImageOptions { crop: self.crop, resize: self.resize, limit: self.limit }
    }

    fn load(&self) -> anyhow::Result<Loaded> {
        Ok(Loaded(self.source().load(&self.data.folder(), &self.options())?))
    }

    /// The first image, once all that the header says has been checked.
    fn first(&self) -> anyhow::Result<Loaded> {
        self.source().check_header(&self.data.folder(), &self.options())?;
        Self { limit: Some(1), ..self.clone() }.load()
    }
}

fn read_model<T>(
    path: &Path,
    load: impl FnOnce(&[u8]) -> Result<T, ncnn_cs::Error>,
) -> anyhow::Result<T> {
    let length = path.metadata().map_or(0, |file| file.len());
    crate::memory::require(2 * length).with_context(|| path.display().to_string())?;
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    load(&bytes).with_context(|| path.display().to_string())
}

fn method(name: &str, set: &[(String, toml::Value)]) -> anyhow::Result<Method> {
    let method: Method = super::shared::method(name, set)?;
    method.check(None)?;
    Ok(method)
}
