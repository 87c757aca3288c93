//! What serde objects to, as data.

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};

use serde::de::value::UnitDeserializer;
use serde::de::{DeserializeOwned, Expected, Unexpected};

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub(super) enum Fault {
    #[error("`{0}` is missing")]
    MissingKey(&'static str),
    #[error("unknown key `{key}`")]
    UnknownKey { key: String, valid: &'static [&'static str] },
    #[error("unknown name `{name}`")]
    UnknownName { name: String, valid: &'static [&'static str] },
    #[error("expected {}, but it is {found}", in_plain_words(expected))]
    Unsuitable { found: String, expected: String },
    #[error("{0}")]
    Other(String),
}

impl serde::de::Error for Fault {
    fn custom<T: std::fmt::Display>(message: T) -> Self {
        Self::Other(message.to_string())
    }

    fn missing_field(key: &'static str) -> Self {
        Self::MissingKey(key)
    }

    fn unknown_field(key: &str, valid: &'static [&'static str]) -> Self {
        Self::UnknownKey { key: key.to_owned(), valid }
    }

    fn unknown_variant(name: &str, valid: &'static [&'static str]) -> Self {
        Self::UnknownName { name: name.to_owned(), valid }
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Bool(switch) => switch.to_string(),
            Unexpected::Signed(number) => number.to_string(),
            Unexpected::Unsigned(number) => number.to_string(),
            Unexpected::Float(number) => format!("{number:?}"),
            Unexpected::Str(text) => format!("the text {text:?}"),
            Unexpected::Seq => "a list".to_owned(),
            Unexpected::Map => "a table".to_owned(),
            other => other.to_string(),
        };
        Self::Unsuitable { found, expected: expected.to_string() }
    }

    fn invalid_value(found: Unexpected, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }
}

/// Whether `T` is the type that says it expects this.
fn is_expectation_of<T: DeserializeOwned>(expectation: &str) -> bool {
    let refusal = T::deserialize(UnitDeserializer::<Fault>::new()).err();
    matches!(refusal, Some(Fault::Unsuitable { expected, .. }) if expected == expectation)
}

/// Rust's own types go by words that a TOML file's author knows.
fn in_plain_words(expectation: &str) -> &str {
    type IsType = fn(&str) -> bool;
    let kinds: [(&str, &[IsType]); 6] = [
        (
            "a whole number, 0 or more",
            &[is_expectation_of::<usize>, is_expectation_of::<u64>, is_expectation_of::<u32>],
        ),
        (
            "a whole number, 1 or more",
            &[
                is_expectation_of::<NonZeroUsize>,
                is_expectation_of::<NonZeroU64>,
                is_expectation_of::<NonZeroU32>,
            ],
        ),
        ("a number", &[is_expectation_of::<f32>, is_expectation_of::<f64>]),
        ("true or false", &[is_expectation_of::<bool>]),
        ("text", &[is_expectation_of::<String>]),
        ("a list", &[is_expectation_of::<Vec<()>>]),
    ];
    let kind =
        kinds.into_iter().find(|(_, types)| types.iter().any(|is_type| is_type(expectation)));
    kind.map_or(expectation, |(words, _)| words)
}
