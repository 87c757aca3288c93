//! How a caller follows long training, keeps its checkpoints and stops it.

use std::io;

#[cfg(doc)]
use crate::Error;

/// What training does after a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// It goes on.
    Continue,
    /// It saves a checkpoint and goes on.
    Save,
    /// It saves a checkpoint and ends with [`Error::Interrupted`].
    SaveAndStop,
}

/// Follows training, and keeps its checkpoints. On one CPU backend, training that resumes from a
/// checkpoint ends with the same weights as training that never stopped.
pub trait Supervisor {
    /// Hears that `done` of `total` steps are done.
    fn stepped(&mut self, done: usize, total: usize) -> Next;

    /// Keeps a checkpoint, in place of any earlier one.
    fn save(&mut self, _checkpoint: &[u8]) -> io::Result<()> {
        Ok(())
    }

    /// The checkpoint to resume from.
    fn checkpoint(&mut self) -> Option<Vec<u8>> {
        None
    }

    /// Whether to start afresh, and so replace a checkpoint that is damaged or from other training.
    /// If not, training ends with [`Error::OtherCheckpoint`].
    fn may_replace(&self) -> bool {
        true
    }
}

/// Lets training run to its end, with no checkpoints.
#[derive(Clone, Copy, Debug, Default)]
pub struct Unsupervised;

impl Supervisor for Unsupervised {
    fn stepped(&mut self, _: usize, _: usize) -> Next {
        Next::Continue
    }
}
