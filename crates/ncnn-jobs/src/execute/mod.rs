//! Running jobs, here or on a cluster.

mod local;
mod provenance;
mod queue;
mod scheduler;
mod slurm;
mod submission;

pub(crate) use local::Local;
pub(crate) use provenance::build;
pub(crate) use queue::Queue;
pub(crate) use slurm::{Assignment, Slurm};
pub use submission::work;
