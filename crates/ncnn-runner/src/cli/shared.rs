//! Options and helpers that several commands share.

use std::path::PathBuf;

use clap::builder::FalseyValueParser;
use ncnn_datasets::DataFolder;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Where data sets are found.
#[derive(Debug, Clone, Default, clap::Args, Serialize, Deserialize)]
pub(crate) struct DataArgs {
    /// The data folder, which may be read-only [default: the user's cache folder]
    #[arg(long, env = "NCNN_DATA", value_name = "DIR", value_parser = any_path)]
    pub(crate) data: Option<PathBuf>,
    /// Download nothing
    #[arg(long, env = "NCNN_OFFLINE", value_parser = FalseyValueParser::new())]
    pub(crate) offline: bool,
    /// Download from this copy of a data folder on the web, and not from each set's own mirrors
    #[arg(long, env = "NCNN_MIRROR", value_name = "URL", value_delimiter = ',')]
    pub(crate) mirror: Vec<String>,
}

impl DataArgs {
    pub(crate) fn folder(&self) -> DataFolder {
        let cache = dirs::cache_dir().unwrap_or_else(std::env::temp_dir).join("ncnn");
        let root = self.data.clone().filter(|root| !root.as_os_str().is_empty());
        DataFolder::new(root, cache)
            .with_offline(self.offline)
            .with_mirrors(self.mirror.clone())
            .with_memory(crate::memory::available())
    }
}

/// clap's own parser refuses `NCNN_DATA=`, which is how a variable is unset for one command.
fn any_path(text: &str) -> Result<PathBuf, std::convert::Infallible> {
    Ok(text.into())
}

/// A table for the terminal. Users' text cannot move the cursor.
pub(crate) fn table(header: &[&str], rows: Vec<Vec<String>>) -> comfy_table::Table {
    let mut table = comfy_table::Table::new();
    let plain = |row: Vec<String>| row.into_iter().map(|cell| cell.replace(char::is_control, " "));
    table
        .load_style(comfy_table::presets::NOTHING)
        .set_header(header)
        .add_rows(rows.into_iter().map(plain));
    table
}

/// The method that `--method` names, with the fields of `--set`.
pub(crate) fn method<T: DeserializeOwned>(
    name: &str,
    set: &[(String, toml::Value)],
) -> anyhow::Result<T> {
    #[derive(Deserialize)]
    struct Chosen<T> {
        method: T,
    }
    let fields = set
        .iter()
        .map(|(key, value)| (key.strip_prefix("method.").unwrap_or(key).to_owned(), value.clone()));
    let method: toml::Table =
        [("name".to_owned(), name.to_lowercase().into())].into_iter().chain(fields).collect();
    let chosen: Chosen<T> =
        crate::misfit::read(&toml::Table::from_iter([("method".to_owned(), method.into())]))?;
    Ok(chosen.method)
}
