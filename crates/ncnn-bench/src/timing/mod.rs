//! Times the work that `bench/peers.py` times for other tools, and hands it the data.

mod regression;
mod sensing;
mod session;

use ncnn_datasets::{ImageOptions, ImageSource, Size};
use ncnn_kernels::Kernels;
use ncnn_workflows::sensing::Loaded;
use ncnn_workflows::{Backend, OnBackend};

pub use session::{Figure, Session};

/// What can be timed.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Work {
    /// A training step of the first paper's networks, and of others
    Training,
    /// Lasso, ART and SSIM on MNIST
    Solvers,
    /// The default decoder on MNIST
    Unrolled,
    /// The second paper's networks on its ten sets
    Incremental,
    /// The default regression on those sets
    Tabular,
    /// As `solvers`, on generated images, and so with no data
    #[value(skip)]
    SolversOnPhantoms,
}

impl Session {
    /// Times `work` on this backend.
    pub fn time(&mut self, work: Work, backend: Backend) -> anyhow::Result<()> {
        // As the commands do, it runs inside the pool.
        rayon::scope(|_| backend.run(Timing { session: self, work }))
    }
}

struct Timing<'a> {
    session: &'a mut Session,
    work: Work,
}

impl OnBackend for Timing<'_> {
    type Output = anyhow::Result<()>;

    fn run<B: Kernels>(self, device: &B::Device) -> Self::Output {
        let Self { session, work } = self;
        let data = session.data.clone();
        let images = |source: ImageSource, resize| {
            source.load(&data, &ImageOptions { crop: None, resize, limit: Some(5000) }).map(Loaded)
        };
        match work {
            Work::Training => sensing::training::<B>(session, device),
            Work::Solvers => {
                sensing::solvers::<B>(session, &images(ImageSource::Mnist, None)?, device)
            }
            Work::SolversOnPhantoms => sensing::solvers::<B>(
                session,
                &images(ImageSource::Phantoms, Some(Size::square(28)))?,
                device,
            ),
            Work::Unrolled => {
                sensing::unrolled::<B>(session, &images(ImageSource::Mnist, None)?, device)
            }
            Work::Incremental => regression::incremental::<B>(session, device),
            Work::Tabular => regression::tabular(session),
        }
    }
}
