//! Running jobs, here or on a cluster. Nothing here knows of any model.

pub(crate) mod local;
mod provenance;
pub(crate) mod queue;
mod scheduler;
pub(crate) mod slurm;

pub(crate) use provenance::build;
