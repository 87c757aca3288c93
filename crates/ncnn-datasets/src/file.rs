//! Opening files, and telling their format from their first bytes.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use tempfile::NamedTempFile;

use crate::Error;

/// The most numbers that are held in memory from one source: 32 GiB as `f32`.
const MAX_VALUES: usize = 1 << 33;

/// What a file's first bytes say that it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Signature {
    Npy,
    Idx,
    Zip,
    OldWorkbook,
    Parquet,
    WebPage,
    Other,
}

impl Signature {
    fn of(start: &[u8]) -> Self {
        let text = start.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(start).trim_ascii_start();
        let opens = |tag: &[u8]| text.get(..tag.len()).is_some_and(|s| s.eq_ignore_ascii_case(tag));
        match start {
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Self::Npy,
            [0, 0, 8..=14, ..] => Self::Idx,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Zip,
            [0xD0, 0xCF, 0x11, 0xE0, ..] => Self::OldWorkbook,
            [b'P', b'A', b'R', b'1', 0x15, ..] => Self::Parquet,
            _ if opens(b"<!doctype html") || opens(b"<html") => Self::WebPage,
            _ => Self::Other,
        }
    }
}

pub(crate) type Bytes = Box<dyn BufRead + Send>;

/// A file's content, unpacked if it is gzipped, and what that content is.
pub(crate) fn open(path: &Path) -> Result<(Signature, Bytes), Error> {
    let open = || {
        let mut bytes: Bytes = Box::new(BufReader::with_capacity(1 << 16, File::open(path)?));
        if bytes.fill_buf()?.starts_with(&[0x1F, 0x8B]) {
            bytes = Box::new(BufReader::with_capacity(1 << 16, MultiGzDecoder::new(bytes)));
        }
        Ok((Signature::of(bytes.fill_buf()?), bytes))
    };
    open().map_err(Error::io(path))
}

/// The next `count` bytes, or fewer at the end. Memory grows with what is there, whatever a
/// header claims.
pub(crate) fn read_up_to(reader: impl Read, count: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(count as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// How many values an array of this shape has, if that many may be held in memory.
pub(crate) fn value_count(shape: &[usize]) -> Result<usize, String> {
    let count = shape.iter().try_fold(1_usize, |count, &length| count.checked_mul(length));
    count.filter(|&count| count <= MAX_VALUES).ok_or_else(|| {
        format!("an array of shape {shape:?} is over the limit of {MAX_VALUES} values")
    })
}

/// An empty file with the usual permissions, which can be renamed to `path` once it is whole.
pub(crate) fn draft_of(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    tempfile::Builder::new().make_in(folder, |path| File::create_new(path))
}

/// Writes a whole file of these parts, or none.
pub(crate) fn save(path: &Path, parts: &[&[u8]]) -> io::Result<()> {
    let mut draft = draft_of(path)?;
    parts.iter().try_for_each(|part| draft.write_all(part))?;
    draft.as_file().sync_data()?;
    Ok(draft.persist(path).map(drop)?)
}

/// A file's name without its extension, unless that is a known set's: results on a user's file
/// must not pass as results on that set.
pub(crate) fn name_for_tables(path: &Path, is_known: impl Fn(&str) -> bool) -> String {
    let stem = path.file_stem().unwrap_or(path.as_os_str()).to_string_lossy();
    if is_known(&stem) { format!("{stem} (file)") } else { stem.into_owned() }
}

/// Whether a file is Parquet, which this crate leaves to its caller.
pub fn is_parquet(path: &Path) -> bool {
    path.is_file() && open(path).is_ok_and(|(signature, _)| signature == Signature::Parquet)
}
