//! The experiments that the binary carries, and `ncnn init`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use ncnn_jobs::Source;
use ncnn_jobs::config::ConfigError;

use crate::console::print;

/// The named experiments, or all of them, from `folder` or else from the binary.
pub(super) fn sources(
    names: &[String],
    folder: Option<&Path>,
    carried: &BTreeMap<String, String>,
) -> anyhow::Result<Vec<Source>> {
    let mut known = Vec::from_iter(carried.iter().map(|(name, text)| Source::named(name, text)));
    if let Some(folder) = folder {
        let entries = std::fs::read_dir(folder)
            .with_context(|| format!("cannot read {}", folder.display()))?;
        let mut paths: Vec<PathBuf> =
            entries.map(|entry| entry.map(|entry| entry.path())).collect::<Result<_, _>>()?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
        paths.sort();
        known = paths.iter().map(|path| Source::read(path)).collect::<Result<_, _>>()?;
    }
    if names.iter().any(|name| name == "all") {
        return Ok(known);
    }
    let find = |name: &String| {
        let stem = Path::new(name).file_stem().unwrap_or_default();
        let found = known.iter().find(|source| source.name == *name || *source.name == *stem);
        found.cloned().ok_or_else(|| {
            let valid = Vec::from_iter(known.iter().map(|source| source.name.as_str()));
            ConfigError::not_among("", "experiment", name, &valid).into()
        })
    };
    names.iter().map(find).collect()
}

pub(super) fn init(path: &Path) -> anyhow::Result<()> {
    std::fs::File::create_new(path)
        .and_then(|mut file| file.write_all(include_bytes!("starter.toml")))
        .with_context(|| format!("cannot create {}", path.display()))?;
    print(format_args!("Wrote {0}. Run it with `ncnn run {0}`.", path.display()));
    Ok(())
}
