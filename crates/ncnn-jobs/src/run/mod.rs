//! Running a set of experiments, from their files to their report.

mod conclusion;
mod listing;
mod perform;
mod request;
mod select;

pub use conclusion::{Conclusion, Failure, Skipped};
pub use listing::{ListedJob, Listing};
pub use request::{Executor, Request};
