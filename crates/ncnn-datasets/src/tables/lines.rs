//! A file's numbered lines, whatever ends them. The first ones can be looked at twice.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use ncnn_columns::setting;

use crate::file::Bytes;

pub(super) const MAX_LINE_BYTES: usize = 1 << 26;
/// The head is this many lines with text, or a megabyte and at least five.
pub(super) const HEAD_LINES: usize = 200;

#[derive(Clone, Default)]
pub(super) struct Line {
    pub(super) text: String,
    /// What ended it, which a quoted cell keeps.
    pub(super) ending: &'static str,
}

pub(super) struct Lines {
    reader: Bytes,
    again: VecDeque<Line>,
    line: Line,
    /// The last line that was given out, from 1.
    pub(super) number: u64,
}

impl Lines {
    /// The text is in `encoding`, unless it starts with a byte-order mark.
    pub(super) fn new(bytes: Bytes, encoding: Option<&'static Encoding>) -> Self {
        let text = DecodeReaderBytesBuilder::new()
            .encoding(encoding.filter(|&encoding| encoding != UTF_8))
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes);
        let reader = Box::new(BufReader::with_capacity(1 << 16, text));
        Self { reader, again: VecDeque::new(), line: Line::default(), number: 0 }
    }

    pub(super) fn of(lines: &[Line]) -> Self {
        Self { again: lines.iter().cloned().collect(), ..Self::new(Box::new(io::empty()), None) }
    }

    /// The first lines, which [`next`](Self::next) then gives again.
    pub(super) fn head(&mut self) -> Result<Vec<Line>, String> {
        let (mut head, mut filled, mut bytes) = (Vec::new(), 0, 0);
        while filled < HEAD_LINES && (bytes < 1 << 20 || filled < 5) {
            let Some(line) = self.next()? else { break };
            filled += usize::from(line.text.contains(|letter: char| letter.is_alphanumeric()));
            bytes += line.text.len();
            head.push(line.clone());
        }
        (self.again, self.number) = (head.iter().cloned().collect(), 0);
        Ok(head)
    }

    pub(super) fn next(&mut self) -> Result<Option<&Line>, String> {
        self.number += 1;
        if let Some(line) = self.again.pop_front() {
            self.line = line;
            return Ok(Some(&self.line));
        }
        let mut bytes = std::mem::take(&mut self.line.text).into_bytes();
        bytes.clear();
        let number = self.number;
        let ending = self.read(&mut bytes).map_err(|cause| format!("line {number}: {cause}"))?;
        let mut text =
            String::from_utf8(bytes).ok().filter(|line| !line.contains('\0')).ok_or_else(|| {
                format!(
                    "line {number} is not UTF-8 text\n  help: save the file as CSV UTF-8, or name a \
                     table's encoding, as with {}",
                    setting!("encoding = \"windows-1252\"")
                )
            })?;
        // DOS ended its files with this character.
        text.truncate(text.trim_end_matches('\x1A').len());
        self.line = Line { text, ending };
        Ok(Some(&self.line).filter(|line| !ending.is_empty() || !line.text.is_empty()))
    }

    /// Reads up to a line's end, and gives that end.
    fn read(&mut self, bytes: &mut Vec<u8>) -> io::Result<&'static str> {
        while let chunk @ [_, ..] = self.reader.fill_buf()? {
            let end = memchr::memchr2(b'\n', b'\r', chunk);
            bytes.extend(&chunk[..end.unwrap_or(chunk.len())]);
            let (last, used) = (end.map(|end| chunk[end]), end.map_or(chunk.len(), |end| end + 1));
            self.reader.consume(used);
            match last {
                Some(b'\n') => return Ok("\n"),
                // Python's `csv` doubles the return on Windows, unless it is told not to.
                Some(_) => {
                    let endings = [["\r", "\r\n"], ["\r\r", "\r\r\n"]];
                    let endings = endings[usize::from(self.skip(b'\r')?)];
                    return Ok(endings[usize::from(self.skip(b'\n')?)]);
                }
                None if bytes.len() > MAX_LINE_BYTES => {
                    return Err(io::Error::other("it is longer than 64 MB"));
                }
                None => {}
            }
        }
        Ok("")
    }

    /// Passes over the next byte if it is this one.
    fn skip(&mut self, byte: u8) -> io::Result<bool> {
        let is_next = self.reader.fill_buf()?.starts_with(&[byte]);
        self.reader.consume(usize::from(is_next));
        Ok(is_next)
    }
}
