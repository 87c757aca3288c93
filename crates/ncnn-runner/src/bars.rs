//! Progress on standard error: bars on a terminal, and otherwise a log line now and then.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

use crate::console::BARS;

/// When the time left is first reported, and how often after that.
const FIRST_REPORT: Duration = Duration::from_secs(15);
const NEXT_REPORT: Duration = Duration::from_secs(60);
/// Work that has longer to go is announced on a terminal too.
const LONG: Duration = Duration::from_secs(3600);

/// Shows a stage of `total` steps, until what it gives back is dropped.
pub(crate) fn show(title: &str, total: u64) -> Box<dyn Fn(u64) + Send + Sync> {
    let stage = Stage::new(title, total);
    Box::new(move |done| stage.set(done))
}

struct Stage {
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

impl Stage {
    fn new(title: &str, total: u64) -> Self {
        let style = ProgressStyle::with_template("{bar:24} {pos}/{len}, {eta} left  {wide_msg}")
            .expect("the template is valid");
        let bar = ProgressBar::hidden().with_style(style).with_message(title.to_owned());
        bar.set_length(total);
        let pace =
            Pace { start: Instant::now(), first: None, next_report: FIRST_REPORT, warned: false };
        Self { bar: BARS.add(bar.with_finish(ProgressFinish::AndClear)), pace: Mutex::new(pace) }
    }

    fn set(&self, done: u64) {
        self.bar.set_position(done);
        let total = self.bar.length().unwrap_or_default();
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

impl Drop for Stage {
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
