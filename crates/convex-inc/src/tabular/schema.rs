//! Which columns a model reads.

use ncnn_columns::Header;
use serde::{Deserialize, Serialize};

use super::input::Input;
use crate::Error;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Schema {
    pub(super) target: String,
    /// The columns that are read.
    pub(super) inputs: Vec<Input>,
    /// Each other column, and why it is not.
    pub(super) unused: Vec<(String, String)>,
    /// The user's own marks for a missing value.
    pub(super) missing: Vec<String>,
}

impl Schema {
    /// With no inputs there is one constant column, and the model predicts the mean.
    pub(super) fn width(&self) -> usize {
        self.inputs.iter().map(Input::width).sum::<usize>().max(1)
    }

    /// Each input's place in `header`, by its name.
    pub(super) fn places(&self, header: &Header) -> Result<Vec<usize>, Error> {
        Ok(self.inputs.iter().map(|input| header.find(&input.name)).collect::<Result<_, _>>()?)
    }
}
