//! One sensing job: fit a method, and score it on the test images of each size.

use std::time::Instant;

use ncnn_cs::{Fitted, Method, Quality, Sensing, Shape, Window};
use ncnn_jobs::{Curve, Outcome, TaskError, memory};
use ncnn_kernels::Kernels;
use ncnn_workflows::sensing::{Evaluation, Instrument, NOISE_STD, Pool, Scoring};
use rand::Rng;

use super::method::UserMethod;
use super::params::Params;
use crate::context::Context;
use crate::tasks::errors::of_workflow;

struct Trial<'a, B: Kernels, U> {
    params: &'a Params<U>,
    context: &'a Context<'a>,
    device: &'a B::Device,
    pool: &'a Pool,
    instrument: &'a Instrument,
    /// The training images.
    train: &'a [usize],
    train_seconds: f64,
}

pub(super) fn run<B: Kernels, U: UserMethod>(
    params: &Params<U>,
    context: &Context<'_>,
    device: &B::Device,
) -> Result<Outcome, TaskError> {
    let (pool, opened) = (&*params.images(context.env())?, params.instrument(context.env())?);
    let instrument = &opened.instrument;
    let split = params.split(pool.count(), &mut context.rng("split"))?;
    let groups = pool.by_size(&split.test);
    let is_learned = params.method.standard().is_some_and(Method::is_learned);
    let block = instrument.block().filter(|_| is_learned);
    if groups.len() > 1 && (params.export || is_learned && block.is_none()) {
        return Err(TaskError::failed(format!(
            "the test images are {} and {}, but `export` is for one size, and so is a learned method without `block`\n  help: bring them to one size with `resize` or `crop`",
            groups[0].0, groups[1].0
        )));
    }
    let mut trial = Trial::<B, U> {
        params,
        context,
        device,
        pool,
        instrument,
        train: &split.train,
        train_seconds: 0.0,
    };

    // A model of blocks serves every size. Any other method is fitted for each.
    let mut fitted =
        block.map(|block| trial.fit(&trial.sensing(pool.crop_for(block))?)).transpose()?;
    let (levels, window) = (pool.levels(), params.ssim_window);
    let (mut evaluation, noise) = (Evaluation::default(), &mut context.rng("noise"));
    for (shape, images) in &groups {
        let sensing = trial.sensing(*shape)?;
        let resized = match &fitted {
            Some(Fitted::Learned(trained)) => {
                memory::require(trained.model.method().memory_to_recover(*shape))?;
                Some(trained.model.for_shape(*shape, device)?)
            }
            _ => None,
        };
        let decoder = match &resized {
            Some(model) => model,
            None => fitted.insert(trial.fit(&sensing)?).decoder(),
        };
        let sensing = &sensing.with_noise_std(params.noise_std.unwrap_or(NOISE_STD))?;
        let test = pool.windows(images, *shape, 0).map_err(of_workflow)?;
        Scoring { sensing, levels, window, export: params.export }
            .evaluate(decoder, &test, &mut evaluation, noise, &context.control())
            .map_err(of_workflow)?;
    }
    let tested = Vec::from_iter(groups.iter().flat_map(|(_, images)| images).copied());
    context.save("images.csv", evaluation.table(&tested).as_bytes())?;
    evaluation.files.iter().try_for_each(|(name, bytes)| context.save(name, bytes))?;

    let no_ssim =
        groups.iter().find_map(|(shape, _)| window.check(*shape).err()).map(|it| it.to_string());
    let fitted = fitted.expect("there are test images");
    let mut outcome = outcome(&fitted, trial.train_seconds, evaluation, no_ssim.is_none());
    let window = if window == Window::Uniform { "7x7 uniform" } else { "11x11 Gaussian" };
    outcome = outcome.with_note("ssim_window", no_ssim.as_deref().unwrap_or(window));
    if params.has_own_images() {
        outcome = outcome.with_note("scored_on", pool.first_run().describe(levels));
    }
    Ok(outcome)
}

impl<B: Kernels, U: UserMethod> Trial<'_, B, U> {
    /// For images of this `shape`, with the noise of training. Blocks have the same matrix at every size.
    fn sensing(&self, shape: Shape) -> Result<Sensing, TaskError> {
        let Self { params, context, instrument, .. } = self;
        instrument.require_memory(shape, None, 0).map_err(of_workflow)?;
        let seed = context.rng("matrix").next_u64();
        let sensing = (*instrument).clone().into_sensing(shape, seed, &mut context.rng("matrix"));
        Ok(sensing
            .map_err(of_workflow)?
            .with_noise_std(params.train_noise_std.unwrap_or(NOISE_STD))?)
    }

    /// Training images of another size than the operator's give random crops.
    fn fit(&mut self, sensing: &Sensing) -> Result<Fitted<B>, TaskError> {
        let Self { params, context, .. } = *self;
        let method = params.method.standard();
        self.instrument
            .require_memory(sensing.shape(), method, self.train.len())
            .map_err(of_workflow)?;
        let start = Instant::now();
        let needs_images = method.is_none_or(Method::needs_images);
        let images = if needs_images { self.train } else { &[] };
        let train = self.pool.windows(images, sensing.shape(), context.rng("crops").next_u64());
        let fitted =
            params.method.fit::<B>(sensing, &train.map_err(of_workflow)?, context, self.device)?;
        self.train_seconds += start.elapsed().as_secs_f64();
        if let Fitted::Learned(trained) = &fitted {
            context.save("model.safetensors", &trained.model.to_bytes())?;
        }
        Ok(fitted)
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
