//! An experiment as it was last run: which jobs make its tables. Views are kept beside the records,
//! so that the report can be rebuilt without the experiment files or the data.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ncnn_columns::setting;
use ncnn_report::{Declarations, Experiment, Job, Section, Status, Value};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::require;
use crate::ledger::Ledger;
use crate::store::{self, State, Store};

const INDEX_FILES: [&str; 2] = ["index.html", "scorecard.csv"];

#[derive(Serialize, Deserialize)]
pub(crate) struct View {
    pub(crate) name: String,
    pub(crate) folder: String,
    pub(crate) source: Option<PathBuf>,
    pub(crate) variant: Option<String>,
    pub(crate) declarations: Declarations,
    pub(crate) curves: BTreeMap<String, String>,
    pub(crate) seed: u64,
    pub(crate) repeats: u32,
    pub(crate) setups: Vec<ViewSetup>,
}

/// One combination.
#[derive(Serialize, Deserialize)]
pub(crate) struct ViewSetup {
    pub(crate) columns: Vec<(String, Value)>,
    pub(crate) parameters: Vec<(String, Value)>,
    /// One for each repeat, unless it is skipped.
    pub(crate) ids: Vec<String>,
    pub(crate) skipped: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    view: T,
}

fn folder(store: &Store) -> PathBuf {
    store.root.join(".views")
}

impl View {
    fn path(&self, store: &Store, extension: &str) -> PathBuf {
        folder(store).join(&self.folder).with_added_extension(extension)
    }

    /// A damaged view is as good as none: running its experiment writes it again.
    fn read(path: &Path) -> Result<Option<Self>, Error> {
        let Ok(bytes) = std::fs::read(path) else { return Ok(None) };
        if let Ok(Versioned { version, view: serde::de::IgnoredAny }) =
            serde_json::from_slice(&bytes)
        {
            store::require_version(version, path)?;
        }
        let view = serde_json::from_slice(&bytes).map(|Versioned { view, .. }| view);
        Ok(view
            .inspect_err(|cause| {
                tracing::warn!("{} is damaged, and is passed over: {cause}", path.display())
            })
            .ok())
    }

    /// Every view in the folder, by name.
    pub(crate) fn all(store: &Store) -> Result<Vec<Self>, Error> {
        let entries = std::fs::read_dir(folder(store));
        let paths = entries.and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = paths.map_err(|cause| {
            Error::Refused(format!("{} holds no results: {cause}", store.root.display()))
        })?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
        paths.sort_by_key(|path| path.with_extension(""));
        paths.iter().filter_map(|path| Self::read(path).transpose()).collect()
    }

    /// Replaces the experiment's earlier view. Jobs that are skipped now, for want of their data,
    /// keep the results that they had.
    pub(crate) fn save(&mut self, store: &Store) -> Result<(), Error> {
        let path = self.path(store, "json");
        if let Some(old) = Self::read(&path)? {
            if let (Some(ours), Some(theirs)) = (&self.source, &old.source) {
                let same = ours == theirs
                    || std::fs::read(theirs)
                        .ok()
                        .is_none_or(|text| std::fs::read(ours).is_ok_and(|own| own == text));
                require!(
                    same,
                    "{} already holds the results of {}, which has the same stem as {}\n  help: rename one, or choose another {}",
                    store.root.display(),
                    theirs.display(),
                    ours.display(),
                    setting!("out")
                );
            }
            for setup in self
                .setups
                .iter_mut()
                .filter(|setup| setup.skipped.is_some() && old.seed == self.seed)
            {
                let twin = old
                    .setups
                    .iter()
                    .find(|old| old.columns == setup.columns && old.parameters == setup.parameters);
                setup.ids = twin
                    .into_iter()
                    .flat_map(|twin| &twin.ids)
                    .take(self.repeats as usize)
                    .cloned()
                    .collect();
            }
        }
        store::write_durably(
            &path,
            &store::json(&Versioned { version: store::VERSION, view: &*self }),
        )
    }

    /// The view with each job's stored state.
    pub(crate) fn experiment(&self, store: &Store) -> Result<Experiment, Error> {
        let job = |(setup, repeat): (&ViewSetup, usize)| {
            let id = setup.ids.get(repeat).cloned().unwrap_or_default();
            let state = if id.is_empty() { State::Pending } else { store.state(&id)? };
            let (columns, mut parameters) = (setup.columns.clone(), setup.parameters.clone());
            parameters.push(("seed".to_owned(), self.seed.to_string().into()));
            let job = Job { id, columns, parameters, repeat, ..Job::default() };
            Ok(match (state, &setup.skipped) {
                (State::Done(record), _) => Job {
                    status: Status::Done,
                    metrics: record.metrics,
                    notes: record.notes,
                    provenance: record.provenance,
                    ..job
                },
                (_, Some(reason)) => Job { status: Status::Skipped(reason.clone()), ..job },
                (State::Failed(cause), None) => Job { status: Status::Failed(cause), ..job },
                (State::Pending, None) => job,
            })
        };
        let places: Vec<_> = self
            .setups
            .iter()
            .flat_map(|setup| (0..self.repeats as usize).map(move |repeat| (setup, repeat)))
            .collect();
        Ok(Experiment {
            name: self.name.clone(),
            folder: self.folder.clone(),
            variant: self.variant.clone(),
            declarations: self.declarations.clone(),
            curves: self.curves.clone(),
            jobs: places.into_par_iter().map(job).collect::<Result<_, Error>>()?,
        })
    }

    /// Refuses, before any job runs, a file of the report that cannot be written.
    pub(crate) fn check_files(&self, ledger: &Ledger) -> Result<(), Error> {
        let own = self
            .declarations
            .file_names()
            .into_iter()
            .map(|name| Path::new(&self.folder).join(name));
        own.chain(INDEX_FILES.map(PathBuf::from)).try_for_each(|name| ledger.check(&name))
    }

    /// Writes the experiment's folder. Unless `afresh`, that is left out if nothing has changed.
    pub(crate) fn section(
        &self,
        store: &Store,
        ledger: &mut Ledger,
        afresh: bool,
    ) -> Result<Section, Error> {
        let experiment = self.experiment(store)?;
        let (path, stamp) =
            (self.path(store, "section"), store::checksum(format!("{experiment:?}")));
        let cached =
            || serde_json::from_slice::<(String, Section)>(&std::fs::read(&path).ok()?).ok();
        if !afresh && let Some((_, section)) = cached().filter(|(old, _)| *old == stamp) {
            return Ok(section);
        }
        let (section, files) = ncnn_report::render_experiment(&experiment, store)?;
        ledger.replace(Path::new(&self.folder), files)?;
        store::write_durably(&path, &store::json(&(stamp, &section)))?;
        Ok(section)
    }
}

/// The folder's ledger. A folder from before there was one gets the files of its written views.
pub(crate) fn ledger(store: &Store, inputs: Vec<PathBuf>) -> Result<Ledger, Error> {
    Ledger::open(&store.root, inputs, || {
        let mut names = Vec::new();
        let views = if folder(store).is_dir() { View::all(store)? } else { Vec::new() };
        for view in views.iter().filter(|view| view.path(store, "section").exists()) {
            let (_, files) = ncnn_report::render_experiment(&view.experiment(store)?, store)?;
            names.extend(
                files.into_iter().map(|(name, _)| name).chain(INDEX_FILES.map(PathBuf::from)),
            );
        }
        Ok(names)
    })
}

/// Writes the page and the scorecard over every experiment in the folder.
pub(crate) fn write_index(
    store: &Store,
    ledger: &mut Ledger,
    afresh: bool,
) -> Result<Vec<Section>, Error> {
    let sections = View::all(store)?
        .iter()
        .map(|view| view.section(store, ledger, afresh))
        .collect::<Result<Vec<_>, Error>>()?;
    ledger.replace(Path::new(""), ncnn_report::render_index(&sections)?)?;
    Ok(sections)
}
