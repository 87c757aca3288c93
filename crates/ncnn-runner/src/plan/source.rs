//! An experiment file's text, and the line that a key stands on.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use toml::de::{DeTable, DeValue};

use super::file::File;
use crate::misfit::Misfit;

const MAX_BYTES: u64 = 16 << 20;

#[derive(Clone)]
pub(crate) struct Source {
    /// The file's stem, which names the experiment.
    pub(crate) name: String,
    /// A standard experiment that the binary carries has none.
    pub(crate) path: Option<PathBuf>,
    pub(crate) text: String,
}

impl Source {
    pub(crate) fn read(path: &Path) -> anyhow::Result<Self> {
        let shown = path.display();
        let size = path.metadata().with_context(|| format!("cannot read {shown}"))?.len();
        ensure!(size <= MAX_BYTES, "{shown}: an experiment file may have 16 MB at most");
        let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {shown}"))?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let taken = ["jobs", "index.html", "scorecard.csv"].contains(&&*name.to_lowercase());
        ensure!(
            !taken && !name.starts_with('.') && !name.contains('@'),
            "{shown}: the output folder has its own use for the name `{name}`; rename the file"
        );
        Ok(Self { name, path: Some(path.to_owned()), text })
    }

    pub(super) fn folder(&self) -> &Path {
        let parent = self.path.as_deref().and_then(Path::parent);
        parent.filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    /// An error at a byte of the text.
    pub(super) fn error_at(
        &self,
        offset: Option<usize>,
        message: impl std::fmt::Display,
    ) -> anyhow::Error {
        let file = self
            .path
            .as_ref()
            .map_or(format!("{}.toml", self.name), |path| path.display().to_string());
        match offset.and_then(|offset| self.text.get(..offset)) {
            Some(before) => anyhow!("{file}:{}: {message}", before.matches('\n').count() + 1),
            None => anyhow!("{file}: {message}"),
        }
    }

    /// An error at the place of a parameter's key, or of a key from the top if it starts with `/`.
    pub(super) fn locate(&self, file: &File, misfit: Misfit) -> anyhow::Error {
        let key = misfit.key.trim_start_matches('/');
        if let Some(giver) = file.giver(key).filter(|giver| *giver != "quick") {
            return self.error_at(None, format!("{giver}: {misfit}"));
        }
        let places = match (misfit.key.starts_with('/'), file.giver(key)) {
            (_, Some(_)) => vec![format!("quick.{key}"), format!("quick.matrix.{key}")],
            (true, None) => vec![key.to_owned()],
            (false, None) => {
                // In an axis, the value's number comes between the axis and its field.
                let within =
                    misfit.choices.iter().filter(|(axis, _)| crate::keys::is_within(key, axis));
                let axes = within
                    .map(|(axis, index)| format!("matrix.{axis}.{index}{}", &key[axis.len()..]));
                axes.chain([format!("params.{key}"), format!("matrix.{key}")]).collect()
            }
        };
        let root = DeTable::parse(&self.text).ok().map(|root| DeValue::Table(root.into_inner()));
        let found =
            root.iter().flat_map(|root| places.iter().map(move |place| deepest(root, place)));
        self.error_at(
            found.min_by_key(|(missing, _)| *missing).and_then(|(_, offset)| offset),
            misfit,
        )
    }
}

/// Follows a dotted path as far as it goes: how much of it is left, and where it got to.
fn deepest(value: &DeValue, path: &str) -> (usize, Option<usize>) {
    let step = |name: &str, offset, inner: &DeValue| {
        crate::keys::is_within(path, name).then(|| {
            let (missing, deeper) = deepest(inner, path[name.len()..].trim_start_matches('.'));
            (missing, deeper.or(Some(offset)))
        })
    };
    let found = match value {
        _ if path.is_empty() => None,
        DeValue::Table(table) => table
            .iter()
            .filter_map(|(key, inner)| step(key.get_ref(), key.span().start, inner.get_ref()))
            .min(),
        DeValue::Array(items) => (0..)
            .zip(items.iter())
            .find_map(|(index, item)| step(&format!("{index}"), item.span().start, item.get_ref())),
        _ => None,
    };
    found.unwrap_or((path.len(), None))
}
