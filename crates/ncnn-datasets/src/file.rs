//! Opening files, and telling their format from their first bytes.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use tempfile::NamedTempFile;

use crate::{Error, array_path};

/// The most numbers that are held in memory from one source: 32 GiB as `f32`.
const MAX_VALUES: usize = 1 << 33;
/// The most bytes that one byte of a deflated stream can stand for.
pub(crate) const MAX_INFLATION: u64 = 1032;

/// What a file's first bytes say that it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Signature {
    Npy,
    Mat,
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
        // The version and the byte order end a header of free text. Version 2 is MATLAB 7.3.
        let is_mat =
            matches!(start.get(124..128), Some([0, 1 | 2, b'I', b'M'] | [1 | 2, 0, b'M', b'I']));
        match start {
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Self::Npy,
            [0, 0, 8..=14, ..] => Self::Idx,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Zip,
            [0xD0, 0xCF, 0x11, 0xE0, ..] => Self::OldWorkbook,
            [b'P', b'A', b'R', b'1', 0x15, ..] => Self::Parquet,
            _ if is_mat && opens(b"MATLAB") => Self::Mat,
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

/// The place of the first value that is infinite or not a number.
pub(crate) fn first_not_finite(values: &[f32]) -> Option<usize> {
    // A fold with no early exit is vectorised, and a search is not.
    let are_finite = values.iter().fold(true, |all, value| all & value.is_finite());
    if are_finite { None } else { values.iter().position(|value| !value.is_finite()) }
}

/// Writes the values with their least significant byte first.
pub(crate) fn write_floats(out: &mut dyn Write, values: &[f32]) -> io::Result<()> {
    values.chunks(1 << 16).try_for_each(|chunk| {
        out.write_all(Vec::from_iter(chunk.iter().map(|value| value.to_le_bytes())).as_flattened())
    })
}

/// The error for something that a format cannot hold.
pub(crate) fn invalid_input(cause: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, cause.to_string())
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
    let (file, array) = array_path::split(path);
    let stem = file.file_stem().unwrap_or(file.as_os_str()).to_string_lossy();
    match array {
        Some(array) => format!("{stem} ({array})"),
        None if is_known(&stem) => format!("{stem} (file)"),
        None => stem.into_owned(),
    }
}

/// Whether a file is Parquet, which this crate leaves to its caller.
pub fn is_parquet(path: &Path) -> bool {
    path.is_file() && open(path).is_ok_and(|(signature, _)| signature == Signature::Parquet)
}
