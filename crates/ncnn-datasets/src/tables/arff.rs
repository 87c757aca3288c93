//! Weka's ARFF format: declared attributes, and dense or sparse rows with optional weights.

use std::collections::HashSet;

use jiff::fmt::strtime;
use ncnn_columns::{Cell, Declared, Header, RawTable, quoted};

use super::lines::{HEAD_LINES, Line, Lines};

pub(crate) struct Arff {
    lines: Lines,
    pub(super) header: Header,
    attributes: Vec<Attribute>,
}

enum Attribute {
    Numeric,
    /// The values, and their keys.
    Nominal(Vec<String>, HashSet<Option<String>>),
    Text,
    /// With no format, a date is read as in any other table.
    Date(Option<DateFormat>),
}

struct DateFormat {
    declared: String,
    strftime: String,
}

#[derive(PartialEq)]
enum Token {
    Open,
    Close,
    /// An unquoted `?`, or nothing between two commas.
    Missing,
    Word(String),
}

fn after<'a>(line: &'a str, keyword: &str) -> Option<&'a str> {
    let (start, rest) = line.trim_start().split_at_checked(keyword.len())?;
    start.eq_ignore_ascii_case(keyword).then_some(rest)
}

/// Comments may fill the whole head.
pub(super) fn is_arff(head: &[Line]) -> bool {
    let mut lines = head.iter().map(|line| line.text.trim());
    match lines.find(|line| !line.is_empty() && !line.starts_with('%')) {
        Some(first) => after(first, "@relation").or(after(first, "@attribute")).is_some(),
        None => head.len() >= HEAD_LINES,
    }
}

/// The text up to the closing `quote`, with its escapes undone, and what follows.
fn unquote(text: &str, quote: char) -> Result<(String, &str), String> {
    let (mut letters, mut word) = (text.chars(), String::new());
    loop {
        word.push(match letters.next().ok_or("a quote is opened and never closed")? {
            letter if letter == quote => return Ok((word, letters.as_str())),
            '\\' => match letters.next().unwrap_or('\\') {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'u' => {
                    let code =
                        u32::from_str_radix(&String::from_iter(letters.by_ref().take(4)), 16);
                    code.ok()
                        .and_then(char::from_u32)
                        .ok_or("`\\u` needs four hexadecimal digits")?
                }
                letter => letter,
            },
            letter => letter,
        });
    }
}

/// Commas or spaces separate, and `%` starts a comment.
fn tokens(line: &str) -> Result<Vec<Token>, String> {
    let (mut tokens, mut rest, mut after_comma) = (Vec::new(), line.trim_start(), true);
    while let Some(first) = rest.chars().next().filter(|&first| first != '%') {
        let end = rest
            .find(|it: char| it.is_ascii_whitespace() || ",{}".contains(it))
            .unwrap_or(rest.len());
        let (token, next) = match first {
            ',' => (after_comma.then_some(Token::Missing), &rest[1..]),
            '{' => (Some(Token::Open), &rest[1..]),
            '}' => (Some(Token::Close), &rest[1..]),
            '"' | '\'' => {
                unquote(&rest[1..], first).map(|(word, next)| (Some(Token::Word(word)), next))?
            }
            _ if &rest[..end] == "?" => (Some(Token::Missing), &rest[end..]),
            _ => (Some(Token::Word(rest[..end].to_owned())), &rest[end..]),
        };
        tokens.extend(token);
        (rest, after_comma) = (next.trim_ascii_start(), first == ',');
    }
    Ok(tokens)
}

impl Token {
    fn word(&self) -> Option<&str> {
        if let Self::Word(word) = self { Some(word) } else { None }
    }
}

impl DateFormat {
    /// From a pattern of Java's `SimpleDateFormat`.
    fn new(declared: &str) -> Result<Self, String> {
        let (mut strftime, mut is_literal) = (String::new(), false);
        for run in
            Vec::from_iter(declared.chars()).chunk_by(|one, other| one == other && *one != '\'')
        {
            let field = match (run[0], run.len()) {
                ('\'', _) => {
                    is_literal = !is_literal;
                    ""
                }
                (letter, _) if is_literal || !letter.is_ascii_alphabetic() => {
                    &String::from_iter(run).replace('%', "%%")
                }
                ('y', 2) => "%y",
                ('y', _) => "%Y",
                ('M', ..=2) => "%m",
                ('M', 3) => "%b",
                ('M', _) => "%B",
                ('d', _) => "%d",
                ('E', ..=3) => "%a",
                ('E', _) => "%A",
                ('H', _) => "%H",
                ('h', _) => "%I",
                ('a', _) => "%p",
                ('m', _) => "%M",
                ('s', _) => "%S",
                ('S', _) => "%f",
                ('Z', _) | ('X', ..=2) => "%z",
                ('X', _) => "%:z",
                (letter, _) => return Err(format!("`{letter}` in a date's format is not read")),
            };
            strftime.push_str(field);
        }
        Ok(Self { declared: declared.to_owned(), strftime })
    }

    /// The date, the time or both, in ISO 8601.
    fn standard(&self, text: &str) -> Option<String> {
        let parts = strtime::parse(&self.strftime, text).ok()?;
        let time = parts.to_time().ok()?;
        let Some(year) = parts.year() else { return Some(time.to_string()) };
        let date =
            jiff::civil::Date::new(year, parts.month().unwrap_or(1), parts.day().unwrap_or(1))
                .ok()?;
        let offset = parts.to_string("%:z").ok();
        Some(match parts.hour() {
            Some(_) => format!("{date} {time}{}", offset.unwrap_or_default()),
            None => date.to_string(),
        })
    }
}

impl Attribute {
    /// Reads what follows `@attribute`, and gives the name too.
    fn read(text: &str) -> Result<(String, Self), String> {
        let tokens = tokens(text)?;
        let (name, attribute) = match &tokens[..] {
            [Token::Word(name), Token::Open, values @ .., Token::Close] => {
                let values =
                    Vec::from_iter(values.iter().filter_map(Token::word).map(str::to_owned));
                let keys = values.iter().map(|value| Cell::Text(value).key()).collect();
                (name, Self::Nominal(values, keys))
            }
            [Token::Word(name), Token::Word(kind), rest @ ..] => match &*kind.to_lowercase() {
                "numeric" | "real" | "integer" => (name, Self::Numeric),
                "string" => (name, Self::Text),
                "date" => {
                    let format = Vec::from_iter(rest.iter().filter_map(Token::word)).join(" ");
                    (
                        name,
                        Self::Date(
                            (!format.is_empty()).then(|| DateFormat::new(&format)).transpose()?,
                        ),
                    )
                }
                _ => return Err(format!("attributes of the type {} are not read", quoted(kind))),
            },
            _ => return Err("an attribute needs a name and a type".to_owned()),
        };
        Ok((name.clone(), attribute))
    }

    /// A value as a cell's text, which is empty if it is missing. A sparse row leaves out zeros.
    fn cell(&self, token: Option<Token>) -> Result<String, String> {
        Ok(match (token, self) {
            (Some(Token::Missing), _) => String::new(),
            (Some(Token::Open | Token::Close), _) => {
                return Err("a brace is out of place".to_owned());
            }
            (Some(Token::Word(word)), Self::Nominal(_, keys))
                if !keys.contains(&Cell::Text(&word).key()) =>
            {
                return Err(format!(
                    "{} is not among the attribute's declared values",
                    quoted(&word)
                ));
            }
            (Some(Token::Word(word)), Self::Date(Some(format))) => {
                format.standard(&word).ok_or_else(|| {
                    format!(
                        "{} is not a date of the form {}",
                        quoted(&word),
                        quoted(&format.declared)
                    )
                })?
            }
            (Some(Token::Word(word)), _) => word,
            (None, Self::Numeric) => "0".to_owned(),
            (None, Self::Nominal(values, _)) => values.first().cloned().unwrap_or_default(),
            (None, Self::Date(_)) => "1970-01-01".to_owned(),
            (None, Self::Text) => String::new(),
        })
    }
}

impl Arff {
    /// Reads up to `@data`.
    pub(super) fn open(mut lines: Lines) -> Result<Self, String> {
        let (mut names, mut attributes) = (Vec::new(), Vec::new());
        loop {
            let number = lines.number + 1;
            let line = &lines.next()?.ok_or("the ARFF header has no `@data` line")?.text;
            if after(line, "@data").is_some() && !names.is_empty() {
                return Ok(Self { lines, header: Header::new(names), attributes });
            }
            if let Some(text) = after(line, "@attribute") {
                let (name, attribute) =
                    Attribute::read(text).map_err(|it| format!("line {number}: {it}"))?;
                names.push(name);
                attributes.push(attribute);
            }
        }
    }

    /// Adds rows to `table` until it has `rows`, or the file ends.
    pub(super) fn fill(&mut self, table: &mut RawTable, rows: usize) -> Result<(), String> {
        for (column, attribute) in self.attributes.iter().enumerate() {
            match attribute {
                Attribute::Numeric => table.declare(column, Declared::Numbers),
                Attribute::Nominal(values, _) => table.declare_categories(column, values.clone()),
                Attribute::Text => table.declare_categories(column, Vec::new()),
                Attribute::Date(_) => {}
            }
        }
        while table.rows() < rows {
            let number = self.lines.number + 1;
            let Some(line) = self.lines.next()? else { break };
            let located = |cause: String| format!("line {number}: {cause}");
            let mut tokens = tokens(&line.text).map_err(located)?;
            let weight = take_weight(&mut tokens).map_err(located)?;
            if !tokens.is_empty() {
                let cells = self.cells(tokens).map_err(located)?;
                table
                    .push(number, cells.iter().map(String::as_str))
                    .map_err(|it| it.to_string())?;
                weight.into_iter().for_each(|weight| table.weigh_last(weight));
            }
        }
        Ok(())
    }

    fn cells(&self, tokens: Vec<Token>) -> Result<Vec<String>, String> {
        let (width, count) = (self.attributes.len(), tokens.len());
        let mut values = Vec::new();
        if let [Token::Open, .., Token::Close] = tokens[..] {
            values.resize_with(width, || None);
            let mut pairs = tokens.into_iter().take(count - 1).skip(1);
            while let Some(index) = pairs.next() {
                let place = index.word().and_then(|it| values.get_mut(it.parse::<usize>().ok()?));
                let pair = place.zip(pairs.next());
                let (place, value) = pair
                    .ok_or("a sparse row must be pairs of an attribute's number and its value")?;
                *place = Some(value);
            }
        } else if count == width {
            values.extend(tokens.into_iter().map(Some));
        } else {
            return Err(format!("it has {count} values, but there are {width} attributes"));
        }
        let cells = values.into_iter().zip(&self.attributes).zip(self.header.names());
        let cell = |((token, attribute), name): ((_, &Attribute), &String)| {
            attribute.cell(token).map_err(|cause| format!("column {}: {cause}", quoted(name)))
        };
        cells.map(cell).collect()
    }
}

/// Takes the `{2}` off the end of a row.
fn take_weight(tokens: &mut Vec<Token>) -> Result<Option<f64>, String> {
    let [_, .., Token::Open, Token::Word(text), Token::Close] = &tokens[..] else {
        return Ok(None);
    };
    let weight = text.parse().ok().filter(|weight: &f64| (0.0..1e100).contains(weight));
    let weight =
        weight.ok_or_else(|| format!("the weight {} is not a number, 0 or more", quoted(text)))?;
    tokens.truncate(tokens.len() - 3);
    Ok(Some(weight))
}
