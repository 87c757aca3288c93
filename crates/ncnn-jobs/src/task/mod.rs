//! The interface between the jobs and the work that they run.

mod context;
mod description;
mod environment;
mod erased;
mod error;
mod interface;
mod outcome;

pub(crate) use context::CHECKPOINT;
pub use context::Context;
pub use description::{Cores, Description};
pub use environment::Environment;
pub(crate) use environment::{Origin, Shared};
pub use erased::Tasks;
pub(crate) use erased::{AnyTask, Work};
pub(crate) use error::Kind;
pub use error::TaskError;
pub use interface::{Inputs, Task};
pub use outcome::Outcome;
