//! Image files in a folder or a zip.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use image::ImageFormat;
use rayon::prelude::*;
use walkdir::WalkDir;
use zip::ZipArchive;
use zip::read::ZipArchiveMetadata;
use zip::result::ZipResult;

use super::decode::decode;
use super::reshape::gather;
use super::{ImageOptions, Images};
use crate::checksum::list_checksum;
use crate::file::read_up_to;
use crate::{Error, file_checksum};

const MAX_FILE_BYTES: usize = 1 << 30;

type Archive = ZipArchive<BufReader<File>>;

/// The image files under one path, in the order of their names.
pub(super) struct Collection {
    root: PathBuf,
    /// Each file's path below `root`, and its index if `root` is a zip.
    entries: Vec<(PathBuf, usize)>,
    zip: Option<Arc<ZipArchiveMetadata>>,
}

/// Whether a file or folder is one that an operating system leaves behind.
fn is_litter(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || name == "__MACOSX"
}

impl Collection {
    pub(super) fn of_folder(root: &Path) -> Result<Self, Error> {
        let walk = WalkDir::new(root).follow_links(true).min_depth(1).into_iter();
        let mut entries = Vec::new();
        for entry in walk.filter_entry(|entry| !is_litter(entry.file_name())) {
            let entry = entry.map_err(|cause| Error::invalid(root, cause))?;
            if let (true, Ok(name)) = (entry.file_type().is_file(), entry.path().strip_prefix(root))
            {
                entries.push((name.to_owned(), 0));
            }
        }
        Self::new(root, entries, None)
    }

    pub(super) fn of_zip(root: &Path) -> Result<Self, Error> {
        let file = BufReader::new(File::open(root).map_err(Error::io(root))?);
        let archive = Archive::new(file).map_err(|cause| {
            Error::invalid(root, format!("the zip is damaged or cut short: {cause}"))
        })?;
        let names = archive.file_names_raw().map(String::from_utf8_lossy).enumerate();
        let entries = names
            .filter(|(_, name)| !name.ends_with('/'))
            .map(|(index, name)| (name.trim_start_matches("./").replace('\\', "/").into(), index))
            .filter(|(name, _): &(PathBuf, _)| !name.iter().any(is_litter));
        Self::new(root, entries.collect(), Some(archive.metadata()))
    }

    pub(super) fn of_file(path: &Path) -> Self {
        Self { root: PathBuf::new(), entries: vec![(path.to_owned(), 0)], zip: None }
    }

    fn new(
        root: &Path,
        mut entries: Vec<(PathBuf, usize)>,
        zip: Option<Arc<ZipArchiveMetadata>>,
    ) -> Result<Self, Error> {
        // Formats that cannot be decoded stay in the list: an error is better than a gap.
        entries.retain(|(name, _)| ImageFormat::from_path(name).is_ok());
        entries.par_sort_unstable();
        if entries.is_empty() {
            return Err(Error::invalid(root, "it holds no PNG, JPEG, PNM, BMP or TIFF file"));
        }
        Ok(Self { root: root.to_owned(), entries, zip })
    }

    fn path(&self, index: usize) -> PathBuf {
        self.root.join(&self.entries[index].0)
    }

    /// One checksum of every file's name and of what `describe` says about it.
    pub(super) fn digest(
        &self,
        describe: fn(&Path) -> Result<String, Error>,
    ) -> Result<String, Error> {
        let line = |(name, _): &(PathBuf, usize)| {
            Ok(format!("{} {}", describe(&self.root.join(name))?, name.display()))
        };
        Ok(list_checksum(self.entries.par_iter().map(line).collect::<Result<Vec<_>, Error>>()?))
    }

    pub(super) fn checksum(&self) -> Result<String, Error> {
        self.digest(file_checksum)
    }

    pub(super) fn load(&self, options: &ImageOptions) -> Result<Images, Error> {
        let make = |archive: &mut Option<Archive>, index| {
            let invalid = |cause| Error::invalid(&self.path(index), cause);
            let bytes = self.read(archive, index).map_err(|cause| invalid(cause.to_string()))?;
            let image = decode(&bytes).map_err(|cause| {
                let cause = cause.to_string();
                invalid(format!(
                    "the image is damaged, cut short or of an unknown kind: {}\n  \
                     help: replace or remove it; PNG, JPEG, PNM, BMP and TIFF are read",
                    cause.trim()
                ))
            })?;
            options.reshape(image).map_err(invalid)
        };
        let misfit = |index, found, size| {
            let cause = format!(
                "the image is {found}, but {} is {size}\n  help: bring all to one size with \
                 `--resize {size}` (`resize` in an experiment file), or with `--crop`",
                self.entries[0].0.display()
            );
            Error::invalid(&self.path(index), cause)
        };
        gather(options.taken(self.entries.len()), || None, make, misfit)
    }

    fn read(&self, archive: &mut Option<Archive>, index: usize) -> io::Result<Vec<u8>> {
        match &self.zip {
            None => read_up_to(File::open(self.path(index))?, MAX_FILE_BYTES),
            Some(metadata) => {
                let archive = match archive {
                    Some(archive) => archive,
                    None => archive.insert(self.reopen(metadata)?),
                };
                read_up_to(archive.by_index(self.entries[index].1)?, MAX_FILE_BYTES)
            }
        }
    }

    /// Another reader of the zip, which does not parse its directory again.
    fn reopen(&self, metadata: &Arc<ZipArchiveMetadata>) -> ZipResult<Archive> {
        let file = BufReader::new(File::open(&self.root)?);
        // SAFETY: `metadata` was read from this file.
        Ok(unsafe { Archive::unsafe_new_with_metadata(file, Arc::clone(metadata)) })
    }
}
