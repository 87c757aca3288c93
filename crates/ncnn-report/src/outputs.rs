//! The one way in which a piece of work's files get to their places.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use rayon::iter::ParallelIterator;

use crate::{Draft, Error, is_own_picture, is_stream, nearest_folder};

/// The outputs of one piece of work. None may be one of its inputs, and none is in place before
/// [`commit`](Self::commit).
#[derive(Debug, Default)]
pub struct Outputs {
    inputs: Vec<PathBuf>,
    drafts: Vec<Draft>,
    stale: Vec<PathBuf>,
}

#[cfg(unix)]
fn is_same_file(one: &Path, other: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    identity(one).is_some_and(|one| Some(one) == identity(other))
}

#[cfg(not(unix))]
fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

/// Whether a file that need not exist yet lies in `folder` or below it.
pub fn is_within(path: &Path, folder: &Path) -> bool {
    let (own, folder) = (nearest_folder(path).canonicalize(), folder.canonicalize());
    own.is_ok_and(|own| folder.is_ok_and(|folder| own.starts_with(folder)))
}

/// Whether what is written to `path` goes to the process's standard output.
pub fn is_standard_output(path: &Path) -> bool {
    is_stream(path) && is_same_file(path, Path::new("/dev/stdout"))
}

/// Removes a file. One that is not there is as good as removed.
pub fn remove_if_present(path: &Path) -> Result<(), Error> {
    match std::fs::remove_file(path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
            Err(Error::Remove { path: path.to_owned(), cause })
        }
        _ => Ok(()),
    }
}

fn cannot_write(path: &Path) -> impl Fn(io::Error) -> Error {
    |cause| Error::Write { path: path.to_owned(), cause }
}

fn refuse(path: &Path, reason: impl Into<String>) -> Result<(), Error> {
    Err(Error::Refused { path: path.to_owned(), reason: reason.into() })
}

/// A writer whose errors name its file.
struct Named<'a> {
    file: &'a mut dyn Write,
    path: &'a Path,
}

impl Named<'_> {
    fn name(&self, cause: io::Error) -> io::Error {
        io::Error::new(cause.kind(), cannot_write(self.path)(cause))
    }
}

impl Write for Named<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).map_err(|cause| self.name(cause))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush().map_err(|cause| self.name(cause))
    }
}

impl Outputs {
    /// The `inputs` are files, or folders of images.
    pub fn new<P: AsRef<Path>>(inputs: impl IntoIterator<Item = P>) -> Self {
        let inputs = inputs.into_iter().map(|input| input.as_ref().to_owned()).collect();
        Self { inputs, ..Self::default() }
    }

    /// What no output may replace.
    pub fn inputs(&self) -> &[PathBuf] {
        &self.inputs
    }

    fn require_no_input(&self, path: &Path) -> Result<(), Error> {
        if path.is_file() && self.inputs.iter().any(|input| is_same_file(input, path)) {
            return refuse(path, "it is also an input\n  help: choose another name");
        }
        Ok(())
    }

    /// Checks, before the work, that a file which the user has named can be written.
    pub fn check(&self, path: &Path) -> Result<(), Error> {
        if path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) {
            return refuse(path, "it is a folder\n  help: give a file name");
        }
        self.require_no_input(path)?;
        Draft::new(path).map(drop).map_err(cannot_write(path))
    }

    /// As [`check`](Self::check), for a file whose name ncnn has chosen. One that is there must be
    /// ncnn's own, which `is_own` tells.
    pub fn check_unnamed(
        &self,
        path: &Path,
        is_own: impl FnOnce(&Path) -> bool,
    ) -> Result<(), Error> {
        self.check(path)?;
        if path.exists() && !is_own(path) {
            return refuse(
                path,
                "a file is there that ncnn did not write, or that has been changed since\n  \
                 help: move or delete it, or write somewhere else",
            );
        }
        Ok(())
    }

    /// As [`check_unnamed`](Self::check_unnamed), for a picture. It must not become one of the images.
    pub fn check_picture(&self, path: &Path) -> Result<(), Error> {
        if let Some(folder) = self.inputs.iter().find(|input| is_within(path, input)) {
            return refuse(path, format!("it would be among the images of {}", folder.display()));
        }
        self.check_unnamed(path, is_own_picture)
    }

    /// Drafts a file, which is on the disk when this returns. The writer's errors name the file.
    pub fn write<T, E: From<Error>>(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> Result<T, E>,
    ) -> Result<T, E> {
        self.require_no_input(path)?;
        let (draft, file) = Draft::new(path).map_err(cannot_write(path))?;
        let mut file = BufWriter::new(file);
        let written = write(&mut Named { file: &mut file, path })?;
        file.flush().and_then(|()| file.get_ref().sync_data()).map_err(cannot_write(path))?;
        self.drafts.push(draft);
        Ok(written)
    }

    /// Drafts a file of these bytes.
    pub fn write_bytes(&mut self, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        self.require_no_input(path)?;
        let (draft, ()) =
            Draft::with(path, |file| file.write_all(bytes)).map_err(cannot_write(path))?;
        self.drafts.push(draft);
        Ok(())
    }

    /// Drafts many small files side by side, without waiting for the disk after each.
    pub fn write_many<T: Send>(
        &mut self,
        files: impl ParallelIterator<Item = (PathBuf, T)>,
        write: impl Fn(&mut dyn Write, T) -> io::Result<()> + Sync,
    ) -> Result<(), Error> {
        let draft = |(path, content): (PathBuf, T)| {
            self.require_no_input(&path)?;
            let draft = Draft::new(&path).and_then(|(draft, file)| {
                let mut file = BufWriter::new(file);
                write(&mut file, content).and_then(|()| file.flush()).map(|()| draft)
            });
            draft.map_err(cannot_write(&path))
        };
        let drafts: Vec<_> = files.map(draft).collect::<Result<_, _>>()?;
        self.drafts.extend(drafts);
        Ok(())
    }

    /// Has a file of ncnn's go, which the new ones outdate.
    pub fn remove(&mut self, path: &Path) {
        if self.require_no_input(path).is_ok() {
            self.stale.push(path.to_owned());
        }
    }

    /// Puts every draft in place.
    pub fn commit(&mut self) -> Result<(), Error> {
        Draft::commit_all(std::mem::take(&mut self.drafts))
            .map_err(|(path, cause)| Error::Write { path, cause })?;
        self.stale.drain(..).try_for_each(|path| remove_if_present(&path))
    }
}
