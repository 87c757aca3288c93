//! The list of methods.

use std::sync::Arc;

use ncnn_kernels::{Kernels, checked};
use serde::{Deserialize, Serialize};

use crate::operator::Measurement;
use crate::recipe::{Learner, Problem, Recipe, Solver};
use crate::{Decoder, Error, Operator, Sensing, Shape, methods};

pub(crate) enum Kind<'a, B: Kernels> {
    Solver(&'a dyn Solver<B>),
    Learner(&'a dyn Learner<B>),
}

/// Makes [`Method`] from lines of `"name" => Variant(Settings): Solver or Learner`.
macro_rules! list {
    ($($name:literal => $variant:ident($settings:ty): $kind:ident,)+) => {
        /// A way to recover images. In a file it is a table with a `name` and the method's own fields.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(tag = "name")]
        pub enum Method {
            $(#[doc = concat!("`", $name, "`.")] #[serde(rename = $name)] $variant($settings),)+
        }

        impl Method {
            /// Its `name` in a file.
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $name,)+
                }
            }

            /// Whether it has weights, and so gives a [`Model`](crate::Model).
            pub fn is_learned(&self) -> bool {
                match self {
                    $(Self::$variant(_) => stringify!($kind) == "Learner",)+
                }
            }

            fn recipe(&self) -> &dyn Recipe {
                match self {
                    $(Self::$variant(settings) => settings,)+
                }
            }

            fn recipe_mut(&mut self) -> &mut dyn Recipe {
                match self {
                    $(Self::$variant(settings) => settings,)+
                }
            }

            pub(crate) fn kind<B: Kernels>(&self) -> Kind<'_, B> {
                match self {
                    $(Self::$variant(settings) => Kind::$kind(settings),)+
                }
            }
        }
    };
}

list! {
    "art" => Art(methods::Art): Solver,
    "lasso" => Lasso(methods::Lasso): Solver,
    "omp" => Omp(methods::Omp): Solver,
    "tv" => Tv(methods::TotalVariation): Solver,
    "linear" => Linear(methods::Linear): Learner,
    "unrolled" => Unrolled(methods::Unrolled): Learner,
    "ncnn" => Ncnn(methods::Ncnn): Learner,
}

impl Method {
    /// It rises whenever a change to this method's code changes its results by more than rounding.
    pub fn version(&self) -> u32 {
        self.recipe().version()
    }

    /// Replaces a default by what it stands for, where the other settings decide that.
    pub fn resolve(&mut self) {
        self.recipe_mut().resolve();
    }

    /// Lifts a solver's `bounds` and `clip`, and gives the range that they kept images in.
    pub fn lift_limits(&mut self) -> [f32; 2] {
        self.recipe_mut().lift_limits()
    }

    /// Whether it looks at training images.
    pub fn needs_images(&self) -> bool {
        self.is_learned() || self.recipe().is_tuned()
    }

    /// Whether its result depends on the noise level that it is told.
    pub fn uses_noise(&self) -> bool {
        self.needs_images() || self.recipe().uses_noise()
    }

    /// Refuses settings that are out of range, or that do not suit the number of measurements.
    pub fn check(&self, measurements: Option<usize>) -> Result<(), Error> {
        self.recipe().check(measurements)
    }

    /// Roughly the most bytes that fitting takes with a dense matrix, beside the training images
    /// themselves.
    pub fn memory(&self, shape: Shape, measurements: usize, images: usize) -> u64 {
        self.recipe().memory(Problem { shape, measurements, images, is_dense: true }) as u64
    }

    /// As [`memory`](Self::memory), with any other operator.
    pub fn memory_without_matrix(&self, shape: Shape, measurements: usize, images: usize) -> u64 {
        self.recipe().memory(Problem { shape, measurements, images, is_dense: false }) as u64
    }

    /// Roughly the most bytes that a model of blocks takes for one image of this `shape`.
    pub fn memory_to_recover(&self, shape: Shape) -> u64 {
        4 * self.recipe().planes_to_recover() as u64 * shape.pixels() as u64
    }

    /// The decoder of a method that [needs no images](Self::needs_images).
    pub fn decoder<B: Kernels>(
        &self,
        sensing: &Sensing,
        device: &B::Device,
    ) -> Result<Box<dyn Decoder>, Error> {
        self.decoder_for::<B>(sensing.operator(), sensing.noise_std(), device)
    }

    /// As [`decoder`](Self::decoder), for any operator.
    pub fn decoder_for<B: Kernels>(
        &self,
        operator: Arc<dyn Operator>,
        noise_std: f32,
        device: &B::Device,
    ) -> Result<Box<dyn Decoder>, Error> {
        match self.kind::<B>() {
            Kind::Solver(solver) => checked::<B, _>(device, || {
                solver.prepare(&Measurement { operator, noise_std }, device)
            })?,
            Kind::Learner(_) => {
                Err(Error::Unusable("this method has to be trained on images first".into()))
            }
        }
    }
}
