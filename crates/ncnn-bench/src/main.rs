//! The binary behind `cargo xtask bench` and `cargo xtask gpu-check`.

use std::path::PathBuf;

use anyhow::ensure;
use clap::builder::FalseyValueParser;
use clap::{Parser, ValueEnum};
use ncnn_bench::suite::Part;
use ncnn_bench::timing::{Figure, Session, Work};
use ncnn_jobs::DataSettings;
use ncnn_workflows::Backend;

/// The allocator of the `ncnn` command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(version)]
enum Command {
    /// Time the work that is compared with other tools
    Bench(Bench),
    /// Run the tests of a backend, and time it. It needs no data
    GpuCheck(GpuCheck),
}

#[derive(clap::Args)]
struct Bench {
    /// What to time [default: all]
    works: Vec<Work>,
    /// Write the figures, and the arrays that they were measured on, to this folder
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
    /// Where tensors are computed
    #[arg(long, default_value_t)]
    backend: Backend,
    /// The data folder [default: the user's cache folder]
    #[arg(long, env = "NCNN_DATA", value_name = "DIR")]
    data: Option<String>,
    /// Download nothing
    #[arg(long, env = "NCNN_OFFLINE", value_parser = FalseyValueParser::new())]
    offline: bool,
    /// Download from this copy of a data folder on the web
    #[arg(long, env = "NCNN_MIRROR", value_name = "URL", value_delimiter = ',')]
    mirror: Vec<String>,
}

#[derive(clap::Args)]
struct GpuCheck {
    /// What to check [default: all]
    #[arg(value_parser = Vec::from_iter(Part::ALL.map(Part::name).into_iter().chain(["timing"])))]
    parts: Vec<String>,
    /// The backend to check
    #[arg(long)]
    backend: Backend,
}

impl Bench {
    fn run(self) -> anyhow::Result<()> {
        self.backend.probe()?;
        let data = DataSettings {
            data: self.data.map(PathBuf::from),
            offline: self.offline,
            mirror: self.mirror,
        };
        let mut session = Session::new(data.folder(), self.export);
        for &work in Work::value_variants()
            .iter()
            .filter(|work| self.works.is_empty() || self.works.contains(work))
        {
            match session.time(work, self.backend) {
                Err(error)
                    if error.downcast_ref().is_some_and(ncnn_datasets::Error::is_unavailable) =>
                {
                    eprintln!("skipped: {error}");
                }
                other => other?,
            }
        }
        print(&session.finish(self.backend.name())?);
        Ok(())
    }
}

impl GpuCheck {
    fn run(self) -> anyhow::Result<()> {
        let Self { parts, backend } = self;
        println!("Checking {backend} on {}", backend.probe()?.as_deref().unwrap_or("the CPU"));
        let is_wanted = |name: &str| parts.is_empty() || parts.iter().any(|part| part == name);
        let mut failed = 0;
        for part in Part::ALL.into_iter().filter(|part| is_wanted(part.name())) {
            for comparison in part.run(backend)? {
                failed += usize::from(!comparison.holds());
                println!("{comparison}");
            }
        }
        if is_wanted("timing") {
            let mut session = Session::new(DataSettings::default().folder(), None);
            session.time(Work::Training, backend)?;
            session.time(Work::SolversOnPhantoms, backend)?;
            print(&session.finish(backend.name())?);
        }
        ensure!(failed == 0, "{failed} results differ from what is expected");
        Ok(())
    }
}

fn print(figures: &[Figure]) {
    println!("{:32}{:>14}  unit", "work", "ncnn");
    for Figure { work, value, unit } in figures {
        println!("{work:32}{:>14}  {unit}", *value as f32);
    }
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Bench(command) => command.run(),
        Command::GpuCheck(command) => command.run(),
    }
}
