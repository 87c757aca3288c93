//! Users' text and the names of settings, as messages show them.
//!
//! Both stand in backticks. A setting starts with [`SETTING_MARK`], which users' text never holds.

/// Follows the opening backtick of each setting that a message names. It is the word joiner, which
/// has no width.
pub const SETTING_MARK: char = '\u{2060}';

/// Names a setting in a message, spelt as in TOML, so that [`respell_settings`] can find it.
///
/// It takes what [`format!`] takes, and gives a `String`. After `const` it takes one literal, and
/// gives a literal, which [`concat!`] can join to others.
///
/// ```
/// use ncnn_columns::setting;
///
/// let value = -999;
/// assert_eq!(setting!("missing = [{value}]"), "`\u{2060}missing = [-999]`");
/// const HELP: &str = concat!("give ", setting!(const "ignore"));
/// assert_eq!(HELP, "give `\u{2060}ignore`");
/// ```
#[macro_export]
macro_rules! setting {
    (const $text:literal) => {
        ::std::concat!("`\u{2060}", $text, "`")
    };
    ($($format:tt)+) => {
        ::std::format!("`{}{}`", $crate::SETTING_MARK, ::std::format_args!($($format)+))
    };
}

/// Puts `spell(name, value)` between the backticks of each setting that `message` names, so that a
/// program can show the settings as its own users give them.
///
/// The value is TOML, with its quotes or brackets: `[-999]`, `"comma"`, `true`.
pub fn respell_settings(message: &str, spell: impl Fn(&str, Option<&str>) -> String) -> String {
    let opening = format!("`{SETTING_MARK}");
    let mut respelt = String::with_capacity(message.len());
    let mut rest = message;
    while let Some((before, opened)) = rest.split_once(&opening)
        && let Some((setting, after)) = opened.split_once('`')
    {
        let spelling = match setting.split_once(" = ") {
            Some((name, value)) => spell(name, Some(value)),
            None => spell(setting, None),
        };
        respelt.extend([before, "`", &spelling, "`"]);
        rest = after;
    }
    respelt + rest
}

/// Users' text for a message: quoted, short, harmless to a terminal, and never taken for a setting.
pub fn quoted(text: &str) -> String {
    let mut letters = text.chars().filter(|&letter| letter != SETTING_MARK);
    let shown: String = letters.by_ref().take(60).collect();
    let more = if letters.next().is_some() { "…" } else { "" };
    format!("`{}{more}`", shown.replace(char::is_control, "\u{FFFD}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn as_call(name: &str, value: Option<&str>) -> String {
        format!("{name}({})", value.unwrap_or_default())
    }

    #[test]
    fn each_setting_is_respelt_with_its_value() {
        let value = -999;
        let message = format!(
            "give {}, {} or {}.",
            setting!("missing = [{value}]"),
            setting!(const "dates = \"day-first\""),
            setting!("ignore")
        );
        assert_eq!(
            respell_settings(&message, as_call),
            "give `missing([-999])`, `dates(\"day-first\")` or `ignore()`."
        );
    }

    #[test]
    fn users_text_is_never_taken_for_a_setting() {
        for text in ["ignore", "\u{2060}ignore", "a`\u{2060}ignore`"] {
            let message = format!("column {}: give {}", quoted(text), setting!("ignore"));
            let shown = text.replace(SETTING_MARK, "");
            let expected = format!("column `{shown}`: give `ignore()`");
            assert_eq!(respell_settings(&message, as_call), expected);
        }
    }

    #[test]
    fn a_setting_that_is_cut_short_stays() {
        assert_eq!(respell_settings("give `\u{2060}ign", as_call), "give `\u{2060}ign");
    }

    #[test]
    fn only_text_that_is_cut_gets_an_ellipsis() {
        let full = "é".repeat(60);
        assert_eq!(quoted(&full), format!("`{full}`"));
        assert_eq!(quoted(&format!("{full}x")), format!("`{full}…`"));
    }
}
