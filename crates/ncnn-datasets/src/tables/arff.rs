//! The header of Weka's ARFF format.

use ncnn_columns::Header;

use super::layout::Layout;
use super::lines::Lines;
use super::split::{Separator, words};

fn after<'a>(line: &'a str, keyword: &str) -> Option<&'a str> {
    let (start, rest) = line.trim_start().split_at_checked(keyword.len())?;
    start.eq_ignore_ascii_case(keyword).then_some(rest)
}

/// Comments may fill the whole head.
pub(super) fn is_arff(head: &[String]) -> bool {
    let mut lines =
        head.iter().filter(|line| !line.trim().is_empty() && after(line, "%").is_none());
    match lines.next() {
        Some(first) => after(first, "@relation").or(after(first, "@attribute")).is_some(),
        None => head.len() >= 200,
    }
}

/// Reads up to `@data`.
pub(super) fn read_header(lines: &mut Lines) -> Result<Layout, String> {
    let list = |text: &str| {
        let mut found = Vec::new();
        words(text, true, |word| found.push(word.to_owned()));
        found
    };
    let (mut names, mut declared) = (Vec::new(), Vec::new());
    loop {
        let number = lines.number + 1;
        let line = lines.next()?.ok_or("the ARFF header has no `@data` line")?;
        if after(line, "@data").is_some() && !names.is_empty() {
            let header = Header::new(names);
            return Ok(Layout {
                separator: Separator::Arff,
                header,
                start: number,
                declared,
                notes: Vec::new(),
            });
        }
        let Some(attribute) = after(line, "@attribute") else { continue };
        let categories = attribute.rsplit_once('}').and_then(|(front, _)| front.split_once('{'));
        let fields = list(categories.map_or(attribute, |(name, _)| name));
        match (&fields[..], categories) {
            ([_, kind, ..], _) if kind.eq_ignore_ascii_case("relational") => {
                return Err(format!("line {number}: relational attributes are not read"));
            }
            ([name, ..], Some((_, categories))) => {
                declared.push((names.len(), list(categories)));
                names.push(name.clone());
            }
            ([name, _, ..], None) => names.push(name.clone()),
            _ => return Err(format!("line {number}: an attribute needs a name and a type")),
        }
    }
}
