//! `task = "sensing"`: measure held-out images, recover them, and compare.

mod method;
mod params;

use std::marker::PhantomData;
use std::time::Instant;

use ncnn_cs::{CurveOf, Fitted, Levels, Quality, Selection, Window};
use ncnn_jobs::{Cores, Curve, Description, Environment, Inputs, Outcome, TaskError, memory};
use ncnn_kernels::Kernels;
use ncnn_workflows::sensing::{Evaluation, MatrixSource, NOISE_STD, Scoring, shape_of};

pub use method::{NoDecoders, UserMethod};

use super::errors::of_workflow;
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
        let memory =
            params.known_size().zip(params.measurements).map_or(0, |(size, measurements)| {
                params.method.memory(shape_of(size), measurements, params.train.unwrap_or(0))
            });
        Description {
            dataset: params.named_source().name(),
            // How files are read decides the result too.
            version: params.method.version() + (u32::from(params.has_own_images()) << 16),
            can_be_cut_off: matches!(params.method, Choice::Standard(_)),
            metrics: metrics.map(str::to_owned).into(),
            curves: CurveOf::ALL.map(|curve| (curve.name().to_owned(), "steps".to_owned())).into(),
            cores: Cores::All,
            memory,
            uses_backend: true,
        }
    }

    fn inputs(&self, params: &Params<U>, env: &Environment) -> Result<Inputs, TaskError> {
        let source = params.source(env);
        source.check_header(env.data(), &params.options())?;
        let checksum = env.cached(&format!("{source:?}"), || Ok(source.checksum(env.data())?))?;
        let mut inputs = Inputs::from([("the images".to_owned(), checksum.to_string())]);
        if let MatrixSource::File { checksum, rows, .. } = &*params.matrix(env)? {
            if params.measurements.is_some_and(|measurements| measurements != *rows) {
                return Err(TaskError::invalid(
                    "measurements",
                    format!("`measurements` must be left out, or be the matrix's {rows} rows"),
                ));
            }
            params.method.check(Some(*rows))?;
            inputs.insert("the matrix".to_owned(), checksum.clone());
        }
        Ok(inputs)
    }

    fn run<B: Kernels>(
        &self,
        params: &Params<U>,
        context: &Context<'_>,
        device: &B::Device,
    ) -> Result<Outcome, TaskError> {
        let images = params.images(context.env())?;
        let matrix = params.matrix(context.env())?;
        let shape = shape_of(images.0.size());
        let split = params.split(images.0.count(), &mut context.rng("split"))?;
        let measurements = matrix.rows().or(params.measurements).expect("`resolve` has checked it");
        memory::require(params.method.memory(shape, measurements, split.train.len()))?;
        let sensing = matrix.sensing(measurements, shape, &mut context.rng("matrix"))?;
        let with_noise =
            |level: Option<f32>| sensing.clone().with_noise_std(level.unwrap_or(NOISE_STD));

        let start = Instant::now();
        let train = Selection { set: &*images, indices: &split.train };
        let fitted = params.method.fit::<B>(
            &with_noise(params.train_noise_std)?,
            &train,
            context,
            device,
        )?;
        let train_seconds = start.elapsed().as_secs_f64();
        if let Fitted::Learned(trained) = &fitted {
            context.save("model.safetensors", &trained.model.to_bytes())?;
        }

        let levels = Levels::of(&*images);
        let window = params.ssim_window;
        let scoring = Scoring {
            sensing: &with_noise(params.noise_std)?,
            levels,
            window,
            export: params.export,
        };
        let test = Selection { set: &*images, indices: &split.test };
        let evaluation = scoring
            .evaluate(fitted.decoder(), test, &mut context.rng("noise"), &context.control())
            .map_err(of_workflow)?;
        evaluation.files.iter().try_for_each(|(name, bytes)| context.save(name, bytes))?;

        let no_ssim = window.check(shape).err().map(|cause| cause.to_string());
        let mut outcome = outcome(&fitted, train_seconds, evaluation, no_ssim.is_none());
        let window = if window == Window::Uniform { "7x7 uniform" } else { "11x11 Gaussian" };
        outcome = outcome.with_note("ssim_window", no_ssim.as_deref().unwrap_or(window));
        if params.has_own_images() {
            outcome = outcome.with_note("scored_on", images.describe(levels));
        }
        Ok(outcome)
    }
}

fn outcome<B: Kernels>(
    fitted: &Fitted<B>,
    train_seconds: f64,
    evaluation: Evaluation,
    has_ssim: bool,
) -> Outcome {
    let count = evaluation.qualities.len() as f64;
    let Quality { rre, psnr, ssim } = Quality::mean(&evaluation.qualities);
    let mut outcome = Outcome::default().with_metric("rre", rre).with_metric("psnr", psnr);
    if has_ssim {
        outcome = outcome.with_metric("ssim", ssim);
    }
    outcome = outcome
        .with_metric("train_seconds", train_seconds)
        .with_metric("recover_seconds", evaluation.seconds)
        .with_metric("ms_per_image", 1e3 * evaluation.seconds / count);
    match fitted {
        Fitted::Solver { lambda: Some(lambda), .. } => {
            outcome = outcome.with_metric("lambda", (*lambda).into())
        }
        Fitted::Learned(trained) if !trained.curve.is_empty() => {
            let (x, y) = trained.curve.iter().map(|&(step, value)| (step as f64, value)).unzip();
            outcome = outcome.with_curve(trained.curve_of.name(), Curve { x, y });
        }
        _ => {}
    }
    if let Some(stop) = evaluation.describe_stops() {
        let iterations = evaluation.iterations.iter().sum::<usize>() as f64 / count;
        outcome = outcome.with_metric("iterations", iterations).with_note("stop", stop);
    }
    Outcome { samples: evaluation.samples, ..outcome }
}
