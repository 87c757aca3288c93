//! The methods that learn from images. Each starts by fitting the linear decoder, which is its
//! yardstick and describes the readings that the model should accept.

mod gain;
mod guard;
mod linear;
mod model;
mod ncnn;
mod screening;
mod statistics;
mod supervise;
mod unrolled;

use ncnn_kernels::Kernels;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;

pub use linear::Linear;
pub use model::{Model, Origin};
pub use ncnn::Ncnn;
pub use screening::Screening;
pub use supervise::{Next, Supervisor, Unsupervised};
pub use unrolled::Unrolled;

use crate::{Decoder, Error, ImageSet, Levels, Method, Selection, Sensing};
use guard::{Guard, Scores};
use linear::LinearFit;
use model::Weights;
use supervise::Loop;

const LEAST_IMAGES: usize = 5;

/// A figure after so many steps.
type Curve = Vec<(usize, f64)>;

#[derive(Clone, Copy)]
pub(crate) enum Recipe<'a> {
    Linear(&'a Linear),
    Unrolled(&'a Unrolled),
    Ncnn(&'a Ncnn),
}

/// A model, and how it did on the validation images: a fifth of the training images at most, which
/// made its choices.
pub struct Trained<B: Kernels> {
    /// The model.
    pub model: Model<B>,
    /// The validation images.
    pub truth: Vec<f32>,
    /// What the model recovers of them.
    pub recovered: Vec<f32>,
    /// What the linear decoder recovers of them.
    pub linear: Vec<f32>,
    /// After so many steps: the paper's network's training loss, or the unrolled decoder's validation PSNR.
    pub curve: Vec<(usize, f64)>,
}

/// What every learned method trains from.
struct Lesson<'a> {
    sensing: &'a Sensing,
    /// All images, with the validation images last.
    all: Selection<'a>,
    train: Selection<'a>,
    /// The validation images and their readings.
    truth: Vec<f32>,
    measured: Vec<f32>,
    levels: Levels,
    seed: u64,
}

impl Lesson<'_> {
    /// A random stream that depends on the seed and on `place` alone.
    fn rng(&self, place: usize) -> Pcg64 {
        Pcg64::seed_from_u64(self.seed.wrapping_add(place as u64))
    }

    fn psnr(&self, recovered: &[f32]) -> f64 {
        self.levels.psnr(&self.truth, recovered, self.all.pixels())
    }
}

pub(crate) fn train<B: Kernels>(
    method: &Method,
    sensing: &Sensing,
    images: &dyn ImageSet,
    seed: u64,
    supervisor: &mut dyn Supervisor,
    device: &B::Device,
) -> Result<Trained<B>, Error> {
    let count = images.count();
    if count < LEAST_IMAGES {
        return Err(Error::Unusable(format!(
            "training needs at least {LEAST_IMAGES} images, but there are {count}"
        )));
    }
    let mut rng = Pcg64::seed_from_u64(!seed);
    let mut order: Vec<usize> = (0..count).collect();
    order.shuffle(&mut rng);
    let held = (count / 5).min((800_000 / images.pixels()).max(64));
    let (train, validation) = order.split_at(count - held);
    let truth = images.gather(validation);
    let lesson = Lesson {
        sensing,
        all: Selection { set: images, indices: &order },
        train: Selection { set: images, indices: train },
        measured: sensing.measure(&truth, &mut rng)?,
        truth,
        levels: Levels::of(images),
        seed,
    };

    let fit = LinearFit::<B>::new(&lesson, device)?;
    let guard = Guard::new(&fit, &lesson);
    let linear = fit.estimator.recover(&lesson.measured)?.images;
    let mut run = Loop::new(supervisor, method, &lesson, &fit.statistics.mean);
    let (weights, curve) = match method.recipe().expect("the method is learned") {
        Recipe::Linear(recipe) => (Weights::Linear(recipe.apply(fit.estimator)), Vec::new()),
        Recipe::Unrolled(recipe) => recipe.train(fit, &lesson, &mut run)?,
        Recipe::Ncnn(recipe) => {
            drop(fit);
            recipe.train(&lesson, &mut run, device)?
        }
    };
    let origin = Origin { levels: lesson.levels, whole_numbers: images.whole_numbers() };
    let (sensing, method) = (sensing.clone(), method.clone());
    let mut model = Model { sensing, method, origin: Some(origin), guard, weights };
    let recovered = model.recover(&lesson.measured)?.images;
    model.guard.limits.usual = Some(Scores::mean(&model.scores(&lesson.measured, &recovered)?));
    Ok(Trained { model, truth: lesson.truth, recovered, linear, curve })
}
