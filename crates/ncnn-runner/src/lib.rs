//! Runs TOML experiment matrices: the library behind the `ncnn` command.
//!
//! An experiment file is checked whole and expanded into jobs. Each job runs once, here or on a
//! Slurm cluster, and is stored under a hash of all that decides its result; tables, charts and the
//! report are views of that store. A [`Task`] says what a job does, and a binary of your own can add one:
//!
//! ```no_run
//! use ncnn_kernels::Kernels;
//! use ncnn_runner::{Context, Description, Outcome, Runner, Task, TaskError};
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
//!     fn resolve(&self, params: &mut Params) -> Result<(), TaskError> {
//!         match params.side > 0.0 {
//!             true => Ok(()),
//!             false => Err(TaskError::invalid("side", "`side` must be above 0")),
//!         }
//!     }
//!
//!     fn describe(&self, _: &Params) -> Description {
//!         Description { metrics: vec!["area".into()], ..Description::default() }
//!     }
//!
//!     fn run<B: Kernels>(
//!         &self,
//!         params: &Params,
//!         _: &Context<'_>,
//!         _: &B::Device,
//!     ) -> Result<Outcome, TaskError> {
//!         Ok(Outcome::default().with_metric("area", params.side * params.side))
//!     }
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     Runner::standard().with_task(Square).main()
//! }
//! ```
//!
//! Backends are the features `flex` (default), `ndarray`, `cuda` and `wgpu`.

mod backend;
mod bench;
mod checkpoints;
mod cli;
mod execute;
pub mod interrupt;
mod keys;
mod memory;
mod misfit;
mod output;
mod plan;
mod progress;
mod runner;
mod store;
mod tables;
mod task;
mod tasks;
mod view;

pub use ncnn_report::{Curve, Samples};
pub use progress::Progress;
pub use runner::Runner;
pub use task::{Context, Cores, Description, Environment, Inputs, Outcome, Task, TaskError};
pub use tasks::sensing::{NoDecoders, SensingTask, UserMethod};
