//! Where a job's data lies, and what has been loaded from there.

use std::any::{Any, TypeId};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ncnn_datasets::DataFolder;

use super::TaskError;

/// What all experiments of one run share.
pub(crate) struct Shared {
    data: DataFolder,
    cache: Mutex<HashMap<SlotKey, Arc<Slot>>>,
    /// The files and folders that tasks have looked for, which no output may replace.
    inputs: Mutex<BTreeSet<PathBuf>>,
}

/// A task's key may hold a relative path, which names another file from another origin.
type SlotKey = (TypeId, Origin, String);
type Slot = OnceLock<Result<Arc<dyn Any + Send + Sync>, TaskError>>;

impl Shared {
    pub(crate) fn new(data: DataFolder) -> Arc<Self> {
        Arc::new(Self { data, cache: Mutex::default(), inputs: Mutex::default() })
    }

    pub(crate) fn inputs(&self) -> Vec<PathBuf> {
        self.inputs.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }

    /// Frees loaded data, so that a long series of experiments holds that of one at a time.
    pub(crate) fn forget(&self) {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }
}

/// What an experiment's relative paths start from.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) struct Origin {
    /// The experiment file's folder.
    pub(crate) folder: PathBuf,
    /// Keys given outside the file, whose paths start from the working directory.
    pub(crate) overridden: Vec<String>,
}

/// The data folder, the experiment file's place, and a cache that jobs share.
#[derive(Clone)]
pub struct Environment {
    pub(crate) shared: Arc<Shared>,
    pub(crate) origin: Origin,
}

impl Environment {
    /// An environment outside any run, for testing a task. Paths start from the working directory.
    pub fn new(data: DataFolder) -> Self {
        Self { shared: Shared::new(data), origin: Origin::default() }
    }

    /// The data folder, which knows whether downloads are allowed.
    pub fn data(&self) -> &DataFolder {
        &self.shared.data
    }

    /// Finds the `path` that the parameter `key` holds: from the experiment file's folder, or from
    /// the working directory if an [override](crate::Override) gave it. No output of the run replaces that file.
    pub fn path(&self, key: &str, path: impl AsRef<Path>) -> PathBuf {
        let is_overridden =
            self.origin.overridden.iter().any(|set| crate::keys::is_within(key, set));
        let found =
            if is_overridden { path.as_ref().to_owned() } else { self.origin.folder.join(&path) };
        if !path.as_ref().as_os_str().is_empty() {
            self.shared.inputs.lock().unwrap_or_else(PoisonError::into_inner).insert(found.clone());
        }
        found
    }

    /// Calls `load` once for each `key` and type, and shares its value or its error among the
    /// experiment's jobs. Jobs that ask meanwhile wait for it.
    pub fn cached<T: Send + Sync + 'static>(
        &self,
        key: &str,
        load: impl FnOnce() -> Result<T, TaskError>,
    ) -> Result<Arc<T>, TaskError> {
        let slot = {
            let mut cache = self.shared.cache.lock().unwrap_or_else(PoisonError::into_inner);
            Arc::clone(
                cache.entry((TypeId::of::<T>(), self.origin.clone(), key.to_owned())).or_default(),
            )
        };
        let value = slot.get_or_init(|| Ok(Arc::new(load()?))).clone()?;
        Ok(value.downcast().expect("slots are keyed by type"))
    }
}
