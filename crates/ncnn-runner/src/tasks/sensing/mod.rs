//! `task = "sensing"`: measure held-out images, recover them, and compare.

mod method;
mod params;
mod trial;

use std::marker::PhantomData;

use ncnn_cs::CurveOf;
use ncnn_jobs::{Cores, Description, Environment, Inputs, Outcome, TaskError};
use ncnn_kernels::Kernels;

pub use method::{NoDecoders, UserMethod};

use crate::context::Context;
use crate::task::Task;
use method::Choice;
use params::Params;

/// The `sensing` task, with the standard methods and those of `U`.
pub struct SensingTask<U>(PhantomData<U>);

impl<U> Default for SensingTask<U> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<U: UserMethod> Task for SensingTask<U> {
    type Params = Params<U>;

    fn name(&self) -> &str {
        "sensing"
    }

    fn resolve(&self, params: &mut Params<U>) -> Result<(), TaskError> {
        params.resolve()
    }

    fn describe(&self, params: &Params<U>) -> Description {
        let metrics = [
            "rre",
            "psnr",
            "ssim",
            "train_seconds",
            "recover_seconds",
            "ms_per_image",
            "iterations",
            "lambda",
        ];
        Description {
            dataset: params.named_source().name(),
            // How files are read decides the result too.
            version: params.method.version() + (u32::from(params.has_own_images()) << 16),
            can_be_cut_off: matches!(params.method, Choice::Standard(_)),
            metrics: metrics.map(str::to_owned).into(),
            curves: CurveOf::ALL.map(|curve| (curve.name().to_owned(), "steps".to_owned())).into(),
            cores: Cores::All,
            memory: params.memory(),
            uses_backend: true,
        }
    }

    fn inputs(&self, params: &Params<U>, env: &Environment) -> Result<Inputs, TaskError> {
        let source = params.source(env);
        source.check_header(env.data(), &params.options())?;
        let checksum = env.cached(&format!("{source:?}"), || Ok(source.checksum(env.data())?))?;
        let mut inputs = Inputs::from([("the images".to_owned(), checksum.to_string())]);
        let opened = params.instrument(env)?;
        params.check_rows(&opened.instrument)?;
        inputs.extend(
            opened.checksums.iter().map(|(name, sum)| (format!("the {name}"), sum.clone())),
        );
        Ok(inputs)
    }

    fn run<B: Kernels>(
        &self,
        params: &Params<U>,
        context: &Context<'_>,
        device: &B::Device,
    ) -> Result<Outcome, TaskError> {
        trial::run::<B, U>(params, context, device)
    }
}
