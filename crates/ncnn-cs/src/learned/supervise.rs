//! The loop of long training: progress, checkpoints and stopping.

use std::io;

use burn::Tensor;
use ncnn_kernels::Kernels;
use serde::{Deserialize, Serialize};

use super::Lesson;
use crate::archive::{Archive, Format};
use crate::{Error, ImageSet, Method};

const FORMAT: Format = Format { name: "ncnn-cs checkpoint", version: 1 };

/// What training does after a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// It goes on.
    Continue,
    /// It saves a checkpoint and goes on.
    Save,
    /// It saves a checkpoint and ends with [`Error::Interrupted`].
    SaveAndStop,
}

/// Follows training, and keeps its checkpoints. On one CPU backend, training that resumes from a
/// checkpoint ends with the same weights as training that never stopped.
pub trait Supervisor {
    /// Hears that `done` of `total` steps are done.
    fn stepped(&mut self, done: usize, total: usize) -> Next;

    /// Keeps a checkpoint, in place of any earlier one.
    fn save(&mut self, _checkpoint: &[u8]) -> io::Result<()> {
        Ok(())
    }

    /// The checkpoint to resume from.
    fn checkpoint(&mut self) -> Option<Vec<u8>> {
        None
    }

    /// Whether to start afresh, and so replace a checkpoint that is damaged or from other training.
    /// If not, training ends with [`Error::OtherCheckpoint`].
    fn may_replace(&self) -> bool {
        true
    }
}

/// Lets training run to its end, with no checkpoints.
#[derive(Clone, Copy, Debug, Default)]
pub struct Unsupervised;

impl Supervisor for Unsupervised {
    fn stepped(&mut self, _: usize, _: usize) -> Next {
        Next::Continue
    }
}

/// All that a [`Learner`] has learned. Its random draws depend on the step alone.
pub(super) struct State<B: Kernels> {
    pub(super) tensors: Vec<Tensor<B, 2>>,
    pub(super) steps: usize,
    pub(super) curve: Vec<(usize, f64)>,
}

pub(super) trait Learner<B: Kernels> {
    /// The steps that are done, and all that there are.
    fn progress(&self) -> (usize, usize);
    fn step(&mut self) -> Result<(), Error>;
    fn state(&self) -> State<B>;
    /// It must change nothing if it fails.
    fn restore(&mut self, state: State<B>) -> Result<(), Error>;
}

/// What tells one training from another.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Identity {
    method: Method,
    seed: u64,
    images: usize,
    noise_std: f32,
    /// Of the matrix, the mean image and the validation images.
    digests: [u64; 3],
}

#[derive(Serialize, Deserialize)]
struct Header {
    identity: Identity,
    steps: usize,
    curve: Vec<(usize, f64)>,
}

pub(super) struct Loop<'a> {
    supervisor: &'a mut dyn Supervisor,
    identity: Identity,
}

/// FNV-1a over words, which stays the same from release to release.
fn digest(values: &[f32]) -> u64 {
    let mix =
        |hash: u64, value: &f32| (hash ^ u64::from(value.to_bits())).wrapping_mul(0x100_0000_01b3);
    values.iter().fold(0xcbf2_9ce4_8422_2325, mix)
}

impl<'a> Loop<'a> {
    pub(super) fn new(
        supervisor: &'a mut dyn Supervisor,
        method: &Method,
        lesson: &Lesson,
        mean: &[f32],
    ) -> Self {
        let identity = Identity {
            method: method.clone(),
            seed: lesson.seed,
            images: lesson.all.count(),
            noise_std: lesson.sensing.noise_std(),
            digests: [lesson.sensing.matrix(), mean, &lesson.truth].map(digest),
        };
        Self { supervisor, identity }
    }

    pub(super) fn drive<B: Kernels>(
        &mut self,
        learner: &mut impl Learner<B>,
        device: &B::Device,
    ) -> Result<(), Error> {
        if let Some(bytes) = self.supervisor.checkpoint() {
            match self.resume(&bytes, learner, device) {
                Ok(()) => tracing::info!("resuming from step {}", learner.progress().0),
                Err(cause) if !self.supervisor.may_replace() => {
                    return Err(Error::OtherCheckpoint(cause.to_string()));
                }
                Err(cause) => {
                    tracing::warn!("training starts afresh, without its checkpoint: {cause}")
                }
            }
        }
        while learner.progress().0 < learner.progress().1 {
            learner.step()?;
            let (done, total) = learner.progress();
            let next = self.supervisor.stepped(done, total);
            if next != Next::Continue {
                let (State { tensors, steps, curve }, mut archive) =
                    (learner.state(), Archive::default());
                archive.put_list("state", &tensors);
                let bytes = archive
                    .to_bytes(FORMAT, Header { identity: self.identity.clone(), steps, curve });
                self.supervisor.save(&bytes).map_err(Error::Checkpoint)?;
            }
            if next == Next::SaveAndStop {
                return Err(Error::Interrupted);
            }
        }
        Ok(())
    }

    fn resume<B: Kernels>(
        &self,
        bytes: &[u8],
        learner: &mut impl Learner<B>,
        device: &B::Device,
    ) -> Result<(), Error> {
        let (Header { identity, steps, curve }, mut archive) = Archive::from_bytes(FORMAT, bytes)?;
        if identity != self.identity {
            return Err(Error::File("it is from other images or settings".into()));
        }
        learner.restore(State { tensors: archive.take_list("state", device), steps, curve })
    }
}
