//! Which files of an output folder ncnn wrote. It replaces and removes no others.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use ncnn_columns::setting;
use ncnn_report::{Files, Outputs, is_within};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::require;
use crate::store::{self, checksum};

/// The tables, charts and page of one output folder, with their checksums.
pub(crate) struct Ledger {
    root: PathBuf,
    outputs: Outputs,
    entries: Entries,
}

#[derive(Serialize, Deserialize)]
struct Entries {
    version: u32,
    /// A file is entered before it is replaced, so it has two checksums: a crash may leave either.
    files: BTreeMap<PathBuf, Vec<String>>,
}

fn place(root: &Path) -> PathBuf {
    root.join(".views/files.ledger")
}

fn checksum_of(path: &Path) -> Option<String> {
    path.is_file().then(|| ncnn_datasets::file_checksum(path).ok())?
}

impl Ledger {
    /// If the folder has no ledger, `earlier` lists the files that were written there without one.
    pub(crate) fn open(
        root: &Path,
        inputs: Vec<PathBuf>,
        earlier: impl FnOnce() -> Result<Vec<PathBuf>, Error>,
    ) -> Result<Self, Error> {
        let stored =
            fs::read(place(root)).ok().and_then(|it| serde_json::from_slice::<Entries>(&it).ok());
        let is_new = stored.is_none();
        let entries = stored.unwrap_or(Entries { version: store::VERSION, files: BTreeMap::new() });
        store::require_version(entries.version, &place(root))?;
        let mut ledger = Self { root: root.to_owned(), outputs: Outputs::new(inputs), entries };
        if is_new {
            let entry = |name: PathBuf| Some((name.clone(), vec![checksum_of(&root.join(name))?]));
            ledger.entries.files.extend(earlier()?.into_iter().filter_map(entry));
            if !ledger.entries.files.is_empty() {
                ledger.save()?;
            }
        }
        Ok(ledger)
    }

    fn save(&self) -> Result<(), Error> {
        store::write_durably(&place(&self.root), &store::json(&self.entries))
    }

    fn is_own(&self, name: &Path) -> bool {
        let sums = self.entries.files.get(name);
        sums.is_some_and(|sums| {
            checksum_of(&self.root.join(name)).is_some_and(|it| sums.contains(&it))
        })
    }

    /// Refuses a file, by its path below the folder, that is an input or somebody else's.
    pub(crate) fn check(&self, name: &Path) -> Result<(), Error> {
        let path = self.root.join(name);
        // The reader of a folder of images passes over an output folder that lies within it.
        let is_among = |input: &PathBuf| is_within(&path, input) && !is_within(&self.root, input);
        let is_picture = name.extension().is_some_and(|it| it.eq_ignore_ascii_case("png"));
        require!(
            !is_picture || !self.outputs.inputs().iter().any(is_among),
            "cannot write {}: it would be among the images that are read\n  help: choose another {}",
            path.display(),
            setting!("out")
        );
        Ok(self.outputs.check_unnamed(&path, |_| self.is_own(name))?)
    }

    /// Puts `files` in place of all that ncnn has written directly in the subfolder `folder`.
    pub(crate) fn replace(&mut self, folder: &Path, files: Files) -> Result<(), Error> {
        let is_stale = |name: &&PathBuf| {
            name.parent() == Some(folder) && files.iter().all(|(new, _)| new != *name)
        };
        let stale = Vec::from_iter(self.entries.files.keys().filter(is_stale).cloned());
        for name in &stale {
            if self.is_own(name) {
                self.outputs.remove(&self.root.join(name));
            }
        }
        let mut has_changed = false;
        for (name, bytes) in files {
            let (path, new) = (self.root.join(&name), checksum(&bytes));
            let old = checksum_of(&path);
            if old.as_ref() != Some(&new) {
                self.check(&name)?;
                self.outputs.write_bytes(&path, &bytes)?;
            } else if self.entries.files.get(&name).is_some_and(|sums| sums.contains(&new)) {
                continue;
            }
            self.entries.files.insert(name, old.into_iter().chain([new]).collect());
            has_changed = true;
        }
        if has_changed {
            self.save()?;
        }
        self.outputs.commit()?;
        stale.iter().for_each(|name| drop(self.entries.files.remove(name)));
        if stale.is_empty() { Ok(()) } else { self.save() }
    }
}
