//! A fitted model of a table.

use super::schema::Schema;
use crate::Regressor;

/// A regressor, with how to read its columns. It is `Send + Sync`, and needs no feature.
///
/// ```no_run
/// use convex_inc::{Cell, Model};
///
/// let model = Model::from_bytes(&std::fs::read("yield.model")?)?;
/// let row = [("soil", Cell::Text("loam")), ("rain", Cell::Number(86.5)), ("temperature", Cell::Missing)];
/// println!("{}", model.predict_row(&row)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(super) version: u32,
    pub(super) schema: Schema,
    pub(super) regressor: Regressor,
}

impl Model {
    /// The name of the column that it predicts.
    pub fn target(&self) -> &str {
        &self.schema.target
    }

    /// The names of the columns that it reads, in the order in which the regressor takes them.
    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        self.schema.inputs.iter().map(|input| input.name.as_str())
    }

    /// The regressor inside.
    pub fn regressor(&self) -> &Regressor {
        &self.regressor
    }

    /// Each column of the training table but the target, and how it is used, in words.
    pub fn columns(&self) -> Vec<(&str, String)> {
        let used = self.schema.inputs.iter().map(|input| (input.name.as_str(), input.describe()));
        used.chain(
            self.schema
                .unused
                .iter()
                .map(|(name, why)| (name.as_str(), format!("not used: {why}"))),
        )
        .collect()
    }

    /// The marks beside the usual ones that stand for a missing value.
    pub fn missing_marks(&self) -> &[String] {
        &self.schema.missing
    }

    /// The version of the file format that it was fitted under.
    pub fn format_version(&self) -> u32 {
        self.version
    }
}
