//! Finds the standard experiments. A package holds a copy of the workspace's folder, which
//! `cargo package` makes through a link. A checkout does not rely on that link, since Git on Windows
//! leaves a text file in its place.

use std::path::PathBuf;

fn main() {
    let own = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").expect("cargo sets it"));
    let packaged = own.join("experiments");
    let folder = if packaged.is_dir() { packaged } else { own.join("../../experiments") };
    println!("cargo::rerun-if-changed={}", folder.display());
    println!("cargo::rustc-env=NCNN_STANDARD_EXPERIMENTS={}", folder.display());
}
