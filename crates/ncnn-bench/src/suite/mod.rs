//! The checks that every backend must pass. They need no data.

mod gradients;
mod inputs;
mod methods;
mod operations;
mod results;

use burn::backend::Autodiff;
use ncnn_kernels::{Kernels, checked};
use ncnn_workflows::{Backend, Cpu, OnBackend};

pub use results::Comparison;

/// Not a built-in backend, so under autodiff it runs each operation's default, which defines it.
type Untuned = Autodiff<Cpu>;

/// A part of the suite.
#[derive(Clone, Copy, Debug)]
pub enum Part {
    /// Each operation beside its definition, and each fused gradient beside burn's of that definition.
    Operations,
    /// Each solver's images beside the CPU's.
    Solvers,
    /// Each learned decoder's images, after a short training, beside the CPU's.
    Training,
    /// Incremental networks beside the CPU's.
    Regression,
}

impl Part {
    /// The whole suite.
    pub const ALL: [Self; 4] = [Self::Operations, Self::Solvers, Self::Training, Self::Regression];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Operations => "operations",
            Self::Solvers => "solvers",
            Self::Training => "training",
            Self::Regression => "regression",
        }
    }

    /// Runs it on a backend.
    pub fn run(self, backend: Backend) -> anyhow::Result<Vec<Comparison>> {
        backend.probe()?;
        backend.run(Checking(self))
    }
}

struct Checking(Part);

impl OnBackend for Checking {
    type Output = anyhow::Result<Vec<Comparison>>;

    fn run<B: Kernels>(self, device: &B::Device) -> Self::Output {
        let host = &Default::default();
        let (found, expected) = match self.0 {
            Part::Operations => (
                checked::<B, _>(device, || {
                    operations::all::<B>(device).and(gradients::all::<B>(device))
                })?,
                operations::all::<Autodiff<Untuned>>(host).and(gradients::all::<Untuned>(host)),
            ),
            Part::Solvers => (methods::solvers::<B>(device)?, methods::solvers::<Cpu>(host)?),
            Part::Training => (methods::learners::<B>(device)?, methods::learners::<Cpu>(host)?),
            Part::Regression => {
                (methods::regression::<B>(device)?, methods::regression::<Cpu>(host)?)
            }
        };
        Ok(found.compare(expected, B::IS_GPU))
    }
}
