//! Where images come from.

use std::path::{Path, PathBuf};

use super::collection::Collection;
use super::reshape::gather;
use super::{ImageOptions, Images, Size, array, cache, idx, phantom};
use crate::catalogue::{CELEBA, MNIST};
use crate::file::{self, Signature};
use crate::{DataFolder, Error, KnownSet, file_checksum};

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
    /// A folder, a zip, an IDX or `.npy` file, or one image.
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
        match self {
            Self::Path(path) if path.is_file() && file::open(path)?.0 == Signature::Npy => {
                array::Stack::open(path, options, data.memory()).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// Reads the images, in parallel on the current rayon pool.
    pub fn load(&self, data: &DataFolder, options: &ImageOptions) -> Result<Images, Error> {
        options.check()?;
        let memory = data.memory();
        match self {
            Self::Mnist => read(&locate(&MNIST, data)?, options, memory),
            Self::CelebA => {
                let path = locate(&CELEBA, data)?;
                let crop = options.crop.or(options.resize.is_none().then_some(CELEBA_CROP));
                let options = ImageOptions { crop, ..*options };
                cache::cached(data.cache(), &path, &options, memory, || {
                    read(&path, &options, memory)
                })
            }
            Self::Phantoms => {
                let size = options.resize.filter(|_| options.crop.is_none());
                let draw = |_: &mut (), index| {
                    let image = phantom::draw(index, size.unwrap_or(phantom::SIZE));
                    options.reshape(image).map_err(Error::Setting)
                };
                let count = options.limit.unwrap_or(phantom::COUNT);
                gather(
                    count,
                    None,
                    memory,
                    || (),
                    draw,
                    |_, _, _| unreachable!("phantoms have one size"),
                )
            }
            Self::Path(path) => read(path, options, memory),
        }
    }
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

fn read(path: &Path, options: &ImageOptions, memory: u64) -> Result<Images, Error> {
    if path.is_dir() {
        return Collection::of_folder(path)?.load(options, memory);
    }
    let invalid = |cause| Error::invalid(path, cause);
    let images = match file::open(path)? {
        (Signature::Idx, bytes) => idx::read(bytes, options, memory).map_err(invalid)?,
        (Signature::Npy, _) => return array::read(path, options, memory),
        (Signature::Zip, _) => return Collection::of_zip(path)?.load(options, memory),
        (Signature::WebPage, _) if path.ends_with(CELEBA.file_name()) => {
            return Err(web_page(path, &format!("get {}", CELEBA.origin())));
        }
        (Signature::WebPage, _) => return Err(web_page(path, "get the file again, in a browser")),
        _ if image::ImageFormat::from_path(path).is_ok() => {
            return Collection::of_file(path).load(options, memory);
        }
        _ => return Err(invalid("this is not a folder, a zip, IDX, .npy or an image".to_owned())),
    };
    match images.count() {
        0 => Err(invalid("it holds no images".to_owned())),
        _ => options.reshape_all(images).map_err(invalid),
    }
}
