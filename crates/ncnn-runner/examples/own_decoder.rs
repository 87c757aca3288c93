//! An `ncnn` binary with one more decoder, which any sensing experiment can then name:
//!
//! ```sh
//! cargo run --release --example own_decoder -- reproduce --from experiments generated-sensing \
//!     --set 'matrix.method=[{ name = "linear" }, { name = "transpose", gain = 0.5 }]'
//! ```

use ncnn_cs::{Decoder, Error, ImageSet, Recovery, Sensing};
use ncnn_kernels::Kernels;
use ncnn_runner::{Context, Runner, SensingTask, TaskError, UserMethod};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "lowercase", deny_unknown_fields)]
enum Mine {
    Transpose { gain: f32 },
}

/// `gain * Aᵀ x`.
struct BackProjection {
    sensing: Sensing,
    gain: f32,
}

impl Decoder for BackProjection {
    fn recover(&self, measured: &[f32]) -> Result<Recovery, Error> {
        let images = self.sensing.operator().adjoint(measured);
        Ok(Vec::from_iter(images.iter().map(|pixel| self.gain * pixel)).into())
    }
}

impl UserMethod for Mine {
    const NAMES: &[&str] = &["transpose"];

    fn fit<B: Kernels>(
        &self,
        sensing: &Sensing,
        _: &dyn ImageSet,
        _: &Context<'_>,
        _: &B::Device,
    ) -> Result<Box<dyn Decoder>, TaskError> {
        let Self::Transpose { gain } = *self;
        Ok(Box::new(BackProjection { sensing: sensing.clone(), gain }))
    }
}

fn main() -> std::process::ExitCode {
    Runner::standard().with_task(SensingTask::<Mine>::default()).main()
}
