//! Where the known sets lie, and fetching those that are absent.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::download::Downloader;
use crate::file::{draft_of, save};
use crate::{Error, KnownSet, file_checksum};

/// Keeps threads that need one set from each downloading it.
static DOWNLOADING: Mutex<()> = Mutex::new(());

/// The folder that holds the known sets, and a cache for what is downloaded or decoded.
#[derive(Debug, Clone)]
pub struct DataFolder {
    root: Option<PathBuf>,
    cache: PathBuf,
    offline: bool,
    mirrors: Vec<String>,
    memory: u64,
}

impl DataFolder {
    /// Looks in `root` and then in `cache`. Downloads go to `root`, or to `cache` if `root` is
    /// absent or read-only.
    pub fn new(root: Option<PathBuf>, cache: PathBuf) -> Self {
        Self { root, cache, offline: false, mirrors: Vec::new(), memory: u64::MAX }
    }

    /// Forbids downloads.
    pub fn with_offline(self, offline: bool) -> Self {
        Self { offline, ..self }
    }

    /// Downloads from these copies of a data folder on the web, in place of each set's own
    /// mirrors. An empty list changes nothing.
    pub fn with_mirrors(self, mirrors: Vec<String>) -> Self {
        Self { mirrors, ..self }
    }

    /// Refuses images that need more than this many bytes, before they are read.
    pub fn with_memory(self, memory: u64) -> Self {
        Self { memory, ..self }
    }

    pub(crate) fn memory(&self) -> u64 {
        self.memory
    }

    /// The first folder that is searched.
    pub fn root(&self) -> &Path {
        self.root.as_deref().unwrap_or(&self.cache)
    }

    pub(crate) fn cache(&self) -> &Path {
        &self.cache
    }

    /// Where the set lies, if it is here.
    pub fn find(&self, set: &KnownSet) -> Option<PathBuf> {
        let paths = || [set.path].into_iter().chain(set.other_paths.iter().copied());
        [self.root(), &self.cache]
            .into_iter()
            .flat_map(|folder| paths().map(|path| folder.join(path)))
            .find(|path| path.exists())
    }

    /// Where the set lies, after downloading it if it is absent.
    pub fn fetch(&self, set: &KnownSet) -> Result<PathBuf, Error> {
        let _turn = DOWNLOADING.lock().unwrap_or_else(PoisonError::into_inner);
        self.find(set).map_or_else(|| self.download(set), Ok)
    }

    /// The checksum of the set's file, with a warning if that is not the published one.
    pub(crate) fn checksum(&self, set: &KnownSet) -> Result<String, Error> {
        let path = self.fetch(set)?;
        let checksum = file_checksum(&path)?;
        if path.ends_with(set.path) && set.sha256.is_some_and(|published| published != checksum) {
            tracing::warn!("{} differs from the published {} file", path.display(), set.name);
        }
        Ok(checksum)
    }

    /// How a person puts the set in place.
    pub(crate) fn help(&self, set: &KnownSet) -> String {
        format!("get {} and save it as {}", set.origin(), self.root().join(set.path).display())
    }

    fn download(&self, set: &KnownSet) -> Result<PathBuf, Error> {
        let unavailable = |reason: &str| Error::Unavailable {
            name: set.name.to_owned(),
            reason: format!("it is not in {}, and {reason}", self.root().display()),
            help: self.help(set),
        };
        let sha256 = set.sha256.ok_or_else(|| unavailable("its terms forbid passing it on"))?;
        if self.offline {
            return Err(unavailable("downloads are off"));
        }
        let [in_root, in_cache] = [self.root(), &self.cache].map(|folder| folder.join(set.path));
        let path = if draft_of(&in_root).is_ok() { in_root } else { in_cache };

        let downloader = Downloader::default();
        let mut failures = String::new();
        for url in self.urls(set) {
            tracing::info!("downloading {url}");
            match downloader.get(&url, sha256) {
                Ok(bytes) => {
                    return save(&path, &[&bytes]).map_err(Error::io(&path)).map(|()| path.clone());
                }
                Err(failure) => failures += &format!("\n  {url}: {failure}"),
            }
        }
        Err(unavailable(&format!("the download failed{failures}")))
    }

    fn urls(&self, set: &KnownSet) -> Vec<String> {
        let join = |folder: &str, path| format!("{}/{path}", folder.trim_end_matches('/'));
        match self.mirrors.as_slice() {
            [] => set.mirrors.iter().map(|folder| join(folder, set.file_name())).collect(),
            mirrors => mirrors.iter().map(|folder| join(folder, set.path)).collect(),
        }
    }
}
