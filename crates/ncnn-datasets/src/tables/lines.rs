//! A file's numbered lines, whatever ends them. The first ones can be looked at twice.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::file::Bytes;

pub(super) const MAX_LINE_BYTES: usize = 1 << 26;
/// The head is this many lines with text, or a megabyte and at least five.
const HEAD_LINES: usize = 200;

pub(super) struct Lines {
    reader: Bytes,
    again: VecDeque<String>,
    line: String,
    /// The last line that was given out, from 1.
    pub(super) number: u64,
    after_return: bool,
}

impl Lines {
    /// The text is UTF-8, or UTF-16 with a byte-order mark.
    pub(super) fn new(bytes: Bytes) -> Self {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let reader = Box::new(BufReader::with_capacity(1 << 16, text));
        Self { reader, again: VecDeque::new(), line: String::new(), number: 0, after_return: false }
    }

    pub(super) fn of(lines: &[String]) -> Self {
        Self { again: lines.iter().cloned().collect(), ..Self::new(Box::new(io::empty())) }
    }

    /// The first lines, which [`next`](Self::next) then gives again.
    pub(super) fn head(&mut self) -> Result<Vec<String>, String> {
        let (mut head, mut filled, mut bytes) = (Vec::new(), 0, 0);
        while filled < HEAD_LINES && (bytes < 1 << 20 || filled < 5) {
            let Some(line) = self.next()? else { break };
            filled += usize::from(line.contains(|letter: char| letter.is_alphanumeric()));
            bytes += line.len();
            head.push(line.to_owned());
        }
        (self.again, self.number) = (head.iter().cloned().collect(), 0);
        Ok(head)
    }

    pub(super) fn next(&mut self) -> Result<Option<&str>, String> {
        self.number += 1;
        if let Some(line) = self.again.pop_front() {
            self.line = line;
            return Ok(Some(&self.line));
        }
        let mut bytes = std::mem::take(&mut self.line).into_bytes();
        bytes.clear();
        let number = self.number;
        let ended = self.read(&mut bytes).map_err(|cause| format!("line {number}: {cause}"))?;
        self.line =
            String::from_utf8(bytes).ok().filter(|line| !line.contains('\0')).ok_or_else(|| {
                format!("line {number} is not UTF-8 text\n  help: save the file as CSV UTF-8")
            })?;
        // DOS ended its files with this character.
        Ok(Some(self.line.trim_end_matches('\x1A')).filter(|line| ended || !line.is_empty()))
    }

    /// Reads up to a line's end, and says whether there was one.
    fn read(&mut self, bytes: &mut Vec<u8>) -> io::Result<bool> {
        if std::mem::take(&mut self.after_return) && self.reader.fill_buf()?.starts_with(b"\n") {
            self.reader.consume(1);
        }
        while let chunk @ [_, ..] = self.reader.fill_buf()? {
            let end = memchr::memchr2(b'\n', b'\r', chunk);
            bytes.extend(&chunk[..end.unwrap_or(chunk.len())]);
            self.after_return = end.is_some_and(|end| chunk[end] == b'\r');
            let used = end.map_or(chunk.len(), |end| end + 1);
            self.reader.consume(used);
            if end.is_some() {
                return Ok(true);
            }
            if bytes.len() > MAX_LINE_BYTES {
                return Err(io::Error::other("it is longer than 64 MB"));
            }
        }
        Ok(false)
    }
}
