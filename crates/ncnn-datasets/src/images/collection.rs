//! Image files in a folder or a zip.

use std::cmp::Ordering;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use image::ImageFormat;
use ncnn_columns::setting;
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};
use zip::ZipArchive;
use zip::read::ZipArchiveMetadata;
use zip::result::ZipResult;

use super::decode::decode;
use super::fault::Fault;
use super::gather::{Runs, gather};
use super::loading::Loading;
use super::{Images, Size};
use crate::checksum::list_checksum;
use crate::file::read_up_to;
use crate::{Error, file_checksum};

type Archive = ZipArchive<BufReader<File>>;

/// The image files under one path, in the order of their names, where 2 comes before 10.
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

fn resize_help(size: Size) -> String {
    format!(
        "help: bring all to one size with {} (`resize` in an experiment file), or with {}",
        setting!("resize = \"{size}\""),
        setting!("crop")
    )
}

fn natural_order(one: &Path, other: &Path) -> Ordering {
    let parts =
        one.iter().zip(other).map(|(one, other)| alphanumeric_sort::compare_os_str(one, other));
    parts.chain([one.cmp(other)]).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

impl Collection {
    pub(super) fn of_folder(root: &Path) -> Result<Self, Error> {
        let walk = WalkDir::new(root).follow_links(true).min_depth(1).into_iter();
        let mut entries = Vec::new();
        // The charts of an experiment on this folder are not among its images.
        let is_results =
            |entry: &DirEntry| entry.file_type().is_dir() && entry.path().join(".views").is_dir();
        for entry in walk.filter_entry(|entry| !is_litter(entry.file_name()) && !is_results(entry))
        {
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
        entries.par_sort_unstable_by(|(one, _), (other, _)| natural_order(one, other));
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

    /// Every page of one file.
    fn pages(&self, bytes: Vec<u8>, index: usize, loading: &Loading) -> Result<Runs, Fault> {
        let planes = loading.planes.count();
        let mut pages = Runs::default();
        decode(bytes, loading, |page| {
            let page = loading.options.reshape_all(page).map_err(Fault::Other)?;
            let number = pages.planes() / planes + 1;
            if let Some(size) =
                pages.first_size().filter(|&it| it != page.size && !loading.is_mixed)
            {
                let cause = format!("page {number} is {}, but the first is {size}", page.size);
                return Err(Fault::Other(format!("{cause}\n  {}", resize_help(size))));
            }
            pages.push(page);
            Ok(Some(number) != loading.options.limit)
        })?;
        let (name, count) = (self.entries[index].0.display(), pages.planes() / planes);
        let mut names = (1..=count).map(|page| match count {
            1 => name.to_string(),
            _ => format!("{name}, page {page}"),
        });
        for run in pages.iter_mut() {
            run.names = names.by_ref().take(run.count() / planes).collect();
        }
        Ok(pages)
    }

    /// The images as runs of one size, of which there is one unless sizes may be mixed.
    pub(super) fn load(&self, loading: &Loading) -> Result<Vec<Images>, Error> {
        let memory = loading.memory;
        let make = |archive: &mut Option<Archive>, index| {
            let invalid = |cause: String| Error::invalid(&self.path(index), cause);
            let bytes = self.read(archive, index, memory).map_err(|it| invalid(it.to_string()))?;
            self.pages(bytes, index, loading).map_err(|fault| invalid(fault.to_string()))
        };
        let misfit = |index, found, size| {
            let cause = format!(
                "the image is {found}, but {} is {size}\n  {}",
                self.entries[0].0.display(),
                resize_help(size)
            );
            Error::invalid(&self.path(index), cause)
        };
        gather(self.entries.len(), loading, || None, make, misfit)
    }

    fn read(
        &self,
        archive: &mut Option<Archive>,
        index: usize,
        memory: u64,
    ) -> io::Result<Vec<u8>> {
        let whole = |file: &mut dyn Read, length: u64| match length {
            // The file and its pixels are held side by side.
            _ if length <= memory / 2 => read_up_to(file, length as usize + 1),
            _ => Err(io::Error::other(format!(
                "its {:.1} GB are too much for the memory",
                length as f64 / 1e9
            ))),
        };
        match &self.zip {
            None => {
                let mut file = File::open(self.path(index))?;
                let length = file.metadata()?.len();
                whole(&mut file, length)
            }
            Some(metadata) => {
                let archive = match archive {
                    Some(archive) => archive,
                    None => archive.insert(self.reopen(metadata)?),
                };
                let mut entry = archive.by_index(self.entries[index].1)?;
                let length = entry.size();
                whole(&mut entry, length)
            }
        }
    }

    /// Another reader of the zip, which does not parse its directory again.
    fn reopen(&self, metadata: &Arc<ZipArchiveMetadata>) -> ZipResult<Archive> {
        let file = BufReader::new(File::open(&self.root)?);
        // SAFETY: `metadata` must describe the archive that `file` holds. The one caller passes
        // `self.zip`, which only `of_zip` fills, from the file at `self.root`, and neither field
        // changes afterwards. If the file itself is replaced, entries fail their header or CRC
        // check: the constructor only stores its arguments, so no memory is at stake.
        Ok(unsafe { Archive::unsafe_new_with_metadata(file, Arc::clone(metadata)) })
    }
}
