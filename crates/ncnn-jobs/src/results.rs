//! What an output folder holds, without running anything.

use std::path::Path;

use ncnn_report::{Section, Status};

use crate::store::{State, Store};
use crate::view::{self, View};
use crate::{Error, Failure};

/// The jobs of one experiment, by their state.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// The experiment's folder.
    pub experiment: String,
    /// Those with a result.
    pub done: usize,
    /// Those that failed.
    pub failures: Vec<Failure>,
    /// Those that have yet to run.
    pub pending: usize,
    /// Those that lack their data.
    pub skipped: usize,
}

/// Counts the jobs of each experiment in the folder `out`.
pub fn status(out: &Path) -> Result<Vec<Tally>, Error> {
    let store = Store { root: out.to_owned() };
    View::all(&store)?.iter().map(|view| tally(view, &store)).collect()
}

fn tally(view: &View, store: &Store) -> Result<Tally, Error> {
    let mut tally = Tally { experiment: view.folder.clone(), ..Tally::default() };
    for job in view.experiment(store)?.jobs {
        match job.status {
            Status::Done if matches!(store.state_of_work(&job.id)?, State::Pending) => {
                tally.pending += 1
            }
            Status::Done => tally.done += 1,
            Status::Pending => tally.pending += 1,
            Status::Skipped(_) => tally.skipped += 1,
            Status::Failed(cause) => {
                let values =
                    Vec::from_iter(job.columns.iter().map(|(key, value)| format!("{key}={value}")));
                let title = format!("{} {} repeat={}", view.folder, values.join(" "), job.repeat);
                tally.failures.push(Failure { title, cause });
            }
        }
    }
    Ok(tally)
}

/// Rebuilds the tables, the charts and the page of the folder `out`.
pub fn report(out: &Path) -> Result<Vec<Section>, Error> {
    let store = Store { root: out.to_owned() };
    // Locking would make the folder, so one that holds no results is refused first.
    View::all(&store)?;
    let _lock = store.lock()?;
    view::write_index(&store, &mut view::ledger(&store, Vec::new())?, true)
}
