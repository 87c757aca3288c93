//! A dry run.

use std::collections::BTreeMap;

use super::request::Request;
use super::select::Selected;
use crate::plan::Job;
use crate::store::{State, Store};
use crate::task::Shared;
use crate::{DataSettings, Error, Tasks};

/// The jobs that a request selects of one experiment.
#[derive(Clone, Debug)]
pub struct Listing {
    /// The experiment's name.
    pub experiment: String,
    /// Those that have their data.
    pub jobs: Vec<ListedJob>,
    /// Each reason for which others cannot run, and how many share it.
    pub skipped: BTreeMap<String, usize>,
}

/// A job that has its data.
#[derive(Clone, Debug)]
pub struct ListedJob {
    /// The name of its folder.
    pub id: String,
    /// Its experiment, its values and its repeat.
    pub title: String,
    /// Whether the request would reuse its result.
    pub is_done: bool,
}

impl Request {
    /// Lists the jobs. It runs, downloads and writes nothing.
    pub fn list(&self, tasks: &Tasks) -> Result<Vec<Listing>, Error> {
        let plans = self.plans(tasks)?;
        let store = Store { root: self.out.clone() };
        let shared = Shared::new(DataSettings { offline: true, ..self.data.clone() }.folder());
        let list = |Selected { experiment, again, skipped, .. }| {
            let listed = |Job { id, title, .. }| {
                let is_done =
                    matches!(store.state_of_work(&id)?, State::Done(_)) && !again.contains(&id);
                Ok(ListedJob { id, title, is_done })
            };
            let jobs = experiment.jobs.into_iter().map(listed).collect::<Result<_, Error>>()?;
            Ok(Listing { experiment: experiment.name, jobs, skipped })
        };
        self.select(&plans, &shared)?.into_iter().map(list).collect()
    }
}
