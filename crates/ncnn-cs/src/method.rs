//! Every decoder as one setting.

use ncnn_kernels::Kernels;
use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::learned::{self, Recipe};
use crate::{
    Art, Decoder, Error, ImageSet, Lambda, Lasso, Linear, Ncnn, Omp, Sensing, Shape, Supervisor,
    TotalVariation, Trained, Unrolled,
};

/// A way to recover images. In a file it is a table with a `name` and the method's own fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "lowercase")]
#[expect(missing_docs, reason = "each variant is its type")]
pub enum Method {
    Art(Art),
    Lasso(Lasso),
    Omp(Omp),
    Tv(TotalVariation),
    Linear(Linear),
    Unrolled(Unrolled),
    Ncnn(Ncnn),
}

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

impl Method {
    pub(crate) fn recipe(&self) -> Option<Recipe<'_>> {
        match self {
            Self::Linear(linear) => Some(Recipe::Linear(linear)),
            Self::Unrolled(unrolled) => Some(Recipe::Unrolled(unrolled)),
            Self::Ncnn(ncnn) => Some(Recipe::Ncnn(ncnn)),
            _ => None,
        }
    }

    /// Whether it has weights, and so gives a [`Model`](crate::Model).
    pub fn is_learned(&self) -> bool {
        self.recipe().is_some()
    }

    /// Whether it looks at training images.
    pub fn needs_images(&self) -> bool {
        match self {
            Self::Lasso(Lasso { lambda, .. }) | Self::Tv(TotalVariation { lambda, .. }) => {
                *lambda == Lambda::Auto
            }
            _ => self.is_learned(),
        }
    }

    /// Refuses settings that are out of range, or that do not suit the number of measurements.
    pub fn check(&self, measurements: Option<usize>) -> Result<(), Error> {
        match self {
            Self::Art(art) => art.check(),
            Self::Lasso(lasso) => lasso.settings().check(),
            Self::Omp(omp) => omp.check(),
            Self::Tv(tv) => tv.settings().check(),
            Self::Linear(_) => Ok(()),
            Self::Unrolled(unrolled) => unrolled.check(),
            Self::Ncnn(ncnn) => ncnn.check(measurements),
        }
    }

    /// Roughly the most bytes that fitting takes, beside the training images themselves.
    pub fn memory(&self, shape: Shape, measurements: usize, images: usize) -> u64 {
        let (pixels, count) = (shape.pixels() as f64, measurements as f64);
        let (matrices, own) = match self {
            Self::Art(_) => (3.0, 0.0),
            Self::Lasso(_) | Self::Tv(_) => (7.0, 0.0),
            Self::Omp(_) => (5.0, 4.0 * 64.0 * count * count),
            Self::Linear(_) => (8.0, 0.0),
            Self::Unrolled(unrolled) => (10.0, unrolled.memory(shape)),
            Self::Ncnn(ncnn) => (8.0, ncnn.memory(shape, measurements, images)),
        };
        (4.0 * (matrices * count + 3000.0) * pixels + 56.0 * count * count + own) as u64
    }

    /// The decoder of a method that [needs no images](Self::needs_images).
    pub fn decoder<B: Kernels>(
        &self,
        sensing: &Sensing,
        device: &B::Device,
    ) -> Result<Box<dyn Decoder>, Error> {
        Ok(match self {
            Self::Art(art) => Box::new(art.decoder::<B>(sensing, device)?),
            Self::Lasso(lasso) => Box::new(lasso.decoder::<B>(sensing, device)?),
            Self::Omp(omp) => Box::new(omp.decoder::<B>(sensing, device)?),
            Self::Tv(tv) => Box::new(tv.decoder::<B>(sensing, device)?),
            _ => {
                return Err(Error::Unusable(
                    "this method has to be trained on images first".into(),
                ));
            }
        })
    }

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
        let settings = match self {
            Self::Lasso(lasso) => lasso.settings(),
            Self::Tv(tv) => tv.settings(),
            _ => {
                let trained =
                    learned::train(self, sensing, images, rng.next_u64(), supervisor, device)?;
                return Ok(Fitted::Learned(Box::new(trained)));
            }
        };
        let (decoder, lambda) = settings.tuned::<B>(sensing, images, rng, device)?;
        Ok(Fitted::Solver { decoder: Box::new(decoder), lambda: Some(lambda) })
    }
}
