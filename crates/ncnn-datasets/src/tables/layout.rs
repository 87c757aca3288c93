//! Finding a table's header and first row from the head of its file.

use ncnn_columns::{Cell, Convention, Format, Header, Kind, setting};

use super::Record;
use super::split::Head;

pub(super) struct Layout {
    pub(super) header: Header,
    /// The header's line, and that of any units below it.
    pub(super) header_lines: Vec<u64>,
    /// Rows of data start on this line.
    pub(super) start: u64,
    pub(super) measured: Measured,
    pub(super) notes: Vec<String>,
}

/// What a cell measures, coarsely.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Number,
    Quantity,
    Temporal,
}

impl Class {
    fn of(cell: Cell) -> Option<Self> {
        Some(match Kind::of(cell)? {
            Kind::Number => Self::Number,
            kind if kind.is_temporal() => Self::Temporal,
            _ => Self::Quantity,
        })
    }
}

/// The columns that hold numbers or dates, by the last rows of the head.
pub(super) struct Measured(Vec<(usize, Class)>);

/// Of a row's cells in the measured columns: how many fit their column, and how many are other text.
#[derive(Clone, Copy)]
pub(super) struct Tally {
    pub(super) fitting: usize,
    pub(super) words: usize,
}

impl Measured {
    fn new(head: &Head) -> Self {
        let rows: Vec<_> = head.regular().rev().take(20).collect();
        let class = |column: usize| {
            let cells = rows.iter().map(|row| row.get(column)).filter(|cell| !cell.is_blank());
            let classes: Vec<_> = cells.clone().filter_map(Class::of).collect();
            let count = |class: &&Class| classes.iter().filter(|it| it == class).count();
            let commonest = *classes.iter().rev().max_by_key(count)?;
            (2 * classes.len() >= cells.count()).then_some((column, commonest))
        };
        Self((0..head.width).filter_map(class).collect())
    }

    pub(super) fn columns(&self) -> impl Iterator<Item = usize> + Clone {
        self.0.iter().map(|&(column, _)| column)
    }

    pub(super) fn contains(&self, column: usize) -> bool {
        self.0.binary_search_by_key(&column, |&(column, _)| column).is_ok()
    }

    pub(super) fn tally(&self, record: &Record) -> Tally {
        let mut tally = Tally { fitting: 0, words: 0 };
        for &(column, class) in self.0.iter().filter(|it| !record.get(it.0).is_blank()) {
            match Class::of(record.get(column)) {
                Some(own) if own == class => tally.fitting += 1,
                Some(Class::Number) if class == Class::Quantity => tally.fitting += 1,
                _ => tally.words += 1,
            }
        }
        tally
    }

    /// Whether a line is a comment. One that starts with `#` and is like any other row is a row.
    pub(super) fn is_comment(&self, record: &Record, width: usize) -> bool {
        record.starts_with_hash()
            && (record.len() < width
                || record.extent() > width
                || matches!(self.tally(record), Tally { fitting: 0, words: 1.. }))
    }
}

/// The number in a cell, whatever its decimal mark or unit.
pub(super) fn number(cell: Cell) -> Option<f64> {
    let kind = Kind::of(cell).filter(|kind| !kind.is_temporal())?;
    [Convention::DecimalPoint, Convention::DecimalComma].into_iter().find_map(|convention| {
        Format { kind: kind.clone(), convention: Some(convention) }.parse(cell).ok()?
    })
}

/// What the numbers in a table's first row are.
#[derive(PartialEq)]
enum FirstNumbers {
    /// Years, wavelengths, or pandas' 0, 1, 2.
    Names,
    Values,
    /// They are unlike the values below, but in no order.
    Apart,
    /// They could as well be either.
    Doubtful,
}

struct Finder {
    head: Head,
    measured: Measured,
}

impl Finder {
    /// A header's names, without a comment's mark, and with a blank above R's row names.
    fn names<'a>(&self, record: &'a Record) -> Vec<&'a str> {
        let (mut names, width): (Vec<_>, _) = (record.cells().collect(), self.head.width);
        match names[0] {
            "#" if names.len() > width => drop(names.remove(0)),
            first => names[0] = first.strip_prefix("# ").unwrap_or(first),
        }
        let has_last = || self.head.records.iter().any(|record| record.extent() == width);
        if names.len() + 1 == width && width > 2 && has_last() {
            names.insert(0, "");
        }
        names
    }

    fn is_row(&self, record: &Record) -> bool {
        let Tally { fitting, words } = self.measured.tally(record);
        words == 0 && 2 * fitting > self.measured.0.len() && record.len() >= self.head.width
    }

    /// Of the lines above the first plain row, the one that has the most words for names.
    fn worded_header(&self) -> Option<usize> {
        let (records, width) = (&self.head.records, self.head.width);
        let words = |at: usize| {
            let (names, tally) = (self.names(&records[at]), self.measured.tally(&records[at]));
            let filled = names.iter().filter(|name| !name.is_empty()).count();
            let could_name = names.iter().skip(width).all(|name| name.is_empty())
                && names.len() + 1 >= width
                && 2 * filled >= width.min(records[at].len())
                && (self.measured.0.is_empty() || tally.words > 0);
            could_name.then_some((filled.saturating_sub(tally.fitting), at))
        };
        let above = records.iter().take_while(|record| !self.is_row(record)).count();
        (0..above).rev().filter_map(words).max_by_key(|&(words, _)| words).map(|(_, at)| at)
    }

    fn first_numbers(&self, at: usize) -> FirstNumbers {
        let (first, below) = (&self.head.records[at], &self.head.records[at + 1..]);
        let columns =
            Vec::from_iter(self.measured.columns().filter(|&it| number(first.get(it)).is_some()));
        let numbers =
            |row: &Record| Vec::from_iter(columns.iter().filter_map(|&it| number(row.get(it))));
        let steps =
            |numbers: &[f64]| Vec::from_iter(numbers.windows(2).map(|pair| pair[1] - pair[0]));
        let is_even =
            |steps: &[f64]| steps.iter().all(|it| (it - steps[0]).abs() < 1e-6 * it.abs());
        let (own, below) = (numbers(first), &below[..below.len().min(50)]);
        let column = |at: usize| {
            let column = columns[at];
            below.iter().filter_map(move |row| number(row.get(column)))
        };
        let lies_apart =
            |at: usize| column(at).all(|it| it < own[at]) || column(at).all(|it| it > own[at]);
        if own.is_empty() || below.is_empty() {
            return FirstNumbers::Values;
        }
        let own_steps = steps(&own);
        let is_ordered =
            own_steps.iter().all(|&it| it > 0.0) || own_steps.iter().all(|&it| it < 0.0);
        let is_year = |value: f64| value.fract() == 0.0 && (1800.0..2200.0).contains(&value);
        let are_years = own.iter().all(|&it| is_year(it))
            && (0..own.len())
                .all(|at| 2 * column(at).filter(|&it| is_year(it)).count() < below.len());
        let is_counted = own.len() > 1 && own[0] <= 1.0 && own[0] >= 0.0 && own_steps[0] == 1.0;
        let over_fractions = own.iter().all(|it| it.fract() == 0.0)
            && (0..own.len()).all(|at| column(at).any(|it| it.fract() != 0.0));
        let all_apart = (0..own.len()).all(lies_apart);
        // In a table whose rows are like that, the first row is just another.
        let is_rare = |like: &dyn Fn(&[f64]) -> bool| {
            4 * below.iter().filter(|row| like(&steps(&numbers(row)))).count() < below.len()
        };
        let is_ladder = is_even(&own_steps) && is_rare(&is_even);
        let is_monotone = |steps: &[f64]| steps.iter().all(|it| it * own_steps[0] > 0.0);
        match own.len() {
            _ if is_ordered && are_years => FirstNumbers::Names,
            3.. if is_ladder && (all_apart || over_fractions) => FirstNumbers::Names,
            4.. if is_ladder && is_counted => FirstNumbers::Names,
            5.. if is_ordered && all_apart && is_rare(&is_monotone) => FirstNumbers::Names,
            2 if is_counted && own[0] == 0.0 && over_fractions => FirstNumbers::Doubtful,
            _ if all_apart => FirstNumbers::Apart,
            _ => FirstNumbers::Values,
        }
    }

    /// The header's place among the records, where the user has not said whether there is one.
    fn header(&self, first_full: usize, notes: &mut Vec<String>) -> Result<Option<usize>, String> {
        let worded = self.worded_header();
        let at = worded.unwrap_or(first_full);
        let (line, tally) =
            (self.head.records[at].line, self.measured.tally(&self.head.records[at]));
        if worded.is_some() && tally.fitting <= tally.words {
            return Ok(worded);
        }
        match (self.first_numbers(at), worded) {
            (FirstNumbers::Names, _) | (FirstNumbers::Apart, Some(_)) => {
                notes.push(format!("line {line} is taken as the header, though it holds numbers"));
                Ok(Some(at))
            }
            (FirstNumbers::Values | FirstNumbers::Apart, None) => {
                notes.push(format!("line {line} is taken as a row, and the columns have no names"));
                Ok(None)
            }
            _ => Err(format!(
                "line {line} could be the header, or a row\n  help: say which with {} or {}",
                setting!("header = true"),
                setting!("header = false")
            )),
        }
    }

    /// Whether the record below the header gives units: it has words where the rows have numbers,
    /// and none of its cells comes again.
    fn is_units(&self, at: usize) -> bool {
        let Some((record, below)) = self.head.records[at..].split_first() else { return false };
        let recurs = |(column, cell): (usize, &str)| {
            !Cell::Text(cell).is_blank() && below.iter().any(|row| row.cell(column) == cell)
        };
        let is_unit = |cell: &str| {
            cell.len() < 5 && !cell.contains(|it: char| it.is_ascii_digit())
                || cell.contains(['(', '[', '/'])
        };
        let could_be = match self.measured.tally(record) {
            Tally { fitting: 0, words: 1 } => record.cells().all(is_unit),
            Tally { fitting, words } => fitting == 0 && words > 1,
        };
        could_be && !record.cells().enumerate().any(recurs)
    }
}

impl Layout {
    /// The layout, and the rows of the head that hold something.
    pub(super) fn find(
        head: Head,
        has_header: Option<bool>,
    ) -> Result<(Self, Vec<Record>), String> {
        if head.records.is_empty() {
            return Err("the file is empty".to_owned());
        }
        let finder = Finder { measured: Measured::new(&head), head };
        let Head { records, width } = &finder.head;
        let is_title =
            |record: &Record| *width > 1 && record.extent() == 1 && !record.get(0).is_measure();
        let first_full = records.iter().position(|record| {
            record.len() >= *width
                && !is_title(record)
                && !finder.measured.is_comment(record, *width)
        });
        let (first_full, mut notes) = (first_full.unwrap_or(0), Vec::new());
        let header = match has_header {
            Some(false) => None,
            Some(true) => finder.worded_header().or(Some(first_full)),
            None => finder.header(first_full, &mut notes)?,
        };
        let mut first = header.map_or(first_full, |at| at + 1);
        let mut header_lines = Vec::from_iter(header.map(|at| records[at].line));
        if header.is_some() && finder.is_units(first) {
            let line = records[first].line;
            notes.push(format!("line {line} is left out: it has units or remarks, and no numbers"));
            header_lines.push(line);
            first += 1;
        }
        let mut names = header.map_or_else(Vec::new, |at| finder.names(&records[at]));
        let named_width =
            names.iter().rposition(|name| !name.is_empty()).map_or(1, |last| last + 1);
        let rows = records[first..].iter().filter(|record| record.len() == *width);
        names.resize(rows.map(Record::extent).fold(named_width, usize::max), "");
        let start = match header_lines.last() {
            Some(line) => line + 1,
            None if first == 0 => 0,
            None => records[first].line,
        };
        let header = Header::new(names);
        let Finder { mut head, measured } = finder;
        Ok((Self { header, header_lines, start, measured, notes }, head.records.split_off(first)))
    }
}
