//! Numbers as people and spreadsheets write them.

use std::borrow::Cow;

use crate::reading::Convention::{DecimalComma, DecimalPoint};
use crate::reading::Reading;

const CURRENCIES: [char; 10] = ['$', '€', '£', '¥', '₹', '₩', '₽', '₺', '₪', '¢'];

/// Reads a finite number with no unit.
pub(crate) fn read(text: &str) -> Option<Reading> {
    let Ok(value) = text.parse::<f64>() else {
        return read_styled(text);
    };
    let reading = match text.bytes().position(|byte| byte == b'.') {
        _ if !value.is_finite() => return None,
        None => Reading::Sure(value),
        Some(point) if text.len() == point + 4 && is_grouped(unsigned(text), '.') => {
            Reading::Either(value, (value * 1000.0).round())
        }
        Some(_) => Reading::Only(DecimalPoint, value),
    };
    Some(reading)
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['-', '+']).unwrap_or(text)
}

/// The forms that Rust does not parse: a decimal comma, grouped digits, and other minus signs.
fn read_styled(text: &str) -> Option<Reading> {
    let text = to_ascii(text.trim());
    let bracketed = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
    let negative = bracketed.or(text.strip_prefix('-')).or(text.strip_suffix('-'));
    let digits = negative.or(text.strip_prefix('+')).unwrap_or(&text);
    if !digits.starts_with(|first: char| first.is_ascii_digit() || ".,".contains(first)) {
        return None;
    }
    let sign = if negative.is_some() { -1.0 } else { 1.0 };
    let parse = |decimal, group| parse_with(digits, decimal, group).map(|value| sign * value);
    Reading::of((DecimalPoint, parse('.', ',')), (DecimalComma, parse(',', '.')))
}

fn to_ascii(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let plain = |letter| match letter {
        '−' | '–' => '-',
        '’' => '\'',
        '\u{A0}' | '\u{2009}' | '\u{202F}' => ' ',
        '\u{FF01}'..='\u{FF5E}' => char::from((u32::from(letter) - 0xFEE0) as u8),
        _ => letter,
    };
    text.chars().map(plain).collect()
}

fn parse_with(text: &str, decimal: char, group: char) -> Option<f64> {
    let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
    let marks = [group, ' ', '\''];
    if whole.contains(marks) && !marks.iter().any(|&mark| is_grouped(whole, mark)) {
        return None;
    }
    let mut plain = String::with_capacity(text.len());
    plain.extend(whole.split(marks));
    if whole.len() < text.len() {
        plain.extend([".", fraction]);
    }
    plain.parse().ok().filter(|value: &f64| value.is_finite())
}

/// Whether `mark` splits a whole number into thousands, or into lakhs if it is a comma.
fn is_grouped(whole: &str, mark: char) -> bool {
    let Some((front, last)) = whole.rsplit_once(mark) else {
        return false;
    };
    let mut groups = front.split(mark);
    let first = groups.next().unwrap_or_default();
    let all_of = |length| groups.clone().all(|group| group.len() == length);
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && last.len() == 3
        && (all_of(3) || mark == ',' && first.len() < 3 && all_of(2))
        && whole.chars().all(|letter| letter.is_ascii_digit() || letter == mark)
}

/// Reads a number and its unit: `12 kg`, `45%`, `-$1,200`. The unit of a bare number is empty.
pub(crate) fn read_with_unit(text: &str) -> Option<(Reading, &str)> {
    if let Some(reading) = read(text) {
        return Some((reading, ""));
    }
    let text = text.trim();
    if let Some((number, symbol)) = without_currency(text) {
        // A spreadsheet's accounting format shows zero as a dash.
        let is_dash = ["-", "–", "—"].contains(&&*number);
        return Some((if is_dash { Reading::Sure(0.0) } else { read(&number)? }, symbol));
    }
    let first_digit = text.find(|letter: char| letter.is_ascii_digit())?;
    let starts_unit = |letter: char| letter.is_alphabetic() || "%‰°℃/".contains(letter);
    let (number, unit) = text.split_at(first_digit + text[first_digit..].find(starts_unit)?);
    let digits = unit.bytes().filter(u8::is_ascii_digit).count();
    // One digit can be a power, as in `m2`; more make it a code or a date.
    let is_unit =
        digits == 0 || digits == 1 && unit.ends_with(['2', '3']) && !unit.starts_with('/');
    is_unit.then_some((read(number.trim_end())?, unit))
}

/// The text without its currency symbol, and that symbol.
fn without_currency(text: &str) -> Option<(String, &str)> {
    let (start, symbol) = text.match_indices(CURRENCIES).next()?;
    Some(([text[..start].trim(), text[start + symbol.len()..].trim()].concat(), symbol))
}

pub(crate) fn is_currency(unit: &str) -> bool {
    unit.starts_with(CURRENCIES)
}

/// What a suffix such as the `K` of `42K` multiplies by.
pub(crate) fn magnitude(suffix: &str) -> Option<f64> {
    match suffix {
        "k" | "K" => Some(1e3),
        "M" | "m" | "mn" | "MM" => Some(1e6),
        "B" | "b" | "bn" | "Bn" => Some(1e9),
        "T" | "tn" => Some(1e12),
        _ => None,
    }
}

/// A number that may have a currency and a suffix for its magnitude, as `€1.2M` has.
pub(crate) struct Amount<'a> {
    /// With the magnitude applied.
    pub(crate) reading: Reading,
    pub(crate) currency: &'a str,
    /// 1 if there is no suffix.
    pub(crate) magnitude: f64,
}

pub(crate) fn read_amount(text: &str) -> Option<Amount<'_>> {
    if let Some((reading, currency)) =
        read_with_unit(text).filter(|(_, unit)| unit.is_empty() || is_currency(unit))
    {
        return Some(Amount { reading, currency, magnitude: 1.0 });
    }
    let (text, currency) = without_currency(text).unwrap_or_else(|| (text.trim().to_owned(), ""));
    let start = text.rfind(|letter: char| letter.is_ascii_digit())? + 1;
    let suffix = text[start..].trim_end_matches(')');
    let magnitude = magnitude(suffix.trim_start())?;
    let number = read(&[&text[..start], &text[start + suffix.len()..]].concat())?;
    Some(Amount { reading: number.map(|value| value * magnitude), currency, magnitude })
}

/// Plain digits without the zeros that a spreadsheet drops or adds: `7` for `007` and `7,00`.
pub(crate) fn shortest(text: &str) -> Option<String> {
    let text = text.trim();
    let (sign, digits) = text.strip_prefix('-').map_or(("", text), |digits| ("-", digits));
    let (whole, fraction) = digits.split_once(['.', ',']).unwrap_or((digits, ""));
    if whole.is_empty() || !whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit())
    {
        return None;
    }
    let whole = Some(whole.trim_start_matches('0')).filter(|rest| !rest.is_empty()).unwrap_or("0");
    // `1.10` and `1.1` may be two versions, and `1,000` a thousand, so those zeros stay.
    Some(match fraction.bytes().all(|byte| byte == b'0') && fraction.len() != 3 {
        true => format!("{sign}{whole}"),
        false => format!("{sign}{whole}.{fraction}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_has_its_value() {
        use Reading::{Either, Only, Sure};
        for (text, reading) in [
            ("12", Sure(12.0)),
            ("1E+03", Sure(1000.0)),
            ("1 234", Sure(1234.0)),
            ("(12)", Sure(-12.0)),
            ("１２", Sure(12.0)),
            ("0.125", Only(DecimalPoint, 0.125)),
            ("1234.567", Only(DecimalPoint, 1234.567)),
            ("1.5e3", Only(DecimalPoint, 1500.0)),
            ("−1,234.5", Only(DecimalPoint, -1234.5)),
            ("1,234,567", Only(DecimalPoint, 1_234_567.0)),
            ("12,34,567", Only(DecimalPoint, 1_234_567.0)),
            ("1'234.5", Only(DecimalPoint, 1234.5)),
            ("41.8-", Only(DecimalPoint, -41.8)),
            ("12,5", Only(DecimalComma, 12.5)),
            ("1,5E-3", Only(DecimalComma, 0.0015)),
            ("1.234,5", Only(DecimalComma, 1234.5)),
            ("1\u{A0}234,5", Only(DecimalComma, 1234.5)),
            ("1,234", Either(1234.0, 1.234)),
            ("-1.234", Either(-1.234, -1234.0)),
        ] {
            assert_eq!(read(text), Some(reading), "{text}");
        }
    }

    #[test]
    fn near_misses_are_not_numbers() {
        for text in
            ["12..5", "1,2,3", "1 2", "--1", "-(1)", "inf", "1e999", "10²", "1.2.3", ",", ""]
        {
            assert_eq!(read(text), None, "{text}");
        }
    }

    #[test]
    fn units_are_split_off() {
        for (text, value, unit) in
            [("12 kg", 12.0, "kg"), ("45%", 45.0, "%"), ("-$12", -12.0, "$"), ("($12)", -12.0, "$")]
        {
            assert_eq!(read_with_unit(text), Some((Reading::Sure(value), unit)));
        }
        for text in ["ca. 12", "A12", "10-20 years", "12ab34", "1/2"] {
            assert_eq!(read_with_unit(text), None, "{text}");
        }
    }
}
