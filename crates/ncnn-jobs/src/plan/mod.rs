//! From an experiment file to its jobs.

mod checked;
mod expand;
mod experiment;
mod file;
mod filter;
mod labels;
mod overridden;
mod overrides;
mod slurm;
mod source;

pub(crate) use checked::Plan;
pub(crate) use experiment::{Experiment, Job, Setup};
pub(crate) use filter::Filter;
pub use overrides::Override;
pub(crate) use overrides::Overrides;
pub use slurm::SlurmSettings;
pub use source::Source;
