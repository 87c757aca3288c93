//! Dates, with or without a time, as days since 1970.

use jiff::civil::{Date, Time};
use jiff::fmt::strtime;

use crate::format::Convention::{DayFirst, MonthFirst};
use crate::format::Reading;

const SECONDS_PER_DAY: f64 = 86_400.0;

/// Forms with one meaning. Dates with points start with the day wherever they are used.
const CLEAR: [&str; 15] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%d-%b-%y",
    "%Y-%m",
    "%b %Y",
    "%B %Y",
];
/// Each form with the day first, and its twin with the month first.
const TWINS: [[&str; 2]; 3] =
    [["%d/%m/%Y", "%m/%d/%Y"], ["%d-%m-%Y", "%m-%d-%Y"], ["%d/%m/%y", "%m/%d/%y"]];
const TIMES: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];

/// Reads the date and the time on the clock. An offset from UTC is passed over.
pub(crate) fn read(text: &str) -> Option<Reading> {
    let text = text.trim();
    if !(6..=48).contains(&text.len()) || !text.contains(|letter: char| letter.is_ascii_digit()) {
        return None;
    }
    let (date, part_of_day) = match text.find(':') {
        Some(colon) => {
            let gap = text[..colon].rfind([' ', 'T'])?;
            (text[..gap].trim_end_matches([',', ' ']), time(&text[gap + 1..])?)
        }
        None => (text, 0.0),
    };
    let parse = |form: &str| Some(days(date, form)? + part_of_day);
    let twins =
        |[day, month]: &[&str; 2]| Reading::of((DayFirst, parse(day)), (MonthFirst, parse(month)));
    let clear = || CLEAR.into_iter().find_map(parse).map(Reading::Sure);
    match date.as_bytes().get(1..3)? {
        [b'/', _] | [_, b'/'] => TWINS.iter().find_map(twins),
        _ => clear().or_else(|| TWINS.iter().find_map(twins)),
    }
}

fn days(text: &str, form: &str) -> Option<f64> {
    let parts = strtime::parse(form, text).ok()?;
    // `%Y` also takes a year of two digits, which is more likely a day.
    let year = parts.year().filter(|year| (1000..3000).contains(year))?;
    let date = Date::new(year, parts.month()?, parts.day().unwrap_or(1)).ok()?;
    Some(date.duration_since(Date::constant(1970, 1, 1)).as_secs() as f64 / SECONDS_PER_DAY)
}

fn time(text: &str) -> Option<f64> {
    let clock = text.split(['Z', '+', '-']).next()?.trim_end_matches("UTC").trim_end();
    let time = TIMES.into_iter().find_map(|form| Time::strptime(form, clock).ok())?;
    Some(time.duration_since(Time::midnight()).as_secs_f64() / SECONDS_PER_DAY)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `date -d 2024-01-31 +%s`, over 86,400.
    const DAY: f64 = 19_753.0;

    #[test]
    fn each_spelling_has_its_day() {
        for text in [
            "2024-01-31",
            "2024/1/31",
            "31.01.2024",
            "31 Jan 2024",
            "January 31, 2024",
            "31-Jan-24",
        ] {
            assert_eq!(read(text), Some(Reading::Sure(DAY)), "{text}");
        }
        for text in ["2024-01-31T18:00:00.000Z", "2024-01-31 18:00+01:00", "31 Jan 2024, 6:00 PM"] {
            assert_eq!(read(text), Some(Reading::Sure(DAY + 0.75)), "{text}");
        }
        assert_eq!(read("31/01/2024"), Some(Reading::Only(DayFirst, DAY)));
        assert_eq!(read("1/31/24"), Some(Reading::Only(MonthFirst, DAY)));
        assert_eq!(read("01/02/2024"), Some(Reading::Either(DAY + 1.0, DAY - 29.0)));
        assert_eq!(read("02/02/2024"), Some(Reading::Sure(DAY + 2.0)));
    }

    #[test]
    fn near_misses_are_not_dates() {
        for text in ["2023-02-29", "13/13/2024", "1.2.10", "10-12", "2024-01-31 25:00", "12:30:00"]
        {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
