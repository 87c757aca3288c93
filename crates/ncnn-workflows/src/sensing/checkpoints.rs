//! Long training's progress and checkpoint file.

use std::io;
use std::path::PathBuf;
use std::time::Instant;

use ncnn_cs::{Next, Supervisor};
use ncnn_jobs::{Control, Hold, Progress};

/// Saves a checkpoint as often as a [`Control`] says, and when it cancels.
pub struct Checkpoints {
    /// With none, nothing is saved.
    path: Option<PathBuf>,
    control: Control,
    /// These start with the first step. Before it there is nothing to save.
    underway: Option<(Progress, Hold)>,
    /// Whether a checkpoint of other training may be replaced.
    pub(super) may_replace: bool,
    /// Whether training has asked for the file, as it does before it saves one.
    pub(super) is_own: bool,
    saved: Instant,
}

impl Checkpoints {
    /// Training resumes from the file at `path` if that is its own, and else replaces it.
    pub fn new(path: Option<PathBuf>, control: Control) -> Self {
        Self {
            path,
            control,
            underway: None,
            may_replace: true,
            is_own: false,
            saved: Instant::now(),
        }
    }
}

impl Supervisor for Checkpoints {
    fn stepped(&mut self, done: usize, total: usize) -> Next {
        let control = &self.control;
        let start = || (control.progress("training", total as u64), control.cancellation.hold());
        let (progress, _) = self.underway.get_or_insert_with(start);
        progress.set(done as u64);
        if control.cancellation.is_requested() {
            Next::SaveAndStop
        } else if self.saved.elapsed() >= control.checkpoint_every {
            Next::Save
        } else {
            Next::Continue
        }
    }

    fn save(&mut self, checkpoint: &[u8]) -> io::Result<()> {
        if let Some(path) = &self.path {
            ncnn_report::write_atomic(path, checkpoint)
                .map_err(|cause| io::Error::other(format!("{}: {cause}", path.display())))?;
        }
        self.saved = Instant::now();
        Ok(())
    }

    fn checkpoint(&mut self) -> Option<Vec<u8>> {
        self.is_own = true;
        std::fs::read(self.path.as_ref()?).ok()
    }

    fn may_replace(&self) -> bool {
        self.may_replace
    }
}
