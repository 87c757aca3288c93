//! What the user says about a table and its columns.

use crate::{Convention, Error, Header};

/// What the user says about a table. Columns are named as for [`Header::select`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Typing {
    /// The column to predict, which must hold numbers or dates.
    pub target: Option<String>,
    /// Columns that are not read.
    pub ignore: Vec<String>,
    /// Columns that hold categories, even if they look like numbers or free text.
    pub categorical: Vec<String>,
    /// Columns that hold numbers or dates, even if they look like ids.
    pub numeric: Vec<String>,
    /// More marks for a missing value, such as `-999`.
    pub missing: Vec<String>,
    /// Values that look like a code for a gap, and are not.
    pub real: Vec<String>,
    /// The decimal mark and the order of dates, where the cells do not show them.
    pub conventions: Vec<Convention>,
}

/// What the user says about one column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It is not read.
    Ignored,
    /// It holds categories.
    Categorical,
    /// It holds numbers or dates.
    Numeric,
}

impl Typing {
    /// The stated role of each column.
    pub fn roles(&self, header: &Header) -> Result<Vec<Option<Role>>, Error> {
        let mut roles = vec![None; header.names().len()];
        for (choices, role) in [
            (&self.ignore[..], Role::Ignored),
            (&self.categorical, Role::Categorical),
            (&self.numeric, Role::Numeric),
            (self.target.as_slice(), Role::Numeric),
        ] {
            for choice in choices {
                if roles[header.select(choice)?].replace(role).is_some_and(|old| old != role) {
                    let cause = "is named for two different uses";
                    return Err(Error::Column { column: choice.clone(), cause });
                }
            }
        }
        Ok(roles)
    }
}
