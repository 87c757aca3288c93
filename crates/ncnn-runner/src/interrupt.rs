//! Stopping in good order on SIGINT (Ctrl-C), SIGTERM or SIGHUP.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Once, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use ncnn_jobs::Cancellation;
use ncnn_report::Draft;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::console::print_error;

/// The exit status of an interrupted command, which is what a shell reports after Ctrl-C.
pub(crate) const STATUS: u8 = 130;

/// The signals set its flags.
pub(crate) static CANCELLATION: LazyLock<Cancellation> = LazyLock::new(Cancellation::default);
/// How long the process goes on after a signal while nothing holds it. Unset, it goes on for ever.
static GRACE: OnceLock<Duration> = OnceLock::new();

/// What an interrupted command says.
pub(crate) const MESSAGE: &str = "interrupted; the same command resumes";

/// SIGHUP, unless `nohup` has had it ignored.
#[cfg(unix)]
fn hangup() -> Option<i32> {
    // SAFETY: `sigaction` is a plain C struct, for which all zeros are a valid value. With a null new
    // action the call changes no handler, and only writes to `current`, which outlives it.
    let handler = unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut current);
        current.sa_sigaction
    };
    (handler != libc::SIG_IGN).then_some(libc::SIGHUP)
}

#[cfg(not(unix))]
fn hangup() -> Option<i32> {
    None
}

/// From now on, a signal sets [`requested`] instead of ending the process. A further Ctrl-C ends it
/// at once.
pub fn install() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let again = Arc::new(AtomicBool::new(false));
        // Only Ctrl-C cancels jobs on a cluster. A closed terminal or a shutdown leaves them queued.
        let ctrl_c = [(SIGINT, &CANCELLATION.withdraws_queued), (SIGINT, &again)];
        let stops = [SIGINT, SIGTERM].into_iter().chain(hangup());
        for (signal, flag) in
            ctrl_c.into_iter().chain(stops.map(|signal| (signal, &CANCELLATION.requested)))
        {
            flag::register(signal, Arc::clone(flag)).expect("these signals can be caught");
        }
        thread::spawn(move || watch(&again));
    });
}

/// As [`install`], but a signal ends the process once it has gone for `grace` without a hold on it.
pub(crate) fn end_on_signal(grace: Duration) {
    GRACE.get_or_init(|| grace);
    install();
}

fn watch(again: &AtomicBool) {
    const TICK: Duration = Duration::from_millis(20);
    while !requested() {
        thread::sleep(TICK);
    }
    let start = Instant::now();
    let mut held = start;
    let mut has_warned = false;
    loop {
        if CANCELLATION.is_held() {
            held = Instant::now();
        } else if GRACE.get().is_some_and(|grace| held.elapsed() >= *grace) {
            break;
        }
        // `timeout` sends its signal twice in a row, which is still one request.
        if start.elapsed() > 10 * TICK {
            if again.swap(false, Ordering::Relaxed) && has_warned {
                break;
            }
            if !std::mem::replace(&mut has_warned, true) {
                tracing::warn!("stopping once the work in hand is saved; Ctrl-C quits at once");
            }
        }
        thread::sleep(TICK);
    }
    end(MESSAGE, STATUS);
}

/// Ends the process now, and leaves no draft of a file behind.
pub(crate) fn end(error: impl std::fmt::Display, status: u8) -> ! {
    print_error(error);
    Draft::discard_all_then(|| std::process::exit(status.into()))
}

/// Whether a signal has asked the process to stop.
pub fn requested() -> bool {
    CANCELLATION.is_requested()
}
