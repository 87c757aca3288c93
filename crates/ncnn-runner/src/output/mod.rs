//! The one way in which a command's files get to their places.

mod ledger;
mod name;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use ncnn_report::{Draft, is_own_picture, is_stream, nearest_folder};
use rayon::iter::ParallelIterator;

pub(crate) use ledger::Ledger;
pub(crate) use name::{array_format, extension, require_no_format};

use crate::{progress, store};

/// A command's outputs. None may be one of its inputs, and none is in place before [`commit`](Self::commit).
#[derive(Default)]
pub(crate) struct Outputs {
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
fn is_within(path: &Path, folder: &Path) -> bool {
    let (own, folder) = (nearest_folder(path).canonicalize(), folder.canonicalize());
    own.is_ok_and(|own| folder.is_ok_and(|folder| own.starts_with(folder)))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

impl Outputs {
    /// The `inputs` are files, or folders of images.
    pub(crate) fn new<P: AsRef<Path>>(inputs: impl IntoIterator<Item = P>) -> Self {
        Self {
            inputs: inputs.into_iter().map(|it| it.as_ref().to_owned()).collect(),
            ..Self::default()
        }
    }

    fn require_no_input(&self, path: &Path) -> anyhow::Result<()> {
        ensure!(
            !path.is_file() || !self.inputs.iter().any(|input| is_same_file(input, path)),
            "{}: it is also an input\n  help: choose another name",
            cannot_write(path)
        );
        Ok(())
    }

    /// Checks, before the work, that a file which the user has named can be written.
    pub(crate) fn check(&self, path: &Path) -> anyhow::Result<()> {
        let names_folder =
            path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
        ensure!(!names_folder, "{}: it is a folder\n  help: give a file name", cannot_write(path));
        self.require_no_input(path)?;
        if is_stream(path) && is_same_file(path, Path::new("/dev/stdout")) {
            progress::leave_stdout();
        }
        Draft::new(path).map(drop).with_context(|| cannot_write(path))
    }

    /// As [`check`](Self::check), for a file whose name ncnn has chosen. One that is there must be
    /// ncnn's own, which `is_own` tells.
    pub(crate) fn check_unnamed(
        &self,
        path: &Path,
        is_own: impl FnOnce(&Path) -> bool,
    ) -> anyhow::Result<()> {
        self.check(path)?;
        ensure!(
            !path.exists() || is_own(path),
            "{}: a file is there that ncnn did not write, or that has been changed since\n  \
             help: move or delete it, or write somewhere else",
            cannot_write(path)
        );
        Ok(())
    }

    /// As [`check_unnamed`](Self::check_unnamed), for a picture. It must not become one of the images.
    pub(crate) fn check_picture(&self, path: &Path) -> anyhow::Result<()> {
        let among = self.inputs.iter().find(|input| is_within(path, input));
        if let Some(folder) = among {
            anyhow::bail!(
                "{}: it would be among the images of {}",
                cannot_write(path),
                folder.display()
            );
        }
        self.check_unnamed(path, is_own_picture)
    }

    /// Drafts a file. An error of `write` that is the system's gets the file's name.
    pub(crate) fn write(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        self.require_no_input(path)?;
        let named = |error: anyhow::Error| match error.is::<io::Error>() {
            true => error.context(cannot_write(path)),
            false => error,
        };
        self.drafts.push(Draft::with(path, write).map_err(named)?.0);
        Ok(())
    }

    pub(crate) fn write_bytes(&mut self, path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
        self.write(path, |file| Ok(file.write_all(bytes)?))
    }

    /// Drafts many small files side by side, without waiting for the disk after each.
    pub(crate) fn write_many<T: Send>(
        &mut self,
        files: impl ParallelIterator<Item = (PathBuf, T)>,
        write: impl Fn(&mut dyn Write, T) -> io::Result<()> + Sync,
    ) -> anyhow::Result<()> {
        let draft = |(path, content): (PathBuf, T)| {
            self.require_no_input(&path)?;
            let draft = Draft::new(&path).and_then(|(draft, file)| {
                let mut file = BufWriter::new(file);
                write(&mut file, content).and_then(|()| file.flush()).map(|()| draft)
            });
            draft.with_context(|| cannot_write(&path))
        };
        let drafts: Vec<_> = files.map(draft).collect::<anyhow::Result<_>>()?;
        self.drafts.extend(drafts);
        Ok(())
    }

    /// Has a file of ncnn's go, which the new ones outdate.
    pub(crate) fn remove(&mut self, path: &Path) {
        if self.require_no_input(path).is_ok() {
            self.stale.push(path.to_owned());
        }
    }

    pub(crate) fn commit(&mut self) -> anyhow::Result<()> {
        Draft::commit_all(std::mem::take(&mut self.drafts))
            .map_err(|(path, cause)| anyhow!(cause).context(cannot_write(&path)))?;
        self.stale.drain(..).try_for_each(|path| store::remove(&path))
    }
}
