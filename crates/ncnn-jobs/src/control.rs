//! How a caller follows long work, and stops it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

/// Hears that a stage of work has begun, with its title and its number of steps. What it gives back
/// hears how many steps are done, and is dropped when the stage ends.
pub type ProgressCallback = dyn Fn(&str, u64) -> Box<dyn Fn(u64) + Send + Sync> + Send + Sync;

/// What long work is given by its caller. By default nobody follows it or stops it.
#[derive(Clone)]
pub struct Control {
    /// Hears of progress.
    pub on_progress: Arc<ProgressCallback>,
    /// Stops the work.
    pub cancellation: Cancellation,
    /// The time between two checkpoints of training; a minute by default.
    pub checkpoint_every: Duration,
}

impl Default for Control {
    fn default() -> Self {
        Self {
            on_progress: Arc::new(|_, _| Box::new(drop)),
            cancellation: Cancellation::default(),
            checkpoint_every: Duration::from_secs(60),
        }
    }
}

impl Control {
    /// Begins a stage of `total` steps.
    pub fn progress(&self, title: &str, total: u64) -> Progress {
        Progress { listener: (self.on_progress)(title, total), done: AtomicU64::new(0) }
    }
}

/// A stage of work with a known number of steps. It ends when this is dropped.
pub struct Progress {
    listener: Box<dyn Fn(u64) + Send + Sync>,
    done: AtomicU64,
}

impl Progress {
    /// Says how many steps are done in all.
    pub fn set(&self, done: u64) {
        self.done.store(done, Ordering::Relaxed);
        (self.listener)(done);
    }

    /// Says that `steps` more are done.
    pub fn inc(&self, steps: u64) {
        (self.listener)(self.done.fetch_add(steps, Ordering::Relaxed) + steps);
    }
}

/// A token with which work is asked to stop. Its clones are the same token, and a signal handler may
/// set its flags.
#[derive(Clone, Debug, Default)]
pub struct Cancellation {
    /// The work stops at its next step, and keeps what it can resume from.
    pub requested: Arc<AtomicBool>,
    /// If this is set too, the jobs that the work has queued on a cluster are cancelled.
    pub withdraws_queued: Arc<AtomicBool>,
    holds: Arc<AtomicUsize>,
}

impl Cancellation {
    /// Asks the work to stop.
    pub fn request(&self) {
        self.requested.store(true, Ordering::SeqCst);
    }

    /// Whether the work has been asked to stop.
    pub fn is_requested(&self) -> bool {
        self.requested.load(Ordering::SeqCst)
    }

    /// Says that work which watches this token has something to save, until the hold is dropped.
    pub fn hold(&self) -> Hold {
        self.holds.fetch_add(1, Ordering::SeqCst);
        Hold(Arc::clone(&self.holds))
    }

    /// Whether ending the process now would lose work that is about to be saved.
    pub fn is_held(&self) -> bool {
        self.holds.load(Ordering::SeqCst) > 0
    }
}

/// See [`Cancellation::hold`].
#[derive(Debug)]
pub struct Hold(Arc<AtomicUsize>);

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}
