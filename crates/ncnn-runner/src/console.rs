//! Standard output and standard error: results, errors and the log, above any progress bars.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, OnceLock};

use indicatif::MultiProgress;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub(crate) static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

static STDOUT_IS_TAKEN: AtomicBool = AtomicBool::new(false);
/// The long options of the command that is running.
static OPTIONS: OnceLock<Vec<String>> = OnceLock::new();

/// Sends `tracing` events to standard error, with `NCNN_LOG` as their filter. From now on, a setting
/// that a library names is shown as the one of these `options` that gives it.
pub(crate) fn start(options: Vec<String>) {
    OPTIONS.get_or_init(|| options);
    let quiet_libraries = Targets::new()
        .with_default(Level::WARN)
        .with_targets([("ncnn", Level::INFO), ("convex_inc", Level::INFO)]);
    let filter = std::env::var("NCNN_LOG").ok().and_then(|text| text.parse().ok());
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(|| AboveBars)
        .with_ansi(io::stderr().is_terminal())
        .with_target(false)
        .with_timer(tracing_subscriber::fmt::time::uptime());
    // A program that has set its own subscriber keeps it.
    let _ = tracing_subscriber::registry()
        .with(lines)
        .with(filter.unwrap_or(quiet_libraries))
        .try_init();
}

/// Prints results on standard output. A reader that has gone, as `head` does, stops no work.
pub(crate) fn print(text: impl Display) {
    let text = respelt(&text.to_string());
    BARS.suspend(|| match STDOUT_IS_TAKEN.load(Ordering::Relaxed) {
        true => drop(writeln!(io::stderr(), "{text}")),
        false => drop(writeln!(io::stdout(), "{text}")),
    });
}

/// Prints a table. Users' text cannot move the cursor.
pub(crate) fn print_table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
    let mut table = comfy_table::Table::new();
    let plain = |row: Vec<String>| {
        row.into_iter().map(|cell| respelt(&cell).replace(char::is_control, " "))
    };
    table
        .load_style(comfy_table::presets::NOTHING)
        .set_header(header)
        .add_rows(rows.into_iter().map(plain));
    print(table);
}

/// Has [`print()`] use standard error, if this output of the command is standard output.
pub(crate) fn make_way_for(output: &Path) {
    STDOUT_IS_TAKEN.fetch_or(ncnn_report::is_standard_output(output), Ordering::Relaxed);
}

/// Logs a report's warnings.
pub(crate) fn warn<'a>(warnings: impl IntoIterator<Item = &'a String>) {
    warnings.into_iter().for_each(|warning| tracing::warn!("{warning}"));
}

/// Unlike `eprintln!`, it does not panic if nobody is reading.
pub(crate) fn print_error(error: impl Display) {
    _ = BARS.clear();
    _ = writeln!(io::stderr(), "error: {}", respelt(&format!("{error:#}")));
}

fn respelt(message: &str) -> String {
    let options = OPTIONS.get().map_or(&[][..], Vec::as_slice);
    ncnn_workflows::respell_settings(message, |name, value| spelling(options, name, value))
}

/// A setting as one of the `options`, or else as a key of an experiment file.
fn spelling(options: &[String], name: &str, value: Option<&str>) -> String {
    let option = name.replace('_', "-");
    match (options.contains(&option), value) {
        (true, None) => format!("--{option}"),
        (true, Some("true")) => format!("--{option} yes"),
        (true, Some("false")) => format!("--{option} no"),
        (true, Some(value)) => format!("--{option} {}", value.trim_matches(['[', ']', '"'])),
        (false, None) => name.to_owned(),
        (false, Some(value)) => format!("{name} = {value}"),
    }
}

/// Is given one whole line of the log at a time.
struct AboveBars;

impl Write for AboveBars {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let line = respelt(&String::from_utf8_lossy(bytes));
        // A log that cannot be written stops no work either.
        BARS.suspend(|| drop(io::stderr().write_all(line.as_bytes())));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_is_an_option_only_if_the_command_has_it() {
        let options = ["noise-std", "header", "missing"].map(String::from);
        assert_eq!(spelling(&options, "noise_std", None), "--noise-std");
        assert_eq!(spelling(&options, "header", Some("false")), "--header no");
        assert_eq!(spelling(&options, "missing", Some("[-999]")), "--missing -999");
        assert_eq!(spelling(&options, "crop", Some("\"HxW\"")), "crop = \"HxW\"");
    }
}
