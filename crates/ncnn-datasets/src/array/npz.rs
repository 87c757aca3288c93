//! NumPy's `.npz` files, which are zips of `.npy` files, and SciPy's sparse matrices in them.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use zip::ZipArchive;

use super::choice::{Listed, choose};
use super::npy::{self, HeaderFault, MAX_HEADER_BYTES, Preamble};
use super::number::{Value, zeros};
use super::reader::{ArrayReader, Content, Header, Order};
use super::sparse::{COMPLEX_REFUSAL, Major, SparseRows, checked_sides};
use super::stored::Stored;
use crate::file::{MAX_INFLATION, read_up_to};
use crate::{Error, array_path};

pub(super) fn open(path: &Path) -> Result<ArrayReader, Error> {
    let (file, name) = array_path::split(path);
    let open = || {
        let mut archive = Archive::open(file)?;
        match name.is_none() && ["format", "shape", "data"].iter().all(|name| archive.has(name)) {
            true => open_sparse(path, archive),
            false => {
                let Listed { name, header, .. } = choose(archive.list()?, file, name)?;
                ArrayReader::packed(path, header, move || {
                    let (Preamble { encoding, length, .. }, bytes) = archive.unpack(&name)?;
                    Ok(Content::Dense(Stored::new(Cursor::new(bytes), length as u64, encoding)))
                })
            }
        }
    };
    open().map_err(|cause| Error::invalid(file, cause))
}

fn open_sparse(path: &Path, mut archive: Archive) -> Result<ArrayReader, String> {
    let major = match archive.short_text("format")?.as_str() {
        "csr" => Some(Major::Rows),
        "csc" => Some(Major::Columns),
        "coo" => None,
        other => {
            return Err(format!(
                "the sparse format `{other}` is not read\n  help: save `matrix.tocsr()` instead"
            ));
        }
    };
    let shape = Vec::from_iter(archive.values::<f64>("shape")?.iter().map(|&side| side as usize));
    let sides = checked_sides(&shape)?;
    let data = archive.preamble("data")?.map_err(|fault| in_entry("data", fault))?.header;
    if data.is_complex {
        return Err(COMPLEX_REFUSAL.to_owned());
    }
    if data.shape.iter().product::<usize>() >= u32::MAX as usize {
        return Err(format!("the sparse matrix is over the limit of {} entries", u32::MAX - 1));
    }
    let header = Header { shape, order: Order::Sparse, ..data };
    ArrayReader::packed(path, header, move || {
        read_sparse(&mut archive, sides, major).map(Content::Sparse)
    })
}

/// A matrix with no `major` axis is a list of coordinates.
fn read_sparse(
    archive: &mut Archive,
    sides: [usize; 2],
    major: Option<Major>,
) -> Result<SparseRows, String> {
    let mut second = Archive::open(&archive.file)?;
    let places = || -> Result<[Vec<u32>; 2], String> {
        Ok(match major {
            Some(_) => [second.values("indptr")?, second.values("indices")?],
            None => [second.values("row")?, second.values("col")?],
        })
    };
    let (values, places) = rayon::join(|| archive.values("data"), places);
    match (major, places?) {
        (Some(major), [offsets, indices]) => {
            SparseRows::of_compressed(sides, major, &offsets, indices, values?)
        }
        (None, [rows, columns]) => SparseRows::of_coordinates(sides, &rows, &columns, &values?),
    }
}

fn in_entry(name: &str, cause: impl Display) -> String {
    format!("array `{}`: {cause}", name.escape_debug())
}

fn damaged(cause: impl Display) -> String {
    format!("the .npz file is damaged or cut short: {cause}")
}

/// The arrays of one file, by their names without `.npy`.
struct Archive {
    file: PathBuf,
    file_bytes: u64,
    zip: ZipArchive<BufReader<File>>,
}

impl Archive {
    fn open(file: &Path) -> Result<Self, String> {
        let opened = File::open(file).map_err(|cause| cause.to_string())?;
        let file_bytes = opened.metadata().map_err(|cause| cause.to_string())?.len();
        let zip = ZipArchive::new(BufReader::new(opened)).map_err(damaged)?;
        Ok(Self { file: file.to_owned(), file_bytes, zip })
    }

    fn has(&self, name: &str) -> bool {
        self.zip.index_for_name(&format!("{name}.npy")).is_some()
    }

    /// The size of an array's `.npy` file, and its bytes.
    fn entry(&mut self, name: &str) -> Result<(u64, impl Read), String> {
        let entry = self.zip.by_name(&format!("{name}.npy"));
        let entry = entry.map_err(|cause| in_entry(name, damaged(cause)))?;
        if entry.size() > entry.compressed_size().min(self.file_bytes) * MAX_INFLATION {
            return Err(in_entry(name, damaged("it claims more bytes than it can hold")));
        }
        Ok((entry.size(), entry))
    }

    /// The size of an array's `.npy` file, and enough of its start to hold the header.
    fn start(&mut self, name: &str) -> Result<(u64, Vec<u8>), String> {
        let (size, entry) = self.entry(name)?;
        let start = read_up_to(entry, MAX_HEADER_BYTES);
        Ok((size, start.map_err(|cause| in_entry(name, damaged(cause)))?))
    }

    /// The outer error is damage, and the inner one says that the array is not of numbers.
    fn preamble(&mut self, name: &str) -> Result<Result<Preamble, HeaderFault>, String> {
        let (size, start) = self.start(name)?;
        match Preamble::parse(&start) {
            Ok(preamble) => {
                preamble.require_size(size).map_err(|cause| in_entry(name, cause))?;
                Ok(Ok(preamble))
            }
            Err(fault @ (HeaderFault::NotPlain | HeaderFault::OtherType(_))) => Ok(Err(fault)),
            Err(fault) => Err(in_entry(name, fault)),
        }
    }

    fn list(&mut self) -> Result<Vec<Listed<()>>, String> {
        let files = self.zip.file_names_raw().map(String::from_utf8_lossy);
        let names =
            Vec::from_iter(files.filter_map(|it| Some(it.strip_suffix(".npy")?.to_owned())));
        let mut arrays = Vec::new();
        for name in names {
            if let Ok(Preamble { header, .. }) = self.preamble(&name)? {
                arrays.push(Listed { name, header, place: () });
            }
        }
        Ok(arrays)
    }

    /// An array's whole `.npy` file.
    fn unpack(&mut self, name: &str) -> Result<(Preamble, Vec<u8>), String> {
        let preamble = self.preamble(name)?.map_err(|fault| in_entry(name, fault))?;
        let (size, mut entry) = self.entry(name)?;
        let mut bytes = zeros(size as usize)?;
        // Reading past the end makes the zip compare its checksum.
        let read = entry.read_exact(&mut bytes).and_then(|()| read_up_to(entry, 1));
        read.map_err(|cause| in_entry(name, damaged(cause)))?;
        Ok((preamble, bytes))
    }

    fn values<T: Value>(&mut self, name: &str) -> Result<Vec<T>, String> {
        let (preamble, bytes) = self.unpack(name)?;
        preamble.encoding.decode_all(&bytes[preamble.length..])
    }

    /// The ASCII letters of an array that is one word, of bytes or of Unicode.
    fn short_text(&mut self, name: &str) -> Result<String, String> {
        let (_, start) = self.start(name)?;
        let (_, length) = npy::header_text(&start).map_err(|fault| in_entry(name, fault))?;
        let letters = start[length..].iter().filter(|byte| byte.is_ascii_alphabetic());
        Ok(letters.take(16).map(|&byte| char::from(byte)).collect())
    }
}
