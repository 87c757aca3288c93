//! SHA-256 of files.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::{Error, array_path};

/// The SHA-256 of a file, in hexadecimal, as `sha256sum` prints it. For `FILE.mat:NAME` or
/// `FILE.npz:NAME` it is a checksum of that and of the name.
pub fn file_checksum(path: &Path) -> Result<String, Error> {
    let (path, array) = array_path::split(path);
    let hash = || -> io::Result<String> {
        let mut reader = BufReader::with_capacity(1 << 16, File::open(path)?);
        let mut hasher = Sha256::new();
        while let chunk @ [_, ..] = reader.fill_buf()? {
            hasher.update(chunk);
            let length = chunk.len();
            reader.consume(length);
        }
        Ok(hex::encode(hasher.finalize()))
    };
    let checksum = hash().map_err(Error::io(path))?;
    Ok(match array {
        Some(name) => list_checksum([&checksum, name]),
        None => checksum,
    })
}

/// One checksum for a list of texts.
pub(crate) fn list_checksum(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let hasher = texts
        .into_iter()
        .fold(Sha256::new(), |hasher, text| hasher.chain_update(text.as_ref()).chain_update([0]));
    hex::encode(hasher.finalize())
}
