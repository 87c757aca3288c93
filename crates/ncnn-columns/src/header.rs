//! A table's column names.

use std::collections::HashMap;

use crate::{Error, fold};

/// The names of a table's columns, by which they are found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Header {
    names: Vec<String>,
    by_folded_name: HashMap<String, Vec<usize>>,
}

impl Header {
    /// Takes the names in order. An empty one becomes `column3`, after its place.
    pub fn new(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let named = |(index, name): (usize, &str)| match name.trim() {
            "" => Self::stand_in(index),
            name => name.to_owned(),
        };
        let names: Vec<String> = names
            .into_iter()
            .enumerate()
            .map(|(index, name)| named((index, name.as_ref())))
            .collect();
        let mut by_folded_name = HashMap::<_, Vec<_>>::new();
        for (index, name) in names.iter().enumerate() {
            by_folded_name.entry(fold(name)).or_default().push(index);
        }
        Self { names, by_folded_name }
    }

    fn stand_in(index: usize) -> String {
        format!("column{}", index + 1)
    }

    /// The names in order.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Whether this column has a name of its own.
    pub fn is_named(&self, index: usize) -> bool {
        self.names[index] != Self::stand_in(index)
    }

    /// Whether the columns are known only by their places.
    pub fn is_unnamed(&self) -> bool {
        !(0..self.names.len()).any(|index| self.is_named(index))
    }

    /// The column with this name. Letter case and spacing count only if they tell two apart.
    pub fn find(&self, name: &str) -> Result<usize, Error> {
        let Some(alike) = self.by_folded_name.get(&fold(name)) else {
            return Err(Error::NoColumn { name: name.to_owned(), names: self.names.clone() });
        };
        let mut exact = alike.iter().filter(|&&index| self.names[index] == name.trim());
        match (&alike[..], exact.next(), exact.next()) {
            (&[only], ..) | (_, Some(&only), None) => Ok(only),
            _ => Err(Error::SameName(name.to_owned())),
        }
    }

    /// The column that a person means: by its name, by its number from 1, or as `last`.
    pub fn select(&self, choice: &str) -> Result<usize, Error> {
        self.find(choice).or_else(|error| {
            let number =
                if choice == "last" { Some(self.names.len()) } else { choice.parse().ok() };
            let number = number.filter(|number| (1..=self.names.len()).contains(number));
            match (number, &error) {
                (Some(number), Error::NoColumn { .. }) => Ok(number - 1),
                _ => Err(error),
            }
        })
    }
}
