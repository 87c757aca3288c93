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
        let (pixels, rows) = (self.sensing.shape().pixels(), self.sensing.measurements());
        let mut images = vec![0.0; measured.len() / rows * pixels];
        for (image, readings) in images.chunks_mut(pixels).zip(measured.chunks(rows)) {
            for (row, reading) in self.sensing.matrix().chunks(pixels).zip(readings) {
                image
                    .iter_mut()
                    .zip(row)
                    .for_each(|(pixel, entry)| *pixel += self.gain * reading * entry);
            }
        }
        Ok(images.into())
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
