//! Where images come from.

use std::path::{Path, PathBuf};

use super::collection::Collection;
use super::gather::{Runs, gather};
use super::loading::Loading;
use super::pixels::Planes;
use super::{ImageOptions, Images, Size, array, cache, idx, phantom};
use crate::array::ArrayFile;
use crate::array_path::{array_file, has_extension};
use crate::catalogue::{CELEBA, MNIST};
use crate::file::{self, Signature};
use crate::{DataFolder, Error, KnownSet, MatrixReader, file_checksum};

const CELEBA_CROP: Size = Size::square(64);

/// A set of images that has not been loaded yet.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum ImageSource {
    /// The 60,000 images of MNIST's training file.
    Mnist,
    /// CelebA's aligned faces. With neither a crop nor a new size, the central 64x64 pixels.
    CelebA,
    /// Generated ellipse phantoms: 10,000 of 32x32, or as many as the limit at the new size.
    Phantoms,
    /// A folder, a zip, one image, an IDX or CSV file, or an array in `.npy`, `.npz` or `.mat`.
    /// `FILE.npz:NAME` or `FILE.mat:NAME` picks one of several arrays.
    Path(PathBuf),
}

impl ImageSource {
    /// Takes `mnist`, `celeba` or `phantoms`, and anything else as a path from `base`.
    pub fn parse(text: &str, base: &Path) -> Self {
        [Self::Mnist, Self::CelebA, Self::Phantoms]
            .into_iter()
            .find(|known| known.name().eq_ignore_ascii_case(text))
            .unwrap_or_else(|| Self::Path(base.join(text)))
    }

    /// The name for tables. A file's name is never that of a known set.
    pub fn name(&self) -> String {
        match self {
            Self::Mnist => MNIST.name.to_owned(),
            Self::CelebA => CELEBA.name.to_owned(),
            Self::Phantoms => "phantoms".to_owned(),
            Self::Path(path) => file::name_for_tables(path, |stem| {
                !matches!(Self::parse(stem, Path::new("")), Self::Path(_))
            }),
        }
    }

    /// The images' size under default options, if it is known without reading them.
    pub fn known_size(&self) -> Option<Size> {
        match self {
            Self::Mnist => Some(Size::square(28)),
            Self::CelebA => Some(CELEBA_CROP),
            Self::Phantoms => Some(phantom::SIZE),
            Self::Path(_) => None,
        }
    }

    /// A text that changes whenever the images do. A known set is fetched if it is absent.
    pub fn checksum(&self, data: &DataFolder) -> Result<String, Error> {
        let path = match self {
            Self::Phantoms => return Ok(phantom::VERSION.to_owned()),
            Self::Mnist => return data.checksum(&MNIST),
            Self::CelebA => &locate(&CELEBA, data)?,
            Self::Path(path) => path,
        };
        match path.is_dir() {
            true => Collection::of_folder(path)?.checksum(),
            false => file_checksum(path),
        }
    }

    /// Refuses an array that [`load`](Self::load) would refuse for its shape or size, from its header alone.
    pub fn check_header(&self, data: &DataFolder, options: &ImageOptions) -> Result<(), Error> {
        if let Self::Path(path) = self
            && let Some(kind) = ArrayFile::of_file(path)?
        {
            array::Stack::new(path, kind.open(path)?, &Loading::grey(*options, data.memory()))?;
        }
        Ok(())
    }

    /// Reads the images, in parallel on the current rayon pool.
    pub fn load(&self, data: &DataFolder, options: &ImageOptions) -> Result<Images, Error> {
        self.load_runs(data, &Loading::grey(*options, data.memory())).map(only_run)
    }

    /// As [`load`](Self::load), with three planes for each image: red, green and blue. Those of a
    /// grey image are equal. The limit counts images, and an array of shape (height, width, 3) is
    /// one image.
    pub fn load_colour(&self, data: &DataFolder, options: &ImageOptions) -> Result<Images, Error> {
        let loading = Loading { planes: Planes::Rgb, ..Loading::grey(*options, data.memory()) };
        self.load_runs(data, &loading).map(only_run)
    }

    /// As [`load`](Self::load), for images that may differ in size. They keep their order, as runs
    /// of one size, and all have the same [`depth`](Images::depth).
    pub fn load_mixed(
        &self,
        data: &DataFolder,
        options: &ImageOptions,
    ) -> Result<Vec<Images>, Error> {
        let is_mixed = options.crop.or(options.resize).is_none();
        self.load_runs(data, &Loading { is_mixed, ..Loading::grey(*options, data.memory()) })
    }

    fn load_runs(&self, data: &DataFolder, loading: &Loading) -> Result<Vec<Images>, Error> {
        let options = loading.options;
        options.check()?;
        let one_size = Loading { is_mixed: false, ..*loading };
        match self {
            Self::Mnist => read(&locate(&MNIST, data)?, &one_size),
            Self::CelebA => {
                let path = locate(&CELEBA, data)?;
                let crop = options.crop.or(options.resize.is_none().then_some(CELEBA_CROP));
                let loading = Loading { options: ImageOptions { crop, ..options }, ..one_size };
                let decode = || read(&path, &loading).map(only_run);
                Ok(vec![cache::cached(data.cache(), &path, &loading, decode)?])
            }
            Self::Phantoms => {
                let size = options.resize.filter(|_| options.crop.is_none());
                let draw = |_: &mut (), index| {
                    let image = phantom::draw(index, size.unwrap_or(phantom::SIZE));
                    let image = options.reshape_all(image).map_err(Error::Setting)?;
                    Ok(Runs::of(image.repeated(loading.planes.count())))
                };
                let count = options.limit.unwrap_or(phantom::COUNT);
                gather(
                    count,
                    &one_size,
                    || (),
                    draw,
                    |_, _, _| unreachable!("phantoms have one size"),
                )
            }
            Self::Path(path) => read(path, loading),
        }
    }
}

fn only_run(mut runs: Vec<Images>) -> Images {
    runs.pop().expect("images of one size are one run")
}

fn locate(set: &KnownSet, data: &DataFolder) -> Result<PathBuf, Error> {
    let path = data.fetch(set)?;
    if path.is_file() && file::open(&path)?.0 == Signature::WebPage {
        return Err(web_page(&path, &data.help(set)));
    }
    Ok(path)
}

fn web_page(path: &Path, help: &str) -> Error {
    let cause = "this is a web page, as a download leaves when it meets a quota or a sign-in";
    Error::invalid(path, format!("{cause}\n  help: {help}"))
}

fn read(path: &Path, loading: &Loading) -> Result<Vec<Images>, Error> {
    if path.is_dir() {
        return Collection::of_folder(path)?.load(loading);
    }
    let invalid = |cause| Error::invalid(path, cause);
    let (signature, bytes) = file::open(array_file(path))?;
    if let Some(kind) = ArrayFile::of(path, signature) {
        return Ok(vec![array::read(path, kind.open(path)?, loading)?]);
    }
    match signature {
        Signature::Idx => {
            let images = idx::read(bytes, loading).map_err(invalid)?;
            if images.count() == 0 {
                return Err(invalid("it holds no images".to_owned()));
            }
            let images = loading.options.reshape_all(images).map_err(invalid)?;
            Ok(vec![images.repeated(loading.planes.count())])
        }
        Signature::Zip => Collection::of_zip(path)?.load(loading),
        Signature::WebPage if path.ends_with(CELEBA.file_name()) => {
            Err(web_page(path, &format!("get {}", CELEBA.origin())))
        }
        Signature::WebPage => Err(web_page(path, "get the file again, in a browser")),
        _ if image::ImageFormat::from_path(path).is_ok() => Collection::of_file(path).load(loading),
        _ if ["csv", "tsv", "txt"].iter().any(|extension| has_extension(path, extension)) => {
            Ok(vec![array::read(path, MatrixReader::open(path)?.into_array()?, loading)?])
        }
        _ => Err(invalid(
            "this is not a folder, a zip, IDX, .npy, .npz, .mat, CSV or an image".to_owned(),
        )),
    }
}
