//! An experiment file's text, and the line that a key stands on.

use std::path::{Path, PathBuf};

use toml::de::{DeTable, DeValue};

use super::overridden::{Overridden, SetBy};
use crate::Error;
use crate::config::ConfigError;
use crate::error::require;

const MAX_BYTES: u64 = 16 << 20;

/// An experiment file.
#[derive(Clone, Debug)]
pub struct Source {
    /// The file's stem, which names the experiment.
    pub name: String,
    /// One that a program carries has none.
    pub(crate) path: Option<PathBuf>,
    pub(crate) text: String,
}

impl Source {
    /// An experiment that is in no file. Its paths start from the working directory.
    pub fn named(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), path: None, text: text.into() }
    }

    /// Reads a file of at most 16 MB.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let shown = path.display();
        let size = path.metadata().map_err(Error::cannot("read", path))?.len();
        require!(size <= MAX_BYTES, "{shown}: an experiment file may have 16 MB at most");
        let text = std::fs::read_to_string(path).map_err(Error::cannot("read", path))?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let taken = ["jobs", "index.html", "scorecard.csv"].contains(&&*name.to_lowercase());
        require!(
            !taken && !name.starts_with('.') && !name.contains('@'),
            "{shown}: the output folder has its own use for the name `{name}`; rename the file"
        );
        Ok(Self { name, path: Some(path.to_owned()), text })
    }

    pub(super) fn folder(&self) -> &Path {
        let parent = self.path.as_deref().and_then(Path::parent);
        parent.filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    fn file_name(&self) -> String {
        self.path.as_ref().map_or(format!("{}.toml", self.name), |path| path.display().to_string())
    }

    /// An error at a byte of the text.
    pub(super) fn error_at(&self, offset: Option<usize>, fault: ConfigError) -> Error {
        let place = match offset.and_then(|offset| self.text.get(..offset)) {
            Some(before) => format!("{}:{}", self.file_name(), before.matches('\n').count() + 1),
            None => self.file_name(),
        };
        Error::Experiment { place, fault: Box::new(fault) }
    }

    /// An error at the place of the fault's key.
    pub(super) fn locate(&self, overridden: &Overridden, fault: ConfigError) -> Error {
        let key = &fault.key;
        let paths = match overridden.set_by(key) {
            Some(SetBy::Outside(origin)) => {
                let place = format!("{}: {origin}", self.file_name());
                return Error::Experiment { place, fault: Box::new(fault) };
            }
            Some(SetBy::Quick) => vec![format!("quick.{key}"), format!("quick.matrix.{key}")],
            None if fault.is_top_level => vec![key.to_owned()],
            None => {
                // In an axis, the value's number comes between the axis and its field.
                let within =
                    fault.choices.iter().filter(|(axis, _)| crate::keys::is_within(key, axis));
                let axes = within
                    .map(|(axis, index)| format!("matrix.{axis}.{index}{}", &key[axis.len()..]));
                axes.chain([format!("params.{key}"), format!("matrix.{key}")]).collect()
            }
        };
        let root = DeTable::parse(&self.text).ok().map(|root| DeValue::Table(root.into_inner()));
        let found = root.iter().flat_map(|root| paths.iter().map(move |path| deepest(root, path)));
        let nearest = found.min_by_key(|reach| reach.bytes_left).and_then(|reach| reach.offset);
        self.error_at(nearest, fault)
    }
}

/// How far a dotted path leads into a file.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Reach {
    /// Of the path.
    bytes_left: usize,
    /// Of the last key that was found, in the text.
    offset: Option<usize>,
}

fn deepest(value: &DeValue, path: &str) -> Reach {
    let step = |name: &str, offset, inner: &DeValue| {
        crate::keys::is_within(path, name).then(|| {
            let deeper = deepest(inner, path[name.len()..].trim_start_matches('.'));
            Reach { offset: deeper.offset.or(Some(offset)), ..deeper }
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
    found.unwrap_or(Reach { bytes_left: path.len(), offset: None })
}
