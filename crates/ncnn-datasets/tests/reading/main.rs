//! The readers and writers, on small files. Those named `real_data_*` are run with `--ignored`.

mod arrays;
mod columns;
mod damage;
mod downloads;
mod images;
mod matrices;
mod pixels;
mod sets;
mod tables;
mod writing;

use std::path::{Path, PathBuf};

use ncnn_datasets::DataFolder;

fn put(folder: &Path, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, bytes).unwrap();
    path
}

/// A file that `fixtures/make.py` wrote.
fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn offline(folder: &Path) -> DataFolder {
    DataFolder::new(Some(folder.to_owned()), folder.join("cache")).with_offline(true)
}

/// A relative path starts from the workspace, where the test command is run.
fn real_data() -> PathBuf {
    let folder = std::env::var_os("NCNN_DATA").expect("NCNN_DATA must name the data folder");
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder)
}

fn npy(kind: &str, fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header = format!(
        "{:117}\n",
        format!("{{'descr': '{kind}', 'fortran_order': {order}, 'shape': {shape}, }}")
    );
    [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), data].concat()
}

/// Two images of 2x3, with the levels 0, 20, 40 and so on.
fn idx() -> Vec<u8> {
    [0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 2, 0, 0, 0, 3]
        .into_iter()
        .chain((0..12).map(|at| 20 * at))
        .collect()
}
