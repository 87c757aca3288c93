//! Telling the formats of arrays apart.

use std::path::Path;

use super::reader::ArrayReader;
use super::sparse::SparseRows;
use super::{mat, npy, npz};
use crate::Error;
use crate::array_path::{array_file, has_extension};
use crate::file::{self, Signature};

/// The kinds of file that hold binary arrays.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ArrayFile {
    Npy,
    Npz,
    Mat,
}

impl ArrayFile {
    /// The kind that a file's first bytes show, or else that its name claims.
    pub(crate) fn of(path: &Path, signature: Signature) -> Option<Self> {
        match signature {
            Signature::Npy => Some(Self::Npy),
            Signature::Mat => Some(Self::Mat),
            Signature::WebPage => None,
            _ if has_extension(array_file(path), "npz") => Some(Self::Npz),
            _ if has_extension(array_file(path), "mat") => Some(Self::Mat),
            _ => None,
        }
    }

    /// The kind of a regular file. A pipe is not opened, since that would take bytes from it.
    pub(crate) fn of_file(path: &Path) -> Result<Option<Self>, Error> {
        let file = array_file(path);
        Ok(if file.is_file() { Self::of(path, file::open(file)?.0) } else { None })
    }

    /// Reads the header of the array that `path` names.
    pub(crate) fn open(self, path: &Path) -> Result<ArrayReader, Error> {
        match self {
            Self::Npy => npy::open(path),
            Self::Npz => npz::open(path),
            Self::Mat => mat::open(path),
        }
    }
}

impl SparseRows {
    /// Reads a file of `scipy.sparse.save_npz` (CSR, CSC or COO), or a sparse array in a `.mat`
    /// file, which `FILE.mat:NAME` picks among several. Anything else gives `None`, from its header.
    ///
    /// The matrix must be real, with at most 2²⁸ rows and columns and fewer than 2³² entries.
    pub fn read(path: &Path) -> Result<Option<Self>, Error> {
        match ArrayFile::of_file(path)? {
            None | Some(ArrayFile::Npy) => Ok(None),
            Some(kind) => kind.open(path)?.into_sparse(),
        }
    }
}
