//! Dates, with or without a time, as days since 1970.

use jiff::civil::{Date, ISOWeekDate, Time, Weekday};
use jiff::fmt::strtime;

use crate::reading::Convention::{DayFirst, MonthFirst};
use crate::reading::Reading;

const SECONDS_PER_DAY: f64 = 86_400.0;

/// Forms with one meaning. Dates with points start with the day wherever they are used.
const CLEAR: [&str; 19] = [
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
    "%b-%Y",
    "%m/%Y",
    "%m-%Y",
    "%Y/%m",
];
/// Each form with the day first, and its twin with the month first.
const TWINS: [[&str; 2]; 3] =
    [["%d/%m/%Y", "%m/%d/%Y"], ["%d-%m-%Y", "%m-%d-%Y"], ["%d/%m/%y", "%m/%d/%y"]];
const TIMES: [&str; 5] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%H%M%S"];

/// A date's text, and its time of day with any offset from UTC.
fn split(text: &str) -> Option<(&str, Option<&str>)> {
    let text = text.trim();
    if !(6..=48).contains(&text.len()) || !text.contains(|letter: char| letter.is_ascii_digit()) {
        return None;
    }
    let gap = match text.find(':') {
        Some(colon) => text[..colon].rfind([' ', 'T'])?,
        None if text.find('T') == Some(8) && text.len() > 14 => 8,
        None => return Some((text, None)),
    };
    Some((text[..gap].trim_end_matches([',', ' ']), Some(&text[gap + 1..])))
}

/// Reads the date and the time on the clock, whatever its [`offset`].
pub(crate) fn read(text: &str) -> Option<Reading> {
    let (date, clock) = split(text)?;
    let part_of_day = clock.map_or(Some(0.0), time)?;
    if let Some(days) = period(date).or_else(|| clock.and_then(|_| compact(date.parse().ok()?))) {
        return Some(Reading::Sure(days + part_of_day));
    }
    let parse = |form: &str| Some(days(date, form)? + part_of_day);
    let twins =
        |[day, month]: &[&str; 2]| Reading::of((DayFirst, parse(day)), (MonthFirst, parse(month)));
    let clear = || CLEAR.into_iter().find_map(parse).map(Reading::Sure);
    match date.as_bytes().get(1..3)? {
        [b'/', _] | [_, b'/'] => TWINS.iter().find_map(twins).or_else(clear),
        _ => clear().or_else(|| TWINS.iter().find_map(twins)),
    }
}

fn days(text: &str, form: &str) -> Option<f64> {
    let parts = strtime::parse(form, text).ok()?;
    // `%Y` also takes a year of two digits, which is more likely a day.
    let year = parts.year().filter(|year| (1000..3000).contains(year))?;
    Some(count(Date::new(year, parts.month()?, parts.day().unwrap_or(1)).ok()?))
}

fn count(date: Date) -> f64 {
    date.duration_since(Date::constant(1970, 1, 1)).as_secs() as f64 / SECONDS_PER_DAY
}

/// The first day of a quarter or an ISO week: `2024-Q1`, `2024Q1`, `Q1 2024`, `2024-W05`.
fn period(text: &str) -> Option<f64> {
    let gaps = ['-', '/', ' '];
    let at = text.find(['Q', 'q', 'W', 'w'])?;
    let (before, after) = (text[..at].trim_end_matches(gaps), &text[at + 1..]);
    let (number, year) = if at == 0 { after.split_once(gaps)? } else { (after, before) };
    let number: i8 = number.parse().ok()?;
    let year = year.parse().ok().filter(|year| (1000..3000).contains(year))?;
    Some(count(match text[at..].starts_with(['Q', 'q']) {
        true => Date::new(year, number.checked_mul(3)?.checked_sub(2)?, 1).ok()?,
        false => ISOWeekDate::new(year, number, Weekday::Monday).ok()?.date(),
    }))
}

/// The day that a number spells as `20240131`, or the month as `202401`.
pub(crate) fn compact(number: f64) -> Option<f64> {
    let digits = Some(number as i64).filter(|&digits| digits as f64 == number)?;
    let digits = if digits < 1_000_000 { digits.saturating_mul(100) + 1 } else { digits };
    let year = Some(digits / 10_000).filter(|year| (1800..2200).contains(year))?;
    Some(count(Date::new(year as i16, (digits / 100 % 100) as i8, (digits % 100) as i8).ok()?))
}

/// The minutes by which a time's clock is ahead of UTC, if it says.
pub(crate) fn offset(text: &str) -> Option<i32> {
    let clock = split(text)?.1?;
    let Some(at) = clock.find(['+', '-']) else {
        return (clock.ends_with('Z') || clock.ends_with("UTC")).then_some(0);
    };
    let digits: String =
        clock[at + 1..].chars().filter(|&it| it != ':').take_while(char::is_ascii_digit).collect();
    let (hours, minutes) = digits.split_at_checked(2)?;
    let minutes =
        60 * hours.parse::<i32>().ok()? + minutes.get(..2).map_or(Ok(0), str::parse).ok()?;
    Some(if clock[at..].starts_with('-') { -minutes } else { minutes })
}

fn time(text: &str) -> Option<f64> {
    let clock = text.split(['Z', '+', '-']).next()?.trim_end_matches("UTC").trim_end();
    Some(since_midnight(clock)? / SECONDS_PER_DAY)
}

/// In seconds.
fn since_midnight(clock: &str) -> Option<f64> {
    let time = TIMES.into_iter().find_map(|form| Time::strptime(form, clock).ok())?;
    Some(time.duration_since(Time::midnight()).as_secs_f64())
}

/// Reads a time of day or a duration as hours: `07:08`, `6:00 PM`, `31:15:00`, or pandas'
/// `2 days 03:00:00`. With `minutes_first`, two parts are minutes and seconds.
pub(crate) fn hours(text: &str, minutes_first: bool) -> Option<f64> {
    let text = text.trim();
    if text.ends_with(['M', 'm']) {
        return Some(since_midnight(text)? / 3600.0);
    }
    let (days, clock) = match text.split_once(" days ") {
        Some((days, clock)) => (days.parse::<i32>().ok()?, clock.trim_start_matches('+')),
        None => (0, text),
    };
    let (sign, clock) = clock.strip_prefix('-').map_or((1.0, clock), |clock| (-1.0, clock));
    let (first, rest) = clock.split_once(':')?;
    let sixtieths = |part: &str| {
        let whole = part.split('.').next()?;
        let is_padded = whole.len() == 2 && whole.bytes().all(|byte| byte.is_ascii_digit());
        part.parse::<f64>().ok().filter(|count| is_padded && *count < 60.0)
    };
    let first = f64::from(first.parse::<u32>().ok()?);
    let seconds = match rest.split_once(':') {
        Some((minutes, seconds)) => {
            3600.0 * first + 60.0 * sixtieths(minutes)? + sixtieths(seconds)?
        }
        None if minutes_first => 60.0 * first + sixtieths(rest)?,
        None => 3600.0 * first + 60.0 * sixtieths(rest)?,
    };
    Some((SECONDS_PER_DAY * f64::from(days) + sign * seconds) / 3600.0)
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
    fn periods_start_on_their_first_day() {
        for text in ["2024-Q1", "2024Q1", "q1 2024", "2024-W01", "01/2024", "20240101T000000"] {
            assert_eq!(read(text), Some(Reading::Sure(DAY - 30.0)), "{text}");
        }
        assert_eq!(read("Q2/2024"), Some(Reading::Sure(DAY + 61.0)));
        assert_eq!([20_240_131.0, 202_401.0].map(compact), [Some(DAY), Some(DAY - 30.0)]);
        assert_eq!([20_240_132.0, 202_413.0, 20_240_131.5].map(compact), [None; 3]);
    }

    #[test]
    fn times_are_hours_and_offsets_minutes() {
        for text in ["18:30", "6:30 PM", "18:30:00.0", "0 days 18:30:00"] {
            assert_eq!(hours(text, false), Some(18.5), "{text}");
        }
        assert_eq!([hours("45:00", true), hours("45:00", false)], [Some(0.75), Some(45.0)]);
        assert_eq!([hours("16:9", false), hours("7:60", false)], [None; 2]);
        let offsets =
            ["-05:00", "+0530", "Z", ""].map(|it| offset(&format!("2024-01-31 18:00{it}")));
        assert_eq!(offsets, [Some(-300), Some(330), Some(0), None]);
    }

    #[test]
    fn near_misses_are_not_dates() {
        for text in ["2023-02-29", "13/13/2024", "1.2.10", "10-12", "2024-01-31 25:00", "12:30:00"]
        {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
