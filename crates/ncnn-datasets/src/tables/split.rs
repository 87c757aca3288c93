//! Cutting lines into cells.

use csv_core::{ReadFieldResult, ReaderBuilder, Terminator};

use super::lines::{Lines, MAX_LINE_BYTES};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Separator {
    /// As in RFC 4180.
    Byte(u8),
    /// Any run of spaces and tabs.
    Whitespace,
    /// Commas or whitespace, with backslash escapes in quotes and `%` comments.
    Arff,
}

/// One row's cells, without the spaces around them.
#[derive(Clone, Debug, Default)]
pub(super) struct Record {
    pub(super) line: u64,
    text: String,
    ends: Vec<usize>,
}

impl Record {
    fn push(&mut self, cell: &str) {
        self.text.push_str(cell.trim());
        self.ends.push(self.text.len());
    }

    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(super) fn cell(&self, index: usize) -> &str {
        let start = if index == 0 { Some(&0) } else { self.ends.get(index - 1) };
        start.zip(self.ends.get(index)).map_or("", |(&start, &end)| &self.text[start..end])
    }

    pub(super) fn cells(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.len()).map(|index| self.cell(index))
    }

    /// The number of cells up to the last one with text.
    pub(super) fn extent(&self) -> usize {
        (0..self.len()).rfind(|&index| !self.cell(index).is_empty()).map_or(0, |last| last + 1)
    }

    pub(super) fn filled(&self) -> usize {
        self.cells().filter(|cell| !cell.is_empty()).count()
    }
}

pub(super) struct Splitter {
    separator: Separator,
    quoted: csv_core::Reader,
}

impl Splitter {
    pub(super) fn new(separator: Separator) -> Self {
        let byte = if let Separator::Byte(byte) = separator { byte } else { b',' };
        Self {
            separator,
            quoted: ReaderBuilder::new().delimiter(byte).terminator(Terminator::Any(b'\n')).build(),
        }
    }

    /// Reads the next row, and says whether there was one.
    pub(super) fn next(&mut self, lines: &mut Lines, record: &mut Record) -> Result<bool, String> {
        record.text.clear();
        record.ends.clear();
        record.line = lines.number + 1;
        let Some(line) = lines.next()? else { return Ok(false) };
        match self.separator {
            Separator::Byte(byte) if line.contains('"') && !line.starts_with("# ") => {
                // People type a space between a separator and a quote.
                let line = line.trim_start_matches(' ').replace(
                    &format!("{} \"", char::from(byte)),
                    &format!("{}\"", char::from(byte)),
                );
                self.split_quoted(line + "\n", lines, record)?;
            }
            Separator::Byte(byte) => {
                line.split(char::from(byte)).for_each(|cell| record.push(cell))
            }
            Separator::Whitespace => words(line, false, |cell| record.push(cell)),
            Separator::Arff if line.trim_start().starts_with('{') => {
                return Err(format!(
                    "line {}: sparse ARFF is not read; save it dense",
                    record.line
                ));
            }
            Separator::Arff => words(line, true, |cell| record.push(cell)),
        }
        Ok(true)
    }

    /// A quoted cell may go on over several lines.
    fn split_quoted(
        &mut self,
        mut line: String,
        lines: &mut Lines,
        record: &mut Record,
    ) -> Result<(), String> {
        let (mut cell, mut buffer) = (Vec::new(), [0; 256]);
        loop {
            let mut rest = line.as_bytes();
            while !rest.is_empty() {
                let (result, read, written) = self.quoted.read_field(rest, &mut buffer);
                cell.extend(&buffer[..written]);
                rest = &rest[read..];
                if let ReadFieldResult::Field { record_end } = result {
                    record.push(&String::from_utf8_lossy(&cell));
                    cell.clear();
                    if record_end {
                        return Ok(());
                    }
                }
            }
            match lines.next()? {
                Some(next) if cell.len() < MAX_LINE_BYTES => line = format!("{next}\n"),
                _ => {
                    return Err(format!(
                        "line {}: a quote is opened and never closed",
                        record.line
                    ));
                }
            }
        }
    }
}

/// Calls `found` with each word or quoted text of a line.
pub(super) fn words(line: &str, arff: bool, mut found: impl FnMut(&str)) {
    let gap = |letter: char| letter.is_ascii_whitespace();
    let mut rest = line.trim_start_matches(gap);
    while let Some(first) = rest.chars().next().filter(|&first| !(arff && first == '%')) {
        if first == '"' || arff && first == '\'' {
            let (mut letters, mut text) = (rest[1..].chars(), String::new());
            while let Some(letter) = letters.next().filter(|&letter| letter != first) {
                text.extend(if letter == '\\' { letters.next() } else { Some(letter) });
            }
            found(&text);
            rest = letters.as_str();
        } else {
            let end =
                rest.find(|letter| gap(letter) || arff && letter == ',').unwrap_or(rest.len());
            found(&rest[..end]);
            rest = &rest[end..];
        }
        rest = rest.trim_start_matches(gap);
        rest = rest.strip_prefix(',').filter(|_| arff).unwrap_or(rest).trim_start_matches(gap);
    }
}
