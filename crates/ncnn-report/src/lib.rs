//! Tables, charts, a scorecard and one self-contained HTML page from the results of experiments.
//!
//! The crate knows no model. An [`Experiment`] is a list of [`Job`]s with named figures, and the [`Declarations`] of its
//! file say what to show and what to compare it with. [`Declarations::check`] finds mistakes in them before any job runs,
//! [`write_experiment`] writes one experiment's folder, and [`write_index`] the page over all of them. [`Plot`] and
//! [`ImageGrid`] also work on their own.
//!
//! ```
//! use std::{collections::BTreeMap, io};
//! use ncnn_report::{Artifacts, Curve, Experiment, Job, Samples, Status};
//!
//! struct MetricsOnly;
//!
//! impl Artifacts for MetricsOnly {
//!     fn curves(&self, _: &Job) -> io::Result<BTreeMap<String, Curve>> {
//!         Ok(BTreeMap::new())
//!     }
//!     fn samples(&self, _: &Job) -> io::Result<Option<Samples>> {
//!         Ok(None)
//!     }
//! }
//!
//! let job = |method: &str, psnr| Job {
//!     columns: vec![("method".into(), method.into())],
//!     metrics: vec![("psnr".into(), psnr)],
//!     status: Status::Done,
//!     ..Job::default()
//! };
//! let experiment = Experiment {
//!     name: "digits".into(),
//!     folder: "digits".into(),
//!     declarations: toml::from_str(r#"
//!         [[claim]]
//!         text = "Lasso beats ART"
//!         metric = "psnr"
//!         where = { method = "lasso" }
//!         above = { method = "art" }
//!     "#)?,
//!     jobs: vec![job("art", 12.9), job("lasso", 21.0)],
//!     ..Experiment::default()
//! };
//!
//! let out = tempfile::tempdir()?;
//! let section = ncnn_report::write_experiment(out.path(), &experiment, &MetricsOnly)?;
//! assert!(section.terminal().contains("1 holds"));
//! ncnn_report::write_index(out.path(), &[section])?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod chart;
mod check;
mod data;
mod declare;
mod error;
mod file;
mod frame;
mod notes;
mod outputs;
mod page;
mod plot;
mod samples;
mod score;
mod section;
mod stat;
mod study;
mod table;
mod text;
mod value;

pub use check::{DeclarationError, Names};
pub use data::{Artifacts, Curve, Experiment, Job, Samples, Status};
pub use declare::{
    Better, Bound, ChartSpec, Claim, Declarations, GridSpec, List, Measure, Published, Selection,
    Style, TableSpec, Tolerance,
};
pub use error::Error;
pub use file::{Draft, Files, is_stream, nearest_folder, write_atomic, write_atomic_with};
pub use outputs::{Outputs, is_standard_output, is_within, remove_if_present};
pub use page::{render_index, write_index};
pub use plot::{ImageGrid, Plot, Point, Series, is_own_picture};
pub use section::{Section, render_experiment, write_experiment};
pub use text::spreadsheet_text;
pub use value::Value;
