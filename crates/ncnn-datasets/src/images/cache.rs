//! Keeping a large set's decoded bytes between runs.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::collection::Collection;
use super::{ImageOptions, Images, Levels, array};
use crate::checksum::list_checksum;
use crate::file::draft_of;
use crate::{Error, npy};

/// Part of every cached file's key. Raise it when decoding changes.
const VERSION: u32 = 1;

/// The images that `load` makes from `source`, from `folder` if it has done so before.
pub(super) fn cached(
    folder: &Path,
    source: &Path,
    options: &ImageOptions,
    load: impl FnOnce() -> Result<Images, Error>,
) -> Result<Images, Error> {
    let state = match source.is_dir() {
        true => Collection::of_folder(source)?.digest(stamp)?,
        false => stamp(source)?,
    };
    let key = list_checksum([format!("{VERSION} {options:?} {source:?}"), state]);
    let path = folder.join(format!("decoded/{}.npy", &key[..32]));
    array::read(&path, &ImageOptions::default()).or_else(|_| {
        tracing::info!("decoding {}", source.display());
        let images = load()?;
        if let Err(cause) = save(&path, &images) {
            tracing::warn!("the decoded images are not cached: {}: {cause}", path.display());
        }
        Ok(images)
    })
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
    let mut writer = BufWriter::new(draft_of(path)?);
    writer.write_all(&npy::header("|u1", images.count(), &[images.height(), images.width()]))?;
    writer.write_all(bytes)?;
    let draft = writer.into_inner()?;
    draft.as_file().sync_data()?;
    draft.persist(path)?;
    Ok(())
}
