//! Where a table's header and rows are in its file.

use ncnn_columns::Header;

use super::Record;
use super::header::HeaderFinder;
use super::measured::Measured;
use super::split::Head;

pub(super) struct Layout {
    pub(super) header: Header,
    /// The header's line, and that of any units below it.
    pub(super) header_lines: Vec<u64>,
    /// Rows of data start on this line.
    pub(super) start: u64,
    pub(super) measured: Measured,
    pub(super) notes: Vec<String>,
    /// The place of the first row among the records of the head.
    pub(super) first_row: usize,
}

impl Layout {
    /// `has_header` is what the user has said.
    pub(super) fn find(head: &Head, has_header: Option<bool>) -> Result<Self, String> {
        if head.records.is_empty() {
            return Err("the file is empty".to_owned());
        }
        let measured = Measured::new(head);
        let finder = HeaderFinder { head, measured: &measured };
        let mut notes = Vec::new();
        let top = match finder.find(has_header, &mut notes)? {
            Some(at) => Top::with_header(&finder, at, &mut notes),
            None => Top::without_header(&finder),
        };
        let start = top.start_line(head);
        let Top { names, header_lines, first_row } = top;
        let header = fitted_header(names, &head.records[first_row..], head.width);
        Ok(Self { header, header_lines, start, measured, notes, first_row })
    }
}

/// What stands above a table's rows.
struct Top<'a> {
    names: Vec<&'a str>,
    header_lines: Vec<u64>,
    first_row: usize,
}

impl<'a> Top<'a> {
    fn with_header(finder: &'a HeaderFinder, at: usize, notes: &mut Vec<String>) -> Self {
        let records = &finder.head.records;
        let mut header_lines = vec![records[at].line];
        if finder.is_units(at + 1) {
            let line = records[at + 1].line;
            notes.push(format!("line {line} is left out: it has units or remarks, and no numbers"));
            header_lines.push(line);
        }
        Self { names: finder.names(at), first_row: at + header_lines.len(), header_lines }
    }

    fn without_header(finder: &HeaderFinder) -> Self {
        Self { names: Vec::new(), header_lines: Vec::new(), first_row: finder.first_full() }
    }

    fn start_line(&self, head: &Head) -> u64 {
        match self.header_lines.last() {
            Some(line) => line + 1,
            None if self.first_row == 0 => 0,
            None => head.records[self.first_row].line,
        }
    }
}

/// The columns end with the last one that has a name, or a cell in a row of the usual `width`.
fn fitted_header(mut names: Vec<&str>, rows: &[Record], width: usize) -> Header {
    let named_width = names.iter().rposition(|name| !name.is_empty()).map_or(1, |last| last + 1);
    let regular = rows.iter().filter(|record| record.len() == width);
    names.resize(regular.map(Record::extent).fold(named_width, usize::max), "");
    Header::new(names)
}
