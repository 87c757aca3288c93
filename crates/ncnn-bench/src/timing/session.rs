//! Taking times, and keeping them with the arrays that they were measured on.

use std::path::PathBuf;
use std::time::Instant;

use ncnn_datasets::{DataFolder, MatrixFormat};
use ncnn_report::Outputs;
use serde::Serialize;

/// One figure. Lower is better.
#[derive(Serialize)]
pub struct Figure {
    /// What was measured.
    pub work: String,
    /// How much it took.
    pub value: f64,
    /// The value's unit.
    pub unit: &'static str,
}

/// A series of timings.
pub struct Session {
    pub(super) data: DataFolder,
    export: Option<PathBuf>,
    outputs: Outputs,
    figures: Vec<Figure>,
}

impl Session {
    /// With a folder to `export` to, the figures and their arrays are written there for other tools.
    pub fn new(data: DataFolder, export: Option<PathBuf>) -> Self {
        Self { data, export, outputs: Outputs::default(), figures: Vec::new() }
    }

    /// Puts what is exported in place, and gives the figures.
    pub fn finish(mut self, backend: &str) -> anyhow::Result<Vec<Figure>> {
        if let Some(folder) = &self.export {
            self.outputs.write_bytes(&folder.join("backend"), backend.as_bytes())?;
            self.outputs
                .write_bytes(&folder.join("ncnn.json"), &serde_json::to_vec(&self.figures)?)?;
        }
        self.outputs.commit()?;
        Ok(self.figures)
    }

    pub(super) fn report(&mut self, work: impl Into<String>, value: f64, unit: &'static str) {
        self.figures.push(Figure { work: work.into(), value, unit });
    }

    pub(super) fn export(
        &mut self,
        name: &str,
        values: &[f32],
        columns: usize,
    ) -> anyhow::Result<()> {
        let Some(folder) = &self.export else { return Ok(()) };
        self.outputs.write(&folder.join(format!("{name}.npy")), |file| {
            MatrixFormat::Npy.start(file, values.len() / columns, &[columns])?;
            Ok(MatrixFormat::Npy.append(file, values, columns)?)
        })
    }
}

/// The median seconds of a run, over at least `runs` runs and half a second, after one to warm up.
pub(super) fn seconds<T, E>(runs: usize, mut work: impl FnMut() -> Result<T, E>) -> Result<f64, E> {
    work()?;
    let first = Instant::now();
    let mut times = Vec::new();
    while times.len() < runs || first.elapsed().as_secs_f64() < 0.5 {
        let start = Instant::now();
        std::hint::black_box(work()?);
        times.push(start.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}
