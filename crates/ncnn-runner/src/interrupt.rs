//! Stopping in good order on SIGINT (Ctrl-C) or SIGTERM.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Once};
use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// The exit status of an interrupted command, which is what a shell reports after Ctrl-C.
pub(crate) const STATUS: u8 = 130;

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// The error that ends an interrupted command.
#[derive(Debug, thiserror::Error)]
#[error("interrupted; the same command resumes")]
pub(crate) struct Interrupted;

/// From now on, either signal sets [`requested`] instead of ending the process. A further Ctrl-C
/// ends it at once.
pub fn install() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let impatient = Arc::new(AtomicBool::new(false));
        flag::register_conditional_shutdown(SIGINT, STATUS.into(), Arc::clone(&impatient))
            .and_then(|_| flag::register(SIGINT, Arc::clone(&REQUESTED)))
            .and_then(|_| flag::register(SIGTERM, Arc::clone(&REQUESTED)))
            .expect("both signals can be caught");
        thread::spawn(move || {
            while !requested() {
                thread::sleep(Duration::from_millis(200));
            }
            // `timeout` sends its signal twice in a row, which is still one request.
            thread::sleep(Duration::from_millis(200));
            impatient.store(true, Ordering::Relaxed);
            tracing::warn!("stopping once the work in hand is saved; Ctrl-C quits at once");
        });
    });
}

/// Whether a signal has asked the process to stop.
pub fn requested() -> bool {
    REQUESTED.load(Ordering::Relaxed)
}
