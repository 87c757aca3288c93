//! Plans, stores and executes the jobs of TOML experiment matrices. It knows no model.
//!
//! An experiment file is checked whole and expanded into jobs. Each job runs once, here or on a
//! Slurm cluster, and is stored under a hash of all that decides its result; tables, charts and the
//! report are views of that store. A [`Task`] says what a job does. The crate prints nothing: a
//! [`Control`] hears of progress, and can cancel.
//!
//! ```
//! use ncnn_jobs::{Context, Description, Host, Outcome, Request, Source, Task, TaskError};
//!
//! struct Square;
//!
//! #[derive(serde::Serialize, serde::Deserialize)]
//! #[serde(deny_unknown_fields)]
//! struct Params {
//!     side: f64,
//! }
//!
//! impl Task for Square {
//!     type Params = Params;
//!
//!     fn name(&self) -> &str {
//!         "square"
//!     }
//!
//!     fn describe(&self, _: &Params) -> Description {
//!         Description { metrics: vec!["area".into()], ..Description::default() }
//!     }
//!
//!     fn run(&self, params: &Params, _: &Context<'_>) -> Result<Outcome, TaskError> {
//!         Ok(Outcome::default().with_metric("area", params.side * params.side))
//!     }
//! }
//!
//! let mut host = Host::default();
//! host.tasks.add(Square);
//! let out = tempfile::tempdir()?;
//! let source = Source::named("squares", "task = 'square'\nmatrix.side = [2, 3]");
//! let conclusion = Request::new(vec![source], out.path()).run(&host, &mut |_| {})?;
//! assert!(conclusion.failures.is_empty());
//! assert_eq!(ncnn_jobs::status(out.path())?[0].done, 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod config;
mod control;
mod data;
mod error;
mod execute;
mod host;
mod keys;
mod ledger;
pub mod memory;
mod plan;
mod results;
mod run;
mod store;
mod task;
mod view;

pub use control::{Cancellation, Control, Hold, Progress, ProgressCallback};
pub use data::DataSettings;
pub use error::Error;
pub use execute::work;
pub use host::{Backend, Host, Probe};
pub use ncnn_report::{Curve, Samples};
pub use plan::{Override, SlurmSettings, Source};
pub use results::{Tally, report, status};
pub use run::{Conclusion, Executor, Failure, ListedJob, Listing, Request, Skipped};
pub use task::{Context, Cores, Description, Environment, Inputs, Outcome, Task, TaskError, Tasks};
