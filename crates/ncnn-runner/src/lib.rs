//! The `ncnn` command line and its three tasks, as adapters over `ncnn-jobs` and `ncnn-workflows`.
//!
//! This is the one crate that prints, exits and handles signals. A [`Task`] says what a job does on
//! a burn backend, and a binary of your own can add one:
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

mod bars;
mod cli;
mod console;
mod context;
pub mod interrupt;
mod panics;
mod runner;
mod task;
mod tasks;

pub use context::Context;
pub use ncnn_jobs::{
    Cores, Curve, Description, Environment, Inputs, Outcome, Progress, Samples, TaskError,
};
pub use runner::Runner;
pub use task::Task;
pub use tasks::sensing::{NoDecoders, SensingTask, UserMethod};
