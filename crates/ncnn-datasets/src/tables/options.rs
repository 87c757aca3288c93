//! The settings with which a table's file is opened.

/// What a file's owner may say of it, where its cells do not show it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// Whether its first row names the columns.
    pub header: Option<bool>,
    /// A workbook's sheet, by its name or its number from 1. By default it is the first that is shown.
    pub sheet: Option<String>,
    /// A text file's encoding, by a label such as `windows-1252`. By default it is UTF-8.
    pub encoding: Option<String>,
}
