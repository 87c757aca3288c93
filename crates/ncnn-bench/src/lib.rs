//! Benchmarks, and one suite of checks for every backend. Neither is part of the `ncnn` command.
//!
//! `cargo test` runs the [`suite`] on each backend whose feature is on, and `cargo xtask gpu-check`
//! packs the same suite into one binary. `cargo xtask bench` runs the [`timing`] beside other tools.

pub mod suite;
pub mod timing;
