//! What a run has left undone.

use std::collections::BTreeMap;

use super::select::Selected;
use crate::Error;
use crate::store::{State, Store};

/// The selected jobs that have no result.
#[derive(Clone, Debug, Default)]
pub struct Conclusion {
    /// Those that failed. The same request tries them again.
    pub failures: Vec<Failure>,
    /// How many have not ended, as after a detached submission.
    pub pending: usize,
    /// Those that lack their data, by the reason.
    pub skipped: BTreeMap<String, Vec<Skipped>>,
}

/// A job that failed.
#[derive(Clone, Debug)]
pub struct Failure {
    /// Its experiment, its values and its repeat.
    pub title: String,
    /// What went wrong.
    pub cause: String,
}

/// Jobs of one experiment that lack their data.
#[derive(Clone, Debug)]
pub struct Skipped {
    /// The experiment's name.
    pub experiment: String,
    /// How many.
    pub count: usize,
}

impl Conclusion {
    pub(super) fn of(all: &[Selected], store: &Store) -> Result<Self, Error> {
        let mut conclusion = Self::default();
        for Selected { experiment, skipped, .. } in all {
            for (reason, &count) in skipped {
                let jobs = Skipped { experiment: experiment.name.clone(), count };
                conclusion.skipped.entry(reason.clone()).or_default().push(jobs);
            }
            for job in &experiment.jobs {
                match store.state(&job.id)? {
                    State::Done(_) => {}
                    State::Pending => conclusion.pending += 1,
                    State::Failed(cause) => {
                        conclusion.failures.push(Failure { title: job.title.clone(), cause })
                    }
                }
            }
        }
        Ok(conclusion)
    }
}
