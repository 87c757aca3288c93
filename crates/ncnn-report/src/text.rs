//! Keeping users' text as text in each output format.

use std::borrow::Cow;
use std::path::Path;

/// Text for a CSV cell that a spreadsheet will not run as a formula.
///
/// Text that starts like a formula gets a leading apostrophe. Numbers, and all other text, stay as they are.
///
/// ```
/// assert_eq!(ncnn_report::spreadsheet_text("=1+1"), "'=1+1");
/// assert_eq!(ncnn_report::spreadsheet_text("-0.5"), "-0.5");
/// ```
pub fn spreadsheet_text(text: &str) -> Cow<'_, str> {
    let start = text.trim_start();
    if start.starts_with(['=', '+', '-', '@']) && !start.parse().is_ok_and(f64::is_finite) {
        Cow::Owned(format!("'{text}"))
    } else {
        Cow::Borrowed(text)
    }
}

/// Turns control characters into spaces: they would break a table's row, steer a terminal or make an SVG invalid.
pub(crate) fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// `text` with each absolute path cut down to its last name, or its last two if it is long.
pub(crate) fn without_folders(text: &str) -> String {
    let is_separator = |letter: char| letter == '/' || letter == '\\';
    let ends_word = |letter: char| letter.is_whitespace() || "`\"'=,;()[]{}".contains(letter);
    let (mut shown, mut rest) = (String::new(), text);
    while let Some(first) = rest.chars().next() {
        let starts_path = matches!(
            rest.as_bytes(),
            [b'/', ..] | [b'A'..=b'Z', b':', b'\\', ..] | [b'\\', b'\\', ..]
        );
        let mut length = first.len_utf8();
        if starts_path && shown.chars().next_back().is_none_or(ends_word) {
            // A folder's name may have spaces, so the path goes on for as long as it names one.
            let ends = rest.match_indices(|it| is_separator(it) || ends_word(it)).map(|(at, _)| at);
            let folder = ends
                .chain([rest.len()])
                .take(64)
                .filter(|&end| Path::new(&rest[..end]).is_dir())
                .last();
            let folder = folder.unwrap_or(0);
            let end = rest[folder..].find(ends_word).map_or(rest.len(), |end| folder + end);
            let names =
                Vec::from_iter(rest[..end].split(is_separator).filter(|name| !name.is_empty()));
            if names.len() > 1 {
                let kept =
                    if names.len() > 3 { 2 } else { usize::from(names.len() > 2 || end > folder) };
                shown += &[&["…"], &names[names.len() - kept..]].concat().join("/");
                rest = &rest[end..];
                continue;
            }
            length = length.max(end);
        }
        shown += &rest[..length];
        rest = &rest[length..];
    }
    shown
}

pub(crate) fn markdown(text: &str) -> String {
    let mut escaped = String::new();
    for letter in one_line(text).chars() {
        if r"\`*_[]<>|&~$#!".contains(letter) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}

pub(crate) fn latex(text: &str) -> String {
    let mut escaped = String::new();
    for letter in one_line(text).chars() {
        match letter {
            '\\' => escaped.push_str(r"\textbackslash{}"),
            '~' => escaped.push_str(r"\textasciitilde{}"),
            '^' => escaped.push_str(r"\textasciicircum{}"),
            '<' | '>' | '|' => escaped.extend(['$', letter, '$']),
            // After the `\\` that ends a row, these would be read as its options.
            '[' | '*' => escaped.extend(['{', letter, '}']),
            '±' => escaped.push_str(r"$\pm$"),
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => escaped.extend(['\\', letter]),
            _ => escaped.push(letter),
        }
    }
    escaped
}

/// The part of `text` that is safe in a file name.
pub(crate) fn slug(text: &str) -> String {
    let words =
        text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").chars().take(60).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_are_disarmed() {
        for formula in ["=1+1", "+A1", "-1+A1", "@SUM(A1)", "\t=1", " =1"] {
            assert_eq!(spreadsheet_text(formula), format!("'{formula}"));
        }
        for harmless in ["", "art", "-1e-3", "+5", "a=b"] {
            assert_eq!(spreadsheet_text(harmless), harmless);
        }
    }

    #[test]
    fn absolute_paths_lose_their_folders() {
        for (text, shown) in [
            ("save it as /home/ada/.cache/ncnn/mnist/x.gz, or", "save it as …/mnist/x.gz, or"),
            ("--set dataset=\"/home/ada/t.csv\"", "--set dataset=\"…/t.csv\""),
            (r"C:\Users\ada\data\t.csv: line 2", "…/data/t.csv: line 2"),
        ] {
            assert_eq!(without_folders(text), shown);
        }
        let plain = "mnist / art, 1/2 t/ha, https://example.org/a/b/c";
        assert_eq!(without_folders(plain), plain);
        let folder = tempfile::tempdir().unwrap();
        let spaced = folder.path().join("Ada Byron/data");
        std::fs::create_dir_all(&spaced).unwrap();
        assert_eq!(
            without_folders(&format!("in {}/t.csv now", spaced.display())),
            "in …/data/t.csv now"
        );
    }

    #[test]
    fn markup_is_escaped() {
        assert_eq!(markdown("<b>|$(x)\n_"), r"\<b\>\|\$(x) \_");
        assert_eq!(latex(r"\input{a_b} 5% <"), r"\textbackslash{}input\{a\_b\} 5\% $<$");
        assert_eq!(slug("../p = 0.5"), "p-0-5");
    }
}
