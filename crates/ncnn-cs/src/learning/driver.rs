//! Long training, as steps that somebody else drives.

use burn::Tensor;
use ncnn_kernels::Linalg;

use crate::Error;

/// What a learning curve shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CurveOf {
    /// The training loss.
    Loss,
    /// The mean PSNR of the validation images.
    ValidationPsnr,
}

impl CurveOf {
    /// Every kind.
    pub const ALL: [Self; 2] = [Self::Loss, Self::ValidationPsnr];

    /// Its name in results.
    pub fn name(self) -> &'static str {
        match self {
            Self::Loss => "loss",
            Self::ValidationPsnr => "validation_psnr",
        }
    }
}

pub(crate) struct Curve {
    pub(crate) of: CurveOf,
    /// The figure after so many steps.
    pub(crate) points: Vec<(usize, f64)>,
}

/// All that a [`Training`] has learned. Its random draws depend on the step alone.
pub(crate) struct State<B: Linalg> {
    pub(crate) tensors: Vec<Tensor<B, 2>>,
    pub(crate) steps: usize,
    pub(crate) curve: Vec<(usize, f64)>,
}

pub(crate) trait Training<B: Linalg> {
    fn steps_done(&self) -> usize;

    /// It may fall to the steps that are done, which ends training early.
    fn total_steps(&self) -> usize;

    fn step(&mut self) -> Result<(), Error>;

    fn state(&self) -> State<B>;

    /// It must change nothing if it fails.
    fn restore(&mut self, state: State<B>) -> Result<(), Error>;
}

pub(crate) trait Driver<B: Linalg> {
    /// Takes all the steps that are left, from a checkpoint if there is one.
    fn drive(&mut self, training: &mut dyn Training<B>) -> Result<(), Error>;
}
