//! Writing a file whole or not at all.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::Error;

/// Writes `bytes` to `path`, so that a reader finds either the old file or the whole new one. Missing folders are created.
pub fn write_atomic(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write_atomic_with(path, |file| file.write_all(bytes))
}

/// Like [`write_atomic`], for content that is streamed. If `write` fails, the old file stays.
pub fn write_atomic_with<T, E: From<io::Error>>(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<T, E>,
) -> Result<T, E> {
    let folder = path.parent().unwrap_or(Path::new(""));
    fs::create_dir_all(folder)?;
    // `File::create_new` gives the usual permissions, where `tempfile`'s own files are private.
    let draft = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    let mut writer = BufWriter::new(draft);
    let written = write(&mut writer)?;
    let draft = writer.into_inner().map_err(io::Error::from)?;
    draft.as_file().sync_data()?;
    draft.persist(path).map_err(io::Error::from)?;
    Ok(written)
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
