//! What is known of a job before it runs.

/// What a job produces and needs, known before it runs.
#[derive(Debug, Clone, Default)]
pub struct Description {
    /// The name of the data in tables; empty if the task has none.
    pub dataset: String,
    /// The method's version. Raise it when a change to the code changes the results.
    pub version: u32,
    /// The metrics that the job reports, in the order of their columns.
    pub metrics: Vec<String>,
    /// The curves that the job reports, each with the name of its horizontal axis.
    pub curves: Vec<(String, String)>,
    /// Its share of the processor.
    pub cores: Cores,
    /// Roughly how many bytes it needs, beside data that jobs share.
    pub memory: u64,
    /// Whether it computes on the chosen backend. If not, its record says that it ran on the CPU.
    pub uses_backend: bool,
    /// Whether the process may end without waiting for this job, once it has been cancelled. If not,
    /// the job [holds](crate::Cancellation::hold) the cancellation while it runs.
    pub can_be_cut_off: bool,
}

/// A job's share of the processor.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Cores {
    /// One thread, side by side with other such jobs.
    #[default]
    One,
    /// One thread with nothing beside it, because the job is timed.
    OneAlone,
    /// Every core, and so nothing beside it.
    All,
}
