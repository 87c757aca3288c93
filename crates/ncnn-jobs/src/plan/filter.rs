//! Choosing jobs by their values.

use ncnn_report::Value as Shown;
use toml::Value;

use super::labels::shown;
use crate::view::ViewSetup;

/// A job passes if, for each key, it has one of the values given for that key.
pub(crate) struct Filter<'a>(pub(crate) &'a [(String, Value)]);

impl Filter<'_> {
    pub(crate) fn passes(&self, setup: &ViewSetup, repeat: usize) -> bool {
        let has = |key: &str, wanted: &Value| {
            let own = setup.columns.iter().chain(&setup.parameters);
            let own =
                own.filter(|(name, _)| name == key || name.strip_suffix(".name") == Some(key));
            let repeat = (key == "repeat").then_some(Shown::Number(repeat as f64));
            own.map(|(_, value)| value)
                .chain(&repeat)
                .any(|value| value.to_string() == shown(wanted).to_string())
        };
        self.0
            .iter()
            .all(|(key, _)| self.0.iter().any(|(same, wanted)| same == key && has(key, wanted)))
    }
}
