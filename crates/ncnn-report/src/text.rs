//! Keeping users' text as text in each output format.

use std::borrow::Cow;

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
    fn markup_is_escaped() {
        assert_eq!(markdown("<b>|$(x)\n_"), r"\<b\>\|\$(x) \_");
        assert_eq!(latex(r"\input{a_b} 5% <"), r"\textbackslash{}input\{a\_b\} 5\% $<$");
        assert_eq!(slug("../p = 0.5"), "p-0-5");
    }
}
