//! Stopping in good order on SIGINT (Ctrl-C), SIGTERM or SIGHUP.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Once, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use ncnn_report::Draft;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::progress::print_error;

/// The exit status of an interrupted command, which is what a shell reports after Ctrl-C.
pub(crate) const STATUS: u8 = 130;

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static CTRL_C: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static HOLDS: AtomicUsize = AtomicUsize::new(0);
/// How long the process goes on after a signal while nothing holds it. Unset, it goes on for ever.
static GRACE: OnceLock<Duration> = OnceLock::new();

/// The error that ends an interrupted command.
#[derive(Debug, thiserror::Error)]
#[error("interrupted; the same command resumes")]
pub(crate) struct Interrupted;

/// Keeps the process alive after a signal, for work that watches [`requested`] and has something to save.
pub(crate) struct Hold(());

impl Hold {
    pub(crate) fn new() -> Self {
        HOLDS.fetch_add(1, Ordering::SeqCst);
        Self(())
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        HOLDS.fetch_sub(1, Ordering::SeqCst);
    }
}

/// SIGHUP, unless `nohup` has had it ignored.
#[cfg(unix)]
fn hangup() -> Option<i32> {
    // SAFETY: all zeros are a valid `sigaction`, and with a null action the call only fills it in.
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
        let stops =
            [SIGINT, SIGTERM].into_iter().chain(hangup()).map(|signal| (signal, &*REQUESTED));
        for (signal, flag) in [(SIGINT, &*CTRL_C), (SIGINT, &again)].into_iter().chain(stops) {
            flag::register(signal, Arc::clone(flag)).expect("these signals can be caught");
        }
        thread::spawn(move || watch(&again));
    });
}

/// As [`install`], but a signal ends the process once it has gone for `grace` without a [`Hold`].
pub(crate) fn end_on_signal(grace: Duration) {
    GRACE.get_or_init(|| grace);
    install();
}

fn watch(again: &AtomicBool) {
    const TICK: Duration = Duration::from_millis(20);
    while !requested() {
        thread::sleep(TICK);
    }
    let (start, mut held, mut has_warned) = (Instant::now(), Instant::now(), false);
    loop {
        if HOLDS.load(Ordering::SeqCst) > 0 {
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
    end(Interrupted, STATUS);
}

/// Ends the process now, and leaves no draft of a file behind.
pub(crate) fn end(error: impl std::fmt::Display, status: u8) -> ! {
    print_error(error);
    Draft::discard_all_then(|| std::process::exit(status.into()))
}

/// Whether a signal has asked the process to stop.
pub fn requested() -> bool {
    REQUESTED.load(Ordering::SeqCst)
}

/// Whether the user has pressed Ctrl-C, which a closed terminal or a shutdown is not.
pub(crate) fn by_ctrl_c() -> bool {
    CTRL_C.load(Ordering::SeqCst)
}
