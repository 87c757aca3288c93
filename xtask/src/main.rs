//! Builds the `ncnn` binary with the right features and calls it.

fn main() {}
