//! Where data sets are found.

use std::path::PathBuf;

use ncnn_datasets::DataFolder;
use serde::{Deserialize, Serialize};

/// A [`DataFolder`], in a form that can be sent to another machine.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct DataSettings {
    /// The data folder, which may be read-only. By default it is the user's cache folder.
    pub data: Option<PathBuf>,
    /// Whether downloads are off.
    pub offline: bool,
    /// Copies of a data folder on the web, in place of each set's own mirrors.
    pub mirror: Vec<String>,
}

impl DataSettings {
    /// The folder, which refuses sets that do not fit in the memory that is free now.
    pub fn folder(&self) -> DataFolder {
        let cache = dirs::cache_dir().unwrap_or_else(std::env::temp_dir).join("ncnn");
        let root = self.data.clone().filter(|root| !root.as_os_str().is_empty());
        DataFolder::new(root, cache)
            .with_offline(self.offline)
            .with_mirrors(self.mirror.clone())
            .with_memory(crate::memory::available())
    }
}
