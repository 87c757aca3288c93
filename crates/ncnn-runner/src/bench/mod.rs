//! `ncnn bench`: times the work that `bench/peers.py` times for other tools, and hands it the data.

mod check;
mod operations;
mod regression;
mod sensing;

use std::path::PathBuf;
use std::time::Instant;

use ncnn_datasets::{DataFolder, MatrixFormat};
use serde::Serialize;

pub(crate) use check::GpuCheck;

use crate::backend::{BackendChoice, with_backend};
use crate::cli::{DataArgs, table};
use crate::output::Outputs;
use crate::progress::print;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Work {
    Training,
    Solvers,
    Unrolled,
    Incremental,
    Tabular,
}

#[derive(clap::Args)]
pub(crate) struct Bench {
    /// What to time [default: all]
    works: Vec<Work>,
    /// Write the figures, and the arrays that they were measured on, to this folder
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
    /// Where tensors are computed
    #[arg(long, value_enum, default_value_t)]
    backend: BackendChoice,
    #[command(flatten)]
    data: DataArgs,
}

/// One figure. Lower is better.
#[derive(Serialize)]
struct Figure {
    work: String,
    value: f64,
    unit: &'static str,
}

struct Session {
    data: DataFolder,
    export: Option<PathBuf>,
    outputs: Outputs,
    figures: Vec<Figure>,
}

impl Session {
    fn report(&mut self, work: impl Into<String>, value: f64, unit: &'static str) {
        self.figures.push(Figure { work: work.into(), value, unit });
    }

    fn export(&mut self, name: &str, values: &[f32], columns: usize) -> anyhow::Result<()> {
        let Some(folder) = &self.export else { return Ok(()) };
        self.outputs.write(&folder.join(format!("{name}.npy")), |file| {
            MatrixFormat::Npy.start(file, values.len() / columns, &[columns])?;
            Ok(MatrixFormat::Npy.append(file, values, columns)?)
        })
    }

    fn print(&self) {
        let rows = self.figures.iter().map(|Figure { work, value, unit }| {
            vec![work.clone(), format!("{}", *value as f32), (*unit).to_owned()]
        });
        print(table(&["work", "ncnn", "unit"], rows.collect()));
    }
}

/// The median seconds of a run, over at least `runs` runs and half a second, after one to warm up.
fn seconds<T, E>(runs: usize, mut work: impl FnMut() -> Result<T, E>) -> Result<f64, E> {
    work()?;
    let (mut times, first) = (Vec::new(), Instant::now());
    while times.len() < runs || first.elapsed().as_secs_f64() < 0.5 {
        let start = Instant::now();
        std::hint::black_box(work()?);
        times.push(start.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}

impl Bench {
    pub(crate) fn run(&self) -> anyhow::Result<()> {
        self.backend.probe()?;
        let session = &mut Session {
            data: self.data.folder(),
            export: self.export.clone(),
            outputs: Outputs::default(),
            figures: Vec::new(),
        };
        let all = <Work as clap::ValueEnum>::value_variants();
        for work in all.iter().filter(|work| self.works.is_empty() || self.works.contains(work)) {
            let timed = with_backend!(self.backend, |B, device| match work {
                Work::Training => sensing::training::<B>(session, &device),
                Work::Solvers => sensing::mnist(session)
                    .and_then(|images| sensing::solvers::<B>(session, &images, &device)),
                Work::Unrolled => sensing::mnist(session)
                    .and_then(|images| sensing::unrolled::<B>(session, &images, &device)),
                Work::Incremental => regression::incremental::<B>(session, &device),
                Work::Tabular => regression::tabular(session),
            });
            match timed {
                Err(error)
                    if error.downcast_ref().is_some_and(ncnn_datasets::Error::is_unavailable) =>
                {
                    tracing::warn!("skipped: {error}")
                }
                other => other?,
            }
        }
        session.print();
        if let Some(folder) = &self.export {
            session
                .outputs
                .write_bytes(&folder.join("backend"), self.backend.to_string().as_bytes())?;
            session
                .outputs
                .write_bytes(&folder.join("ncnn.json"), &serde_json::to_vec(&session.figures)?)?;
        }
        session.outputs.commit()
    }
}
