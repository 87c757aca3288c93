//! `task = "sensing"`: measure held-out images, recover them, and compare.

mod evaluate;
mod method;
pub(crate) mod problem;

use std::marker::PhantomData;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use ncnn_cs::{Fitted, Levels, Method, Selection, Sensing, Window};
use ncnn_datasets::{ImageOptions, ImageSource, Size};
use ncnn_kernels::Kernels;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

pub use method::{NoDecoders, UserMethod};

use crate::{
    Context, Cores, Curve, Description, Environment, Inputs, Outcome, Task, TaskError, memory,
};
use evaluate::{Scoring, evaluate};
use method::Choice;
use problem::{Loaded, MatrixSource, NOISE_STD, shape_of};

/// The `sensing` task, with the standard methods and those of `U`.
pub struct SensingTask<U>(PhantomData<U>);

impl<U> Default for SensingTask<U> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

/// The parameters of a [`SensingTask`].
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound = "U: UserMethod")]
pub struct Params<U> {
    dataset: String,
    crop: Option<Size>,
    resize: Option<Size>,
    limit: Option<usize>,
    train: Option<usize>,
    test: Option<usize>,
    measurements: Option<usize>,
    #[serde(default = "gaussian")]
    sensing_matrix: String,
    noise_std: Option<f32>,
    train_noise_std: Option<f32>,
    #[serde(default)]
    ssim_window: Window,
    #[serde(default)]
    export: bool,
    method: Choice<U>,
}

fn gaussian() -> String {
    "gaussian".to_owned()
}

/// Ties a refused setting to its key, which starts with `table`.
fn refusal(table: &'static str) -> impl Fn(ncnn_cs::Error) -> TaskError {
    move |error| match error {
        ncnn_cs::Error::Setting { key, .. } => TaskError::invalid(format!("{table}{key}"), error),
        ncnn_cs::Error::Interrupted => TaskError::interrupted(),
        _ => error.into(),
    }
}

impl<U: UserMethod> Params<U> {
    /// The images as `dataset` names them, with a path not yet looked for.
    fn named_source(&self) -> ImageSource {
        ImageSource::parse(&self.dataset, Path::new(""))
    }

    fn source(&self, env: &Environment) -> ImageSource {
        match self.named_source() {
            ImageSource::Path(_) => ImageSource::Path(env.path("dataset", &self.dataset)),
            known => known,
        }
    }

    fn has_own_images(&self) -> bool {
        matches!(self.named_source(), ImageSource::Path(_))
    }

    fn options(&self) -> ImageOptions {
        ImageOptions { crop: self.crop, resize: self.resize, limit: self.limit }
    }

    fn known_size(&self) -> Option<Size> {
        self.resize.or(self.crop).or(self.named_source().known_size())
    }

    fn matrix(&self, env: &Environment) -> Result<Arc<MatrixSource>, TaskError> {
        if let Some(drawn) = MatrixSource::drawn(&self.sensing_matrix) {
            return Ok(Arc::new(drawn));
        }
        let path = env.path("sensing_matrix", &self.sensing_matrix);
        env.cached(&self.sensing_matrix, || {
            MatrixSource::read(path).map_err(|error| TaskError::failed(format!("{error:#}")))
        })
    }

    fn images(&self, env: &Environment) -> Result<Arc<Loaded>, TaskError> {
        let (source, options) = (self.source(env), self.options());
        env.cached(&format!("{source:?} {options:?}"), || {
            let images = Loaded(source.load(env.data(), &options)?);
            images.require_set().map_err(TaskError::failed)?;
            Ok(images)
        })
    }

    /// How many of `count` images are for testing and for training.
    fn split(&self, count: usize) -> Result<(usize, usize), TaskError> {
        let test = self.test.unwrap_or((count / 10).clamp(1, 5000));
        let train = self.train.unwrap_or(count.saturating_sub(test));
        if test.saturating_add(train) > count {
            let message = format!(
                "`train` ({train}) and `test` ({test}) need more than the {count} images of {}",
                self.dataset
            );
            return Err(TaskError::failed(message));
        }
        Ok((test, train))
    }
}

impl<U: UserMethod> Task for SensingTask<U> {
    type Params = Params<U>;

    fn name(&self) -> &str {
        "sensing"
    }

    fn resolve(&self, params: &mut Params<U>) -> Result<(), TaskError> {
        let is_drawn = MatrixSource::drawn(&params.sensing_matrix).is_some();
        if is_drawn && params.measurements.is_none() {
            return Err(TaskError::invalid("measurements", "`measurements` is missing"));
        }
        let noise_std = params.noise_std.or(is_drawn.then_some(NOISE_STD)).ok_or_else(|| {
            TaskError::invalid(
                "sensing_matrix",
                "with your own matrix, `noise_std` must be given, in the measurements' units",
            )
            .with_help("the matrices that are drawn are \"gaussian\" and \"bernoulli\"")
        })?;
        params.noise_std = Some(noise_std);
        for (key, level) in [
            ("noise_std", noise_std),
            ("train_noise_std", *params.train_noise_std.get_or_insert(noise_std)),
        ] {
            if !(0.0..1e18).contains(&level) {
                return Err(TaskError::invalid(
                    key,
                    format!("`{key}` must be a number, 0 or more"),
                ));
            }
        }
        if let Some((key, _)) = [("test", params.test), ("limit", params.limit)]
            .into_iter()
            .find(|(_, count)| *count == Some(0))
        {
            return Err(TaskError::invalid(key, format!("`{key}` must be at least 1")));
        }
        let shape = shape_of(params.known_size().unwrap_or(Size::square(1)));
        Sensing::check_size(params.measurements.unwrap_or(1), shape).map_err(refusal(""))?;
        params.method.check(params.measurements)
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
            curves: ["loss", "validation_psnr"]
                .map(|name| (name.to_owned(), "steps".to_owned()))
                .into(),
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
        let (images, matrix) = (params.images(context.env())?, params.matrix(context.env())?);
        let (shape, count) = (shape_of(images.0.size()), images.0.count());
        let (test, train) = params.split(count)?;
        let mut order: Vec<usize> = (0..count).collect();
        order.shuffle(&mut context.rng("split"));
        let [test, train] = [&order[..test], &order[test..][..train]]
            .map(|indices| Selection { set: &*images, indices });

        let measurements = matrix.rows().or(params.measurements).expect("`resolve` has checked it");
        memory::require(params.method.memory(shape, measurements, train.indices.len()))
            .map_err(TaskError::failed)?;
        let sensing = matrix
            .sensing(measurements, shape, &mut context.rng("matrix"))
            .map_err(|error| TaskError::failed(format!("{error:#}")))?;
        let [testing, training] = [params.noise_std, params.train_noise_std]
            .map(|level| sensing.clone().with_noise_std(level.unwrap_or(NOISE_STD)));

        let start = Instant::now();
        let fitted = params.method.fit::<B>(&training?, &train, context, device)?;
        let mut outcome =
            Outcome::default().with_metric("train_seconds", start.elapsed().as_secs_f64());
        match &fitted {
            Fitted::Solver { lambda, .. } => {
                outcome.metrics.extend(lambda.map(|lambda| ("lambda".to_owned(), lambda.into())))
            }
            Fitted::Learned(trained) => {
                context.save("model.safetensors", &trained.model.to_bytes())?;
                let name = if matches!(trained.model.method(), Method::Ncnn(_)) {
                    "loss"
                } else {
                    "validation_psnr"
                };
                let (x, y) =
                    trained.curve.iter().map(|&(step, value)| (step as f64, value)).unzip();
                outcome
                    .curves
                    .extend((!trained.curve.is_empty()).then(|| (name.to_owned(), Curve { x, y })));
            }
        }
        let levels = Levels::of(&*images);
        let scoring = Scoring { levels, window: params.ssim_window, export: params.export };
        let outcome = evaluate(fitted.decoder(), &testing?, test, scoring, context, outcome)?;
        Ok(match params.has_own_images() {
            true => outcome.with_note("scored_on", images.describe(levels)),
            false => outcome,
        })
    }
}
