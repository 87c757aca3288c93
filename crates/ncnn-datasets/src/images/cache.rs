//! Keeping a large set's decoded bytes between runs.

use std::io;
use std::path::Path;

use super::collection::Collection;
use super::loading::Loading;
use super::pixels::Planes;
use super::set::Levels;
use super::{Depth, ImageOptions, Images, array};
use crate::array::{ArrayFile, npy};
use crate::checksum::list_checksum;
use crate::{Error, file};

/// Part of every cached file's key. Raise it when decoding changes.
const VERSION: u32 = 1;

/// The images that `load` makes from `source`, from `folder` if it has done so before.
pub(super) fn cached(
    folder: &Path,
    source: &Path,
    loading: &Loading,
    load: impl FnOnce() -> Result<Images, Error>,
) -> Result<Images, Error> {
    let state = match source.is_dir() {
        true => Collection::of_folder(source)?.digest(stamp)?,
        false => stamp(source)?,
    };
    let Loading { options, planes, memory, .. } = *loading;
    let colour = if planes == Planes::Rgb { " colour" } else { "" };
    let key = list_checksum([format!("{VERSION} {options:?} {source:?}{colour}"), state]);
    let path = folder.join(format!("decoded/{}.npy", &key[..32]));
    // Planes of colour are saved as grey images are.
    let as_saved = Loading::grey(ImageOptions::default(), memory);
    let saved = ArrayFile::Npy.open(&path).and_then(|file| array::read(&path, file, &as_saved));
    let images = saved.or_else(|_| {
        tracing::info!("decoding {}", source.display());
        // The cache keeps no names.
        let images = Images { names: Vec::new(), ..load()? };
        if let Err(cause) = save(&path, &images) {
            tracing::warn!("the decoded images are not cached: {}: {cause}", path.display());
        }
        Ok::<_, Error>(images)
    })?;
    // Photographs have 8 bits, whatever is left of them after the crop.
    let depth = images.depth.map(|depth| Depth { largest: depth.largest.max(255.0), ..depth });
    Ok(Images { depth, ..images })
}

/// What changes when a file does.
fn stamp(path: &Path) -> Result<String, Error> {
    let metadata = path.metadata().map_err(Error::io(path))?;
    Ok(format!("{} {:?}", metadata.len(), metadata.modified().ok()))
}

fn save(path: &Path, images: &Images) -> io::Result<()> {
    let Levels::Bytes(bytes) = &images.levels else {
        return Err(io::Error::other("they have more than 8 bits"));
    };
    file::save(
        path,
        &[&npy::header("|u1", images.count(), &[images.height(), images.width()]), bytes],
    )
}
