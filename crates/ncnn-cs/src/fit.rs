//! Training or tuning any method on images.

use ncnn_kernels::{Kernels, checked};
use rand::Rng;

use crate::checkpoint::Supervised;
use crate::learning::TrainingData;
use crate::method::Kind;
use crate::recipe::{Learned, Learner, Tuned};
use crate::{CurveOf, Decoder, Error, ImageSet, Method, Model, Origin, Sensing, Supervisor};

/// What [`Method::fit`] gives.
pub enum Fitted<B: Kernels> {
    /// A method with no weights.
    Solver {
        /// It is ready for readings.
        decoder: Box<dyn Decoder>,
        /// What `lambda = "auto"` chose.
        lambda: Option<f32>,
    },
    /// A learned method.
    Learned(Box<Trained<B>>),
}

impl<B: Kernels> Fitted<B> {
    /// The decoder, of either kind.
    pub fn decoder(&self) -> &dyn Decoder {
        match self {
            Self::Solver { decoder, .. } => decoder,
            Self::Learned(trained) => &trained.model,
        }
    }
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
    /// What the linear decoder recovers of them, if the method fits one. Otherwise it is empty.
    pub linear: Vec<f32>,
    /// A figure after so many steps.
    pub curve: Vec<(usize, f64)>,
    /// Which figure that is.
    pub curve_of: CurveOf,
}

impl Method {
    /// Trains or tunes the method on `images`, with the noise of `sensing`. A method that
    /// [needs none](Self::needs_images) does not look at them.
    pub fn fit<B: Kernels>(
        &self,
        sensing: &Sensing,
        images: &dyn ImageSet,
        rng: &mut impl Rng,
        supervisor: &mut dyn Supervisor,
        device: &B::Device,
    ) -> Result<Fitted<B>, Error> {
        self.check(Some(sensing.measurements()))?;
        if !self.needs_images() {
            return Ok(Fitted::Solver {
                decoder: self.decoder::<B>(sensing, device)?,
                lambda: None,
            });
        }
        let (expected, got) = (sensing.shape().pixels(), images.pixels());
        if expected != got {
            return Err(Error::Unusable(format!(
                "the matrix takes {expected} pixels, but the images have {got}"
            )));
        }
        checked::<B, _>(device, || match self.kind::<B>() {
            Kind::Solver(solver) => {
                let Tuned { decoder, lambda } = solver.tune(sensing, images, rng, device)?;
                Ok(Fitted::Solver { decoder, lambda })
            }
            Kind::Learner(learner) => {
                let mut order = Vec::new();
                let data = TrainingData::new(sensing, images, rng.next_u64(), &mut order)?;
                Ok(Fitted::Learned(Box::new(self.train(learner, data, supervisor, device)?)))
            }
        })?
    }

    fn train<B: Kernels>(
        &self,
        learner: &dyn Learner<B>,
        data: TrainingData,
        supervisor: &mut dyn Supervisor,
        device: &B::Device,
    ) -> Result<Trained<B>, Error> {
        let driver = &mut Supervised { supervisor, method: self, data: &data, device };
        let Learned { weights, curve, yardstick } = learner.train(&data, driver, device)?;
        let recovered = weights.recover(&data.measured)?.images;
        let (guard, linear) = yardstick.map(|it| (it.guard, it.recovered)).unzip();
        let mut guard = guard.flatten();
        if let Some(guard) = &mut guard {
            guard.set_usual(&data.measured, &data.sensing.noiseless(&recovered)?);
        }
        let origin = Origin { levels: data.levels, whole_numbers: data.all.whole_numbers() };
        Ok(Trained {
            model: Model::new(data.sensing.clone(), self.clone(), Some(origin), guard, weights),
            truth: data.truth,
            recovered,
            linear: linear.unwrap_or_default(),
            curve: curve.points,
            curve_of: curve.of,
        })
    }
}
