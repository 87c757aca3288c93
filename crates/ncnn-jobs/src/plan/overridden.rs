//! Which of a file's keys have been overridden, and by what.

use indexmap::IndexMap;

use crate::keys::is_within;

#[derive(Clone, PartialEq)]
pub(super) enum SetBy {
    /// The file's own `[quick]` table.
    Quick,
    /// An override with this [origin](super::Override::origin).
    Outside(String),
}

#[derive(Clone, Default)]
pub(super) struct Overridden(IndexMap<String, SetBy>);

impl Overridden {
    pub(super) fn record(&mut self, key: &str, set_by: SetBy) {
        self.0.shift_remove(key);
        self.0.insert(key.to_owned(), set_by);
    }

    /// What last set this key, or a table that holds it.
    pub(super) fn set_by(&self, key: &str) -> Option<&SetBy> {
        let key = key.strip_prefix("matrix.").unwrap_or(key);
        self.0.iter().rev().find(|(set, _)| is_within(key, set)).map(|(_, set_by)| set_by)
    }

    pub(super) fn is_from_outside(&self, key: &str) -> bool {
        matches!(self.set_by(key), Some(SetBy::Outside(_)))
    }

    /// The keys that were given outside the file.
    pub(super) fn outside_keys(&self) -> Vec<String> {
        self.0.keys().filter(|key| self.is_from_outside(key)).cloned().collect()
    }
}
