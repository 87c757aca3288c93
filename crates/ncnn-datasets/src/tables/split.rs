//! Cutting lines into cells, and finding what separates them.

use std::collections::BTreeMap;

use csv_core::{ReadFieldResult, ReaderBuilder, Terminator};
use ncnn_columns::Cell;

use super::Record;
use super::lines::{Line, Lines, MAX_LINE_BYTES};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Separator {
    /// As in RFC 4180.
    Byte(u8),
    /// Any run of spaces and tabs.
    Whitespace,
}

/// In the order in which they win a tie.
const SEPARATORS: [Separator; 5] = [
    Separator::Byte(b'\t'),
    Separator::Byte(b';'),
    Separator::Byte(b','),
    Separator::Byte(b'|'),
    Separator::Whitespace,
];

/// The records that hold something, and the number of cells that most of them have.
pub(crate) struct Head {
    pub(crate) records: Vec<Record>,
    pub(crate) width: usize,
}

impl Head {
    pub(super) fn new(mut records: Vec<Record>) -> Self {
        records.retain(|record| record.extent() > 0 && !record.is_rule());
        // Titles can outnumber the rows of a tiny table, and the last row is hardly one.
        let last = records.last().map_or(1, Record::len);
        let is_like_last = |width: usize| width == last && width > 1;
        let mut counts = BTreeMap::<usize, usize>::new();
        for record in records.iter().filter(|it| !it.starts_with_hash() || is_like_last(it.len())) {
            *counts.entry(record.len()).or_default() +=
                if is_like_last(record.len()) { 4 } else { 1 };
        }
        let width =
            counts.into_iter().max_by_key(|&(_, count)| count).map_or(1, |(width, _)| width);
        Self { records, width }
    }

    fn cut(lines: &[Line], separator: Separator) -> Self {
        let (mut lines, mut splitter) = (Lines::of(lines), Splitter::new(separator));
        let (mut records, mut record) = (Vec::new(), Record::default());
        // The head may end inside a quote. A real fault is met again when the rows are read.
        while splitter.next(&mut lines, &mut record).unwrap_or(false) {
            records.push(record.clone());
        }
        Self::new(records)
    }

    pub(crate) fn regular(&self) -> impl DoubleEndedIterator<Item = &Record> + Clone {
        self.records.iter().filter(|record| record.len() == self.width)
    }

    /// How well the separator fits: it gives rows of one length, and cells that are numbers.
    fn fit(&self) -> (bool, usize, usize) {
        let cells = self.regular().rev().take(10).flat_map(|record| record.cells().take(100));
        let measures = cells.clone().filter(|cell| Cell::Text(cell).is_measure()).count();
        let regular = self.regular().count();
        let counted = self.records.iter().filter(|it| !it.starts_with_hash()).count();
        (self.width > 1 && 4 * regular >= counted, regular, 1000 * measures / cells.count().max(1))
    }

    /// The separator that fits these lines best, and what it makes of them.
    pub(super) fn of_lines(lines: &[Line]) -> (Separator, Self) {
        let filled = || lines.iter().map(|line| line.text.trim()).filter(|text| !text.is_empty());
        // One name above values such as `1,5` or `2024-01-31 18:00` is one column.
        let is_one_column = filled().count() > 1
            && filled()
                .next()
                .is_some_and(|name| name.chars().all(|it| it.is_alphanumeric() || it == '_'))
            && filled().enumerate().all(|(at, text)| Cell::Text(text).is_measure() == (at > 0));
        let candidates = &SEPARATORS[..if is_one_column { 1 } else { SEPARATORS.len() }];
        let heads = candidates.iter().rev().map(|&it| (it, Self::cut(lines, it)));
        heads.max_by_key(|(_, head)| head.fit()).expect("there are separators")
    }
}

pub(super) struct Splitter {
    pub(super) separator: Separator,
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

    /// Reads the next row, and says whether there was one. A quoted cell keeps all of its text,
    /// and another loses the spaces around it.
    pub(super) fn next(&mut self, lines: &mut Lines, record: &mut Record) -> Result<bool, String> {
        record.start(lines.number + 1);
        let Some(line) = lines.next()? else { return Ok(false) };
        record.is_blank_line = line.text.trim_matches(' ').is_empty();
        match self.separator {
            Separator::Byte(_) if line.text.contains('"') => {
                self.split_quoted(line.clone(), lines, record)?;
            }
            Separator::Byte(byte) => {
                line.text.split(char::from(byte)).for_each(|cell| record.push(cell.trim()))
            }
            Separator::Whitespace => words(&line.text, |cell| record.push(cell)),
        }
        Ok(true)
    }

    /// A quoted cell may go on over several lines.
    fn split_quoted(
        &mut self,
        mut line: Line,
        lines: &mut Lines,
        record: &mut Record,
    ) -> Result<(), String> {
        // People type a space between a separator and a quote. In a comment, that quote may never close.
        let is_lenient =
            !line.text.starts_with('#') || line.text.matches('"').count().is_multiple_of(2);
        let (mut cell, mut buffer) = (Vec::new(), [0; 256]);
        // Whether the cell in hand is quoted, once that is known.
        let mut is_quoted = None;
        loop {
            line.text.push('\n');
            let mut rest = line.text.as_bytes();
            while !rest.is_empty() {
                if is_quoted.is_none() {
                    let spaces =
                        rest.iter().take_while(|&&byte| is_lenient && byte == b' ').count();
                    let opens = rest[spaces] == b'"';
                    (rest, is_quoted) = (if opens { &rest[spaces..] } else { rest }, Some(opens));
                }
                let (result, read, written) = self.quoted.read_field(rest, &mut buffer);
                cell.extend(&buffer[..written]);
                // Spaces after the closing quote are no part of the cell.
                let padding = rest[..read.saturating_sub(1)].rsplit(|&byte| byte == b'"').next();
                let padding =
                    padding.filter(|it| it.trim_ascii().is_empty()).map_or(0, <[u8]>::len);
                rest = &rest[read..];
                if let ReadFieldResult::Field { record_end } = result {
                    let text = String::from_utf8_lossy(&cell[..cell.len().saturating_sub(padding)]);
                    record.push(if is_quoted.take() == Some(true) { &text } else { text.trim() });
                    cell.clear();
                    if record_end {
                        return Ok(());
                    }
                }
            }
            cell.pop();
            cell.extend(line.ending.bytes());
            match lines.next()? {
                Some(next) if cell.len() < MAX_LINE_BYTES => line = next.clone(),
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
fn words(line: &str, mut found: impl FnMut(&str)) {
    let mut rest = line.trim_ascii_start();
    while !rest.is_empty() {
        if let Some(quoted) = rest.strip_prefix('"') {
            let (mut letters, mut text) = (quoted.chars(), String::new());
            while let Some(letter) = letters.next().filter(|&letter| letter != '"') {
                text.extend(if letter == '\\' { letters.next() } else { Some(letter) });
            }
            found(&text);
            rest = letters.as_str();
        } else {
            let end = rest.find(|letter: char| letter.is_ascii_whitespace()).unwrap_or(rest.len());
            found(&rest[..end]);
            rest = &rest[end..];
        }
        rest = rest.trim_ascii_start();
    }
}
