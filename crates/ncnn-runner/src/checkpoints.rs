//! Long training's progress bar and checkpoint file.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use ncnn_cs::{Next, Supervisor};

use crate::{Progress, interrupt};

/// Saves a checkpoint every minute, or `NCNN_CHECKPOINT_SECONDS`, and when a signal asks to stop.
pub(crate) struct Checkpoints {
    path: PathBuf,
    title: String,
    progress: Option<Progress>,
    every: Duration,
    saved: Instant,
}

impl Checkpoints {
    pub(crate) fn new(path: PathBuf, title: String) -> Self {
        let seconds =
            std::env::var("NCNN_CHECKPOINT_SECONDS").ok().and_then(|text| text.parse().ok());
        let every = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Self {
            path,
            title,
            progress: None,
            every: every.unwrap_or(Duration::from_secs(60)),
            saved: Instant::now(),
        }
    }
}

impl Supervisor for Checkpoints {
    fn stepped(&mut self, done: usize, total: usize) -> Next {
        self.progress
            .get_or_insert_with(|| Progress::standalone(&self.title, total as u64))
            .set(done as u64);
        match (interrupt::requested(), self.saved.elapsed() >= self.every) {
            (true, _) => Next::SaveAndStop,
            (false, true) => Next::Save,
            (false, false) => Next::Continue,
        }
    }

    fn save(&mut self, checkpoint: &[u8]) -> std::io::Result<()> {
        let named = |cause: std::io::Error| {
            std::io::Error::other(format!("{}: {cause}", self.path.display()))
        };
        ncnn_report::write_atomic(&self.path, checkpoint).map_err(named)?;
        self.saved = Instant::now();
        Ok(())
    }

    fn checkpoint(&mut self) -> Option<Vec<u8>> {
        std::fs::read(&self.path).ok()
    }
}
