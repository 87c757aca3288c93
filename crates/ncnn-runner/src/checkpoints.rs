//! Long training's progress bar and checkpoint file.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use ncnn_cs::{Next, Supervisor};

use crate::Progress;
use crate::interrupt::{self, Hold};

/// Saves a checkpoint every minute, or `NCNN_CHECKPOINT_SECONDS`, and when a signal asks to stop.
pub(crate) struct Checkpoints {
    /// With none, nothing is saved.
    path: Option<PathBuf>,
    title: String,
    /// These start with the first step. Before it there is nothing to save.
    progress: Option<(Progress, Hold)>,
    /// Whether a checkpoint of other training may be replaced.
    pub(crate) may_replace: bool,
    /// Whether training has asked for the file, as it does before it saves one.
    pub(crate) is_own: bool,
    every: Duration,
    saved: Instant,
}

impl Checkpoints {
    pub(crate) fn new(path: Option<PathBuf>, title: String) -> Self {
        let seconds =
            std::env::var("NCNN_CHECKPOINT_SECONDS").ok().and_then(|text| text.parse().ok());
        let every = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Self {
            path,
            title,
            progress: None,
            may_replace: true,
            is_own: false,
            every: every.unwrap_or(Duration::from_secs(60)),
            saved: Instant::now(),
        }
    }
}

impl Supervisor for Checkpoints {
    fn stepped(&mut self, done: usize, total: usize) -> Next {
        self.progress
            .get_or_insert_with(|| (Progress::standalone(&self.title, total as u64), Hold::new()))
            .0
            .set(done as u64);
        match (interrupt::requested(), self.saved.elapsed() >= self.every) {
            (true, _) => Next::SaveAndStop,
            (false, true) => Next::Save,
            (false, false) => Next::Continue,
        }
    }

    fn save(&mut self, checkpoint: &[u8]) -> std::io::Result<()> {
        if let Some(path) = &self.path {
            ncnn_report::write_atomic(path, checkpoint)
                .map_err(|cause| std::io::Error::other(format!("{}: {cause}", path.display())))?;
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
