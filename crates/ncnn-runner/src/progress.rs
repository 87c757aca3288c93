//! Progress on standard error: bars on a terminal, and otherwise a log line now and then.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// When the time left is first reported, and how often after that.
const FIRST_REPORT: Duration = Duration::from_secs(15);
const NEXT_REPORT: Duration = Duration::from_secs(60);
/// Work that has longer to go is announced on a terminal too.
const LONG: Duration = Duration::from_secs(3600);

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

static STDOUT_IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// The progress of work with a known number of steps. It is shown until it is dropped.
pub struct Progress {
    bar: ProgressBar,
    pace: Mutex<Pace>,
}

/// What the time left is estimated from.
struct Pace {
    start: Instant,
    /// The first position seen and its time, as resumed work does not start at zero.
    first: Option<(u64, Duration)>,
    next_report: Duration,
    warned: bool,
}

impl Progress {
    /// Starts showing work of `total` steps. A job calls [`Context::progress`](crate::Context::progress) instead.
    pub fn standalone(title: impl Into<String>, total: u64) -> Self {
        let style = ProgressStyle::with_template("{bar:24} {pos}/{len}, {eta} left  {wide_msg}")
            .expect("the template is valid");
        let bar = ProgressBar::hidden().with_style(style).with_message(title.into());
        bar.set_length(total);
        let pace =
            Pace { start: Instant::now(), first: None, next_report: FIRST_REPORT, warned: false };
        Self { bar: BARS.add(bar.with_finish(ProgressFinish::AndClear)), pace: Mutex::new(pace) }
    }

    /// Says how many steps are done in all.
    pub fn set(&self, done: u64) {
        self.bar.set_position(done);
        self.report();
    }

    /// Says that `steps` more are done.
    pub fn inc(&self, steps: u64) {
        self.bar.inc(steps);
        self.report();
    }

    fn report(&self) {
        let (done, total) = (self.bar.position(), self.bar.length().unwrap_or_default());
        let mut pace = self.pace.lock().unwrap_or_else(PoisonError::into_inner);
        if pace.first.is_none() {
            self.bar.reset_eta();
        }
        let now = pace.start.elapsed();
        let Some(left) = pace.due(now, done, total) else { return };
        let title = self.bar.message();
        if left > LONG && !std::mem::replace(&mut pace.warned, true) {
            let hours = left.as_secs_f64() / 3600.0;
            tracing::warn!("{title}: this will take about {hours:.1} hours");
        } else if self.bar.is_hidden() {
            tracing::info!("{title}: {done} of {total}, about {} left", HumanDuration(left));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        BARS.remove(&self.bar);
    }
}

impl Pace {
    /// The time left, if it is known and a report is due.
    fn due(&mut self, now: Duration, done: u64, total: u64) -> Option<Duration> {
        let (first, then) = *self.first.get_or_insert((done, now));
        if now < self.next_report || done <= first || done >= total {
            return None;
        }
        self.next_report = now + NEXT_REPORT;
        let per_step = (now - then).as_secs_f64() / (done - first) as f64;
        Duration::try_from_secs_f64(per_step * (total - done) as f64).ok()
    }
}

/// Sends `tracing` events to standard error, above the bars. `NCNN_LOG` sets the filter.
pub(crate) fn start_logging() {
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
pub(crate) fn print(text: impl std::fmt::Display) {
    BARS.suspend(|| match STDOUT_IS_TAKEN.load(Ordering::Relaxed) {
        true => drop(writeln!(io::stderr(), "{text}")),
        false => drop(writeln!(io::stdout(), "{text}")),
    });
}

/// Has [`print()`] use standard error, since a file is being written to standard output.
pub(crate) fn leave_stdout() {
    STDOUT_IS_TAKEN.store(true, Ordering::Relaxed);
}

/// Unlike `eprintln!`, it does not panic if nobody is reading.
pub(crate) fn print_error(error: impl std::fmt::Display) {
    _ = BARS.clear();
    _ = writeln!(io::stderr(), "error: {error:#}");
}

struct AboveBars;

impl Write for AboveBars {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A log that cannot be written stops no work either.
        BARS.suspend(|| drop(io::stderr().write_all(bytes)));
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
    fn the_time_left_is_known_in_the_first_minute_even_after_resuming() {
        let seconds = Duration::from_secs;
        let mut pace =
            Pace { start: Instant::now(), first: None, next_report: FIRST_REPORT, warned: false };
        assert_eq!(pace.due(seconds(2), 1000, 11_010), None);
        assert_eq!(pace.due(seconds(12), 1005, 11_010), None);
        assert_eq!(pace.due(seconds(22), 1010, 11_010), Some(seconds(20_000)));
        assert_eq!(pace.due(seconds(24), 1011, 11_010), None);
    }
}
