//! Whole pieces of work, from files to files: a request goes in, and a report comes out.
//!
//! | Request | Does |
//! |---|---|
//! | [`sensing::Train`] | learns a decoder from images |
//! | [`sensing::Measure`] | simulates the readings of images |
//! | [`sensing::Recover`] | turns readings into images |
//! | [`sensing::Patterns`] | writes the patterns for an instrument |
//! | [`regression::Fit`] | fits a model of a table, and scores it |
//! | [`regression::Predict`] | predicts a table's rows |
//!
//! Nothing here prints or exits. A [`Control`] hears of progress and can cancel, and no output is in
//! place unless its request has succeeded. A message names a request's own fields, marked so that
//! [`respell_settings`] can spell them as a program's users give them. Run a request inside a rayon
//! pool, as with `rayon::scope`: from outside, each parallel step waits for the pool to wake.
//!
//! ```
//! use ncnn_workflows::regression::{Fit, Predict};
//! use ncnn_workflows::{Backend, Control};
//!
//! let folder = tempfile::tempdir()?;
//! let (table, model) = (folder.path().join("line.csv"), folder.path().join("line.model"));
//! let rows: String = (0..50).map(|x| format!("{},{}\n", x % 7, 2 * (x % 7) + 1)).collect();
//! std::fs::write(&table, format!("x,y\n{rows}"))?;
//!
//! let control = Control::default();
//! let report = Fit::new(&table, "y", &model).run(Backend::default(), &control)?;
//! assert!(report.score.is_some_and(|score| score.errors().last().unwrap().rmse < 0.1));
//! let mut predictions = Vec::new();
//! assert_eq!(Predict::new(&table, &model).to_csv(&mut predictions, &control)?.rows, 50);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Backends are the features `flex` (default), `ndarray`, `cuda` and `wgpu`.

mod backend;
mod error;
mod names;
pub mod regression;
pub mod sensing;
pub mod tables;

pub use backend::{Backend, Cpu, OnBackend};
pub use error::Error;
pub use ncnn_columns::respell_settings;
pub use ncnn_jobs::{Cancellation, Control};
