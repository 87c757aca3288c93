//! One raw value.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use crate::number;

/// Spellings of "no value" in any column.
const MISSING: [&str; 10] = ["", "?", "na", "n/a", "nan", "null", "#n/a", "<na>", "nat", "\\n"];
/// These too mean "no value" among numbers and dates, but can be names of categories.
const NO_NUMBER: [&str; 8] = ["none", "-", "--", "–", "—", ".", "n.a.", "missing"];

/// These marks can be names too, as `NA` is of Namibia.
const ALSO_NAMES: [&str; 5] = ["na", "n/a", "nan", "null", "nat"];
/// Starts the key of a category that [`Cell::key`] would merge with another, or with the gaps.
/// [`fold`] never leaves this character.
const APART: char = '\0';

/// One raw value of a table.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cell<'a> {
    /// No value.
    Missing,
    /// A number that needs no parsing. NaN is a missing value.
    Number(f64),
    /// Text as a file holds it, which may spell a number, a date or a missing value.
    Text(&'a str),
}

impl<'a> Cell<'a> {
    /// The cell as it was written.
    pub fn text(self) -> Cow<'a, str> {
        match self {
            Self::Text(text) => text.into(),
            _ => self.key().unwrap_or_default().into(),
        }
    }

    /// Whether it is empty, or a mark such as `NA` or `?`.
    pub fn is_missing(self) -> bool {
        match self {
            Self::Missing => true,
            Self::Number(number) => number.is_nan(),
            Self::Text(text) => is_among(text, &MISSING),
        }
    }

    /// Whether it counts as missing in a column of numbers or dates.
    pub fn is_blank(self) -> bool {
        self.is_missing() || matches!(self, Self::Text(text) if is_among(text, &NO_NUMBER))
    }

    /// Whether it holds nothing at all, not even a mark.
    pub fn is_empty(self) -> bool {
        match self {
            Self::Text(text) => text.trim().is_empty(),
            _ => self.is_missing(),
        }
    }

    /// Whether it is a mark for a gap that could also name a category.
    pub(crate) fn is_doubtful_mark(self) -> bool {
        matches!(self, Self::Text(text) if is_among(text, &ALSO_NAMES))
    }

    /// [`Cell::Missing`] if it is one of `marks`, as text or as a number.
    pub fn unless(self, marks: &[String]) -> Self {
        if !marks.is_empty() && marks.iter().any(|mark| Cell::Text(mark).key() == self.key()) {
            return Self::Missing;
        }
        self
    }

    /// The category that it names: the same for any letter case, with or without a full stop, and for `7`, `07` and `7.0`.
    pub fn key(self) -> Option<String> {
        match self {
            _ if self.is_missing() => None,
            Self::Missing => None,
            Self::Number(number) => Some(number.to_string()),
            Self::Text(text) => {
                let bare = text
                    .trim()
                    .strip_suffix('.')
                    .filter(|rest| rest.ends_with(char::is_alphabetic));
                Some(number::shortest(text).unwrap_or_else(|| fold(bare.unwrap_or(text))))
            }
        }
    }
}

/// The key that keeps `text` apart from the gaps, and from its other spellings.
pub(crate) fn apart(text: &str) -> String {
    format!("{APART}{}", text.trim())
}

/// The place of a cell's category among sorted `keys`, where the empty key stands for a gap.
pub fn find_category(keys: &[String], cell: Cell) -> Option<usize> {
    let find = |key: String| keys.binary_search(&key).ok();
    let any_apart = keys.iter().take(2).any(|key| key.starts_with(APART));
    let own = any_apart.then(|| cell.text()).and_then(|text| {
        find(apart(&text)).or_else(|| cell.is_missing().then(|| find(apart(&fold(&text))))?)
    });
    own.or_else(|| find(cell.key().unwrap_or_default()))
}

fn is_among(text: &str, marks: &[&str]) -> bool {
    let text = text.trim();
    !text.ends_with(|last: char| last.is_ascii_digit())
        && marks.iter().any(|mark| mark.eq_ignore_ascii_case(text))
}

/// A name without what people do not see as a difference: letter case, spacing, the width of
/// letters, and how accents are stored.
pub fn fold(name: &str) -> String {
    let words = name.split(|letter: char| letter.is_whitespace() || letter == '\0');
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    words.join(" ").nfkc().collect::<String>().to_lowercase()
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl From<f64> for Cell<'_> {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Missing, Into::into)
    }
}
