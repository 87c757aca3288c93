//! Writing a file whole or not at all.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::Error;

/// Files, each by its path below an output folder.
pub type Files = Vec<(PathBuf, Vec<u8>)>;

/// Where this process's drafts are. Whoever holds it can be sure that none is made or put in place.
fn drafts() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    static DRAFTS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    DRAFTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// New content for a file, which stays as it is until [`commit`](Self::commit).
///
/// A symbolic link is followed. A file that is there keeps its permissions and its hard links, and
/// a pipe or a device is written to. A draft that is dropped leaves nothing, not even a folder.
#[derive(Debug)]
pub struct Draft {
    path: PathBuf,
    target: PathBuf,
    arrival: Arrival,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Arrival {
    Streamed,
    /// A file with other names, or in a folder that takes no new file, cannot be replaced.
    Copied,
    Renamed,
}

/// Where the links that start at `path` end, whether or not a file is there. It is `None` for a
/// stream, as one of the process's own descriptors is whatever it leads to.
fn destination(path: &Path) -> Option<PathBuf> {
    let mut path = path.to_owned();
    // Linux follows as many.
    for _ in 0..40 {
        if path.starts_with("/proc") || path.starts_with("/dev/fd") {
            return None;
        }
        let Ok(next) = path.read_link() else { break };
        path = path.parent().unwrap_or(&path).join(next);
    }
    let is_stream = path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir());
    (!is_stream).then_some(path)
}

/// Whether `path` is a pipe, a device or one of the process's descriptors.
pub fn is_stream(path: &Path) -> bool {
    destination(path).is_none()
}

/// The nearest folder above `path` that exists.
pub fn nearest_folder(path: &Path) -> &Path {
    path.ancestors().skip(1).find(|above| above.exists()).unwrap_or(Path::new("."))
}

#[cfg(unix)]
fn has_other_names(file: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::nlink(file) > 1
}

#[cfg(not(unix))]
fn has_other_names(_: &fs::Metadata) -> bool {
    false
}

/// Only root may give a file away, and others only to their own groups.
#[cfg(unix)]
fn take_owner(file: &File, old: &fs::Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    _ = fchown(file, Some(old.uid()), Some(old.gid()))
        .or_else(|_| fchown(file, None, Some(old.gid())));
}

#[cfg(not(unix))]
fn take_owner(_: &File, _: &fs::Metadata) {}

impl Draft {
    /// Starts a draft of the file at `path`, and gives the open file that holds it.
    pub fn new(path: &Path) -> io::Result<(Self, File)> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(".ncnn-").suffix(".part");
        let target = destination(path);
        // Opening it shows whether it may be written.
        let old = match target.as_ref().map(|target| File::options().append(true).open(target)) {
            Some(Ok(file)) => Some(file.metadata()?),
            Some(Err(cause)) if cause.kind() != io::ErrorKind::NotFound => return Err(cause),
            _ => None,
        };
        let mut drafts = drafts();
        let beside = |target: &Path| match &old {
            // `File::create_new` gives the usual permissions, where `tempfile`'s own files are private.
            None => builder.make_in(nearest_folder(target), |path| File::create_new(path)),
            Some(old) => {
                let draft = builder.tempfile_in(nearest_folder(target))?;
                take_owner(draft.as_file(), old);
                // A file system with no permissions of its own refuses this.
                _ = draft.as_file().set_permissions(old.permissions());
                Ok(draft)
            }
        };
        let (draft, arrival) = match target.as_deref().map(beside) {
            None => (builder.tempfile()?, Arrival::Streamed),
            Some(Ok(draft)) if old.as_ref().is_some_and(has_other_names) => {
                (draft, Arrival::Copied)
            }
            Some(Ok(draft)) => (draft, Arrival::Renamed),
            Some(Err(cause))
                if old.is_some() && cause.kind() == io::ErrorKind::PermissionDenied =>
            {
                (builder.tempfile()?, Arrival::Copied)
            }
            Some(Err(cause)) => return Err(cause.kind().into()),
        };
        let (file, own) = draft.keep()?;
        drafts.insert(own.clone());
        Ok((Self { path: own, target: target.unwrap_or_else(|| path.to_owned()), arrival }, file))
    }

    /// A draft with what `write` puts in it, which is on the disk when this returns.
    pub fn with<T, E: From<io::Error>>(
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> Result<T, E>,
    ) -> Result<(Self, T), E> {
        let (draft, file) = Self::new(path)?;
        let mut writer = BufWriter::new(file);
        let written = write(&mut writer)?;
        writer.into_inner().map_err(io::Error::from)?.sync_data()?;
        Ok((draft, written))
    }

    /// Puts the draft in place. Missing folders are created.
    pub fn commit(self) -> io::Result<()> {
        Self::commit_all(vec![self]).map_err(|(_, cause)| cause)
    }

    /// Puts drafts in place, with those that are most likely to fail first. An error comes with
    /// its file. [`discard_all_then`](Self::discard_all_then) waits for all files or comes before any.
    pub fn commit_all(mut all: Vec<Self>) -> Result<(), (PathBuf, io::Error)> {
        all.sort_by_key(|draft| draft.arrival);
        // A pipe's reader may never come, so nothing waits for a stream.
        let (streams, files) =
            all.split_at(all.partition_point(|it| it.arrival == Arrival::Streamed));
        let place = |draft: &Self| draft.place().map_err(|cause| (draft.target.clone(), cause));
        streams.iter().try_for_each(place)?;
        let _turn = drafts();
        files.iter().try_for_each(place)
    }

    fn place(&self) -> io::Result<()> {
        let copy = |options: &mut fs::OpenOptions| {
            io::copy(&mut File::open(&self.path)?, &mut options.open(&self.target)?).map(drop)
        };
        if self.arrival == Arrival::Streamed {
            return copy(File::options().append(true));
        }
        if self.arrival == Arrival::Renamed {
            self.target.parent().into_iter().try_for_each(fs::create_dir_all)?;
            match fs::rename(&self.path, &self.target) {
                // A file that is mounted on its own, as in a container, is busy.
                Err(cause)
                    if [io::ErrorKind::ResourceBusy, io::ErrorKind::CrossesDevices]
                        .contains(&cause.kind()) => {}
                renamed => return renamed,
            }
        }
        copy(File::options().write(true).truncate(true))
    }

    /// Removes every draft of this process, and calls `end` before any other can be made.
    pub fn discard_all_then<T>(end: impl FnOnce() -> T) -> T {
        let drafts = drafts();
        drafts.iter().for_each(|path| drop(fs::remove_file(path)));
        end()
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
        drafts().remove(&self.path);
    }
}

/// Writes `bytes` to `path` by way of a [`Draft`], so that a reader finds either the old file or the whole new one.
pub fn write_atomic(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write_atomic_with(path, |file| file.write_all(bytes))
}

/// Like [`write_atomic`], for content that is streamed. If `write` fails, the old file stays.
pub fn write_atomic_with<T, E: From<io::Error>>(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<T, E>,
) -> Result<T, E> {
    let (draft, written) = Draft::with(path, write)?;
    draft.commit()?;
    Ok(written)
}

pub(crate) fn save_all(out: &Path, files: Files) -> Result<(), Error> {
    files.into_iter().try_for_each(|(path, bytes)| save(&out.join(path), bytes))
}

/// [`write_atomic`] with an error that names the file.
pub(crate) fn save(path: &Path, bytes: impl AsRef<[u8]>) -> Result<(), Error> {
    write_atomic(path, bytes.as_ref())
        .map_err(|cause| Error::Write { path: path.to_owned(), cause })
}

pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/file.txt");
        write_atomic(&path, b"old").unwrap();
        let failed: io::Result<()> = write_atomic_with(&path, |file| {
            file.write_all(&[0; 100_000])?;
            Err(io::Error::other("disk full"))
        });
        assert!(failed.is_err());
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    }

    #[test]
    fn permissions_are_those_of_an_ordinary_file() {
        let folder = tempfile::tempdir().unwrap();
        let [ours, plain] = ["ours", "plain"].map(|name| folder.path().join(name));
        write_atomic(&ours, b"").unwrap();
        fs::write(&plain, b"").unwrap();
        assert_eq!(ours.metadata().unwrap().permissions(), plain.metadata().unwrap().permissions());
    }
}
