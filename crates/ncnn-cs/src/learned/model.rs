//! A trained decoder, and its file.

use ncnn_kernels::Kernels;
use serde::{Deserialize, Serialize};

use super::Recipe;
use super::guard::{Guard, Limits};
use super::linear::Estimator;
use super::ncnn::Inverse;
use super::unrolled::Stages;
use crate::archive::{Archive, Format};
use crate::{Decoder, Error, Levels, Method, Recovery, Sensing, Shape, WholeNumbers};

const FORMAT: Format = Format { name: "ncnn-cs model", version: 2 };

/// A learned decoder, with the matrix and the settings that it was trained for.
pub struct Model<B: Kernels> {
    pub(super) sensing: Sensing,
    pub(super) method: Method,
    pub(super) origin: Option<Origin>,
    pub(super) guard: Guard,
    pub(super) weights: Weights<B>,
}

/// The scale of a model's training images. A model of format version 1 does not hold it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// Their black and white.
    pub levels: Levels,
    /// How they were stored, if as whole numbers.
    pub whole_numbers: Option<WholeNumbers>,
}

impl Origin {
    /// What a [`Model`]'s bytes say, without reading its tensors.
    pub fn of_model(bytes: &[u8]) -> Result<Option<Self>, Error> {
        Ok(Archive::header::<Header>(FORMAT, bytes)?.origin)
    }
}

pub(super) enum Weights<B: Kernels> {
    Linear(Estimator<B>),
    Unrolled(Stages<B>),
    Ncnn(Inverse<B>),
}

#[derive(Serialize, Deserialize)]
struct Header {
    shape: Shape,
    noise_std: f32,
    method: Method,
    origin: Option<Origin>,
    guard: Limits,
}

/// A model's matrix, its header, and its other tensors.
fn open(bytes: &[u8]) -> Result<(Sensing, Header, Archive), Error> {
    let (header @ Header { shape, noise_std, .. }, mut archive) =
        Archive::from_bytes(FORMAT, bytes)?;
    let measurements = archive.shape("matrix")?[0];
    Sensing::check_size(measurements, shape)?;
    let matrix = archive.take_values("matrix", [measurements, shape.pixels()])?;
    Ok((Sensing::from_matrix(matrix, shape)?.with_noise_std(noise_std)?, header, archive))
}

impl Sensing {
    /// The matrix and the noise in a [`Model`]'s bytes, without preparing its decoder.
    pub fn of_model(bytes: &[u8]) -> Result<Self, Error> {
        open(bytes).map(|(sensing, ..)| sensing)
    }
}

impl<B: Kernels> Model<B> {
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

    /// The model as a safetensors file, which any backend can load.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (mut archive, shape) = (Archive::default(), self.sensing.shape());
        archive.put_values("matrix", self.sensing.matrix().to_vec(), shape.pixels());
        self.guard.save(&mut archive);
        match &self.weights {
            Weights::Linear(weights) => weights.save(&mut archive),
            Weights::Unrolled(weights) => weights.save(&mut archive),
            Weights::Ncnn(weights) => weights.save(&mut archive),
        }
        let (noise_std, method) = (self.sensing.noise_std(), self.method.clone());
        archive.to_bytes(
            FORMAT,
            Header { shape, noise_std, method, origin: self.origin, guard: self.guard.limits },
        )
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote, and checks every shape.
    pub fn from_bytes(bytes: &[u8], device: &B::Device) -> Result<Self, Error> {
        let (sensing, Header { method, origin, guard, .. }, mut archive) = open(bytes)?;
        let (measurements, archive) = (sensing.measurements(), &mut archive);
        method.check(Some(measurements))?;
        let weights = match method.recipe() {
            Some(Recipe::Linear(_)) => Weights::Linear(Estimator::load(archive, &sensing, device)?),
            Some(Recipe::Unrolled(_)) => {
                Weights::Unrolled(Stages::load(archive, &sensing, device)?)
            }
            Some(Recipe::Ncnn(recipe)) => {
                Weights::Ncnn(Inverse::load(recipe, archive, &sensing, device)?)
            }
            None => return Err(Error::File("the file's method is not a learned one".into())),
        };
        Ok(Self {
            guard: Guard::load(archive, guard, measurements)?,
            sensing,
            method,
            origin,
            weights,
        })
    }
}

impl<B: Kernels> Decoder for Model<B> {
    fn recover(&self, measured: &[f32]) -> Result<Recovery, Error> {
        match &self.weights {
            Weights::Linear(weights) => weights.recover(measured),
            Weights::Unrolled(weights) => weights.recover(measured),
            Weights::Ncnn(weights) => weights.recover(measured),
        }
    }
}
