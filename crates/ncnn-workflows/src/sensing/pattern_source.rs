//! Where a request's patterns come from.

use std::path::PathBuf;

use ncnn_cs::{Origin, Sensing, Shape};
use rand::SeedableRng;

use super::matrix::{Instrument, MatrixOptions};
use super::model_file::read_model;
use crate::Error;
use crate::error::At;

/// Where a request's patterns come from.
#[derive(Clone, Debug)]
pub enum PatternSource {
    /// The model in this file.
    Model(PathBuf),
    /// These options. The seed fixes random patterns, as it does in training.
    Matrix(MatrixOptions, u64),
}

/// A [`PatternSource`] whose files have been read.
pub(super) enum Opened {
    Model { path: PathBuf, sensing: Sensing, origin: Option<Origin> },
    Matrix(Box<Instrument>, u64),
}

impl PatternSource {
    pub(super) fn files(&self) -> Vec<PathBuf> {
        match self {
            Self::Model(path) => vec![path.clone()],
            Self::Matrix(options, _) => options.files(),
        }
    }

    pub(super) fn open(&self) -> Result<Opened, Error> {
        Ok(match self {
            Self::Model(path) => {
                let (sensing, origin) =
                    read_model(path, |it| Ok((Sensing::of_model(it)?, Origin::of_model(it)?)))?;
                Opened::Model { path: path.clone(), sensing, origin }
            }
            Self::Matrix(options, seed) => Opened::Matrix(Instrument::open(options)?.into(), *seed),
        })
    }
}

impl Opened {
    /// The one size of image that the patterns are for, if they say.
    pub(super) fn shape(&self) -> Option<Shape> {
        match self {
            Self::Model { sensing, .. } => sensing.of_block().is_none().then(|| sensing.shape()),
            Self::Matrix(instrument, _) => instrument.shape(),
        }
    }

    pub(super) fn block(&self) -> Option<Shape> {
        match self {
            Self::Model { sensing, .. } => sensing.of_block().map(|block| block.shape()),
            Self::Matrix(instrument, _) => instrument.block(),
        }
    }

    pub(super) fn note(&self) -> Option<String> {
        if let Self::Matrix(instrument, _) = self { instrument.note() } else { None }
    }

    /// The operator for images of this `shape`, with a model's noise or none.
    pub(super) fn into_sensing(self, shape: Shape) -> Result<Sensing, Error> {
        match self {
            Self::Model { path, sensing, .. } => sensing.for_shape(shape).in_file(&path),
            Self::Matrix(instrument, seed) => {
                instrument.require_memory(shape, None, 0)?;
                instrument.into_sensing(shape, seed, &mut rand_pcg::Pcg64::seed_from_u64(seed))
            }
        }
    }
}
