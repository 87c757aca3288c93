//! What training under burn's autodiff needs beside a module and an optimiser.

use burn::Tensor;
use burn::backend::Autodiff;
use burn::module::{AutodiffModule, ModuleMapper, Param};
use burn::tensor::backend::Backend;
use ncnn_kernels::Linalg;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// A module of `B` as one of `Autodiff<B>`, whose parameters are the leaves of a new graph.
pub fn tracked<B: Backend, M: AutodiffModule<Autodiff<B>>>(module: M::InnerModule) -> M {
    struct Track;

    impl<B: Backend> ModuleMapper<Autodiff<B>> for Track {
        fn map_float<const D: usize>(
            &mut self,
            parameter: Param<Tensor<Autodiff<B>, D>>,
        ) -> Param<Tensor<Autodiff<B>, D>> {
            // If `B` has a graph of its own, that would keep every step's values alive.
            parameter.map(|it| {
                Tensor::from_inner(it.inner().detach().set_require_grad(false)).require_grad()
            })
        }
    }

    M::from_inner(module).map(&mut Track)
}

/// Threads that run one backward pass at a time.
///
/// burn holds a lock during a backward pass, and every other pass ends by waiting for that lock. A
/// rayon thread that waits for its own tasks takes on others of its pool. So two backward passes in
/// one pool can deadlock.
#[derive(Debug)]
pub struct BackwardPool(Option<ThreadPool>);

impl BackwardPool {
    /// With as many threads as the current rayon pool.
    pub fn new<B: Linalg>() -> Self {
        Self::with_threads::<B>(rayon::current_num_threads())
    }

    /// A GPU gets none: its passes do not use rayon, and each thread has a queue of its own there.
    ///
    /// # Panics
    /// If the system starts no more threads.
    pub fn with_threads<B: Linalg>(threads: usize) -> Self {
        let start = || ThreadPoolBuilder::new().num_threads(threads).build();
        Self((!B::IS_GPU).then(|| start().expect("cannot start a thread")))
    }

    /// Runs `work` on these threads.
    pub fn run<T: Send>(&mut self, work: impl FnOnce() -> T + Send) -> T {
        match &self.0 {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }
}
