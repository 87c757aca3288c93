//! Models of tables with named columns.

mod file;
#[cfg(feature = "train")]
mod fit;
mod input;
mod predict;

use ncnn_columns::Header;
use serde::{Deserialize, Serialize};

use crate::{Error, Regressor};
#[cfg(feature = "train")]
pub use fit::Lesson;
use input::Input;
pub use predict::{Evidence, Notices};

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
    version: u32,
    schema: Schema,
    regressor: Regressor,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Schema {
    target: String,
    /// The columns that are read.
    inputs: Vec<Input>,
    /// Each other column, and why it is not.
    unused: Vec<(String, String)>,
    /// The user's own marks for a missing value.
    missing: Vec<String>,
}

impl Schema {
    /// With no inputs there is one constant column, and the model predicts the mean.
    fn width(&self) -> usize {
        self.inputs.iter().map(Input::width).sum::<usize>().max(1)
    }

    /// Each input's place in `header`, by its name.
    fn places(&self, header: &Header) -> Result<Vec<usize>, Error> {
        Ok(self.inputs.iter().map(|input| header.find(&input.name)).collect::<Result<_, _>>()?)
    }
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
