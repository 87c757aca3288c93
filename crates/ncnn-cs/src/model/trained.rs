//! A learned decoder, with what it was trained for.

use std::marker::PhantomData;

use ncnn_kernels::Kernels;
use serde::{Deserialize, Serialize};

use crate::learning::guard::Guard;
use crate::recipe::Weights;
use crate::{Decoder, Error, Levels, Method, Recovery, Sensing, WholeNumbers};

/// A learned decoder, with the matrix and the settings that it was trained for.
pub struct Model<B: Kernels> {
    pub(super) sensing: Sensing,
    pub(super) method: Method,
    pub(super) origin: Option<Origin>,
    /// With none, readings are not judged.
    pub(super) guard: Option<Guard>,
    pub(super) weights: Box<dyn Weights>,
    backend: PhantomData<B>,
}

/// The scale of a model's training images. A model of format version 1 does not hold it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// Their black and white.
    pub levels: Levels,
    /// How they were stored, if as whole numbers.
    pub whole_numbers: Option<WholeNumbers>,
}

impl<B: Kernels> Model<B> {
    pub(crate) fn new(
        sensing: Sensing,
        method: Method,
        origin: Option<Origin>,
        guard: Option<Guard>,
        weights: Box<dyn Weights>,
    ) -> Self {
        Self { sensing, method, origin, guard, weights, backend: PhantomData }
    }

    /// The matrix, the image shape and the training noise.
    pub fn sensing(&self) -> &Sensing {
        &self.sensing
    }

    /// The settings that it was trained with.
    pub fn method(&self) -> &Method {
        &self.method
    }

    /// The black and the white of its training images.
    pub fn levels(&self) -> Levels {
        self.origin.map_or(Levels::UNIT, |origin| origin.levels)
    }
}

impl<B: Kernels> Decoder for Model<B> {
    fn recover(&self, measured: &[f32]) -> Result<Recovery, Error> {
        self.weights.recover(measured)
    }
}
