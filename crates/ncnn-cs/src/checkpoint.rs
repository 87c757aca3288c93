//! The loop of long training, and its checkpoints.

use ncnn_kernels::{Linalg, checked};
use serde::{Deserialize, Serialize};

use crate::archive::{Archive, Format, digest_of};
use crate::learning::{Driver, State, Training, TrainingData};
use crate::{Error, ImageSet, Method, Next, Supervisor};

const FORMAT: Format = Format { name: "ncnn-cs checkpoint", version: 1 };

/// What tells one training from another.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Identity {
    method: Method,
    /// It is 1 where it is absent.
    #[serde(default = "first_version")]
    method_version: u32,
    seed: u64,
    images: usize,
    noise_std: f32,
    /// Of the operator, the mean image and the validation images.
    digests: [u64; 3],
}

fn first_version() -> u32 {
    1
}

#[derive(Serialize, Deserialize)]
struct Header {
    identity: Identity,
    steps: usize,
    curve: Vec<(usize, f64)>,
}

pub(crate) struct Supervised<'a, B: Linalg> {
    pub(crate) supervisor: &'a mut dyn Supervisor,
    pub(crate) method: &'a Method,
    pub(crate) data: &'a TrainingData<'a>,
    pub(crate) device: &'a B::Device,
}

impl<B: Linalg> Supervised<'_, B> {
    fn identity(&self) -> Identity {
        let data = self.data;
        Identity {
            method: self.method.clone(),
            method_version: self.method.version(),
            seed: data.seed,
            images: data.all.count(),
            noise_std: data.sensing.noise_std(),
            digests: [data.sensing.digest(), digest_of(&data.moments.mean), digest_of(&data.truth)],
        }
    }

    fn resume(
        &self,
        bytes: &[u8],
        own: &Identity,
        training: &mut dyn Training<B>,
    ) -> Result<(), Error> {
        let (header, mut archive) = Archive::from_bytes(FORMAT, bytes)?;
        let Header { identity, steps, curve } = header.content;
        if identity != *own {
            return Err(Error::File(
                "it is from other images or settings, or another version of the method".into(),
            ));
        }
        training.restore(State { tensors: archive.take_list("state", self.device), steps, curve })
    }

    fn save(&mut self, identity: &Identity, training: &dyn Training<B>) -> Result<(), Error> {
        // What a failed GPU gives must not replace a sound checkpoint.
        let bytes = checked::<B, _>(self.device, || {
            let State { tensors, steps, curve } = training.state();
            let mut archive = Archive::default();
            archive.put_list("state", &tensors);
            archive.to_bytes(FORMAT, Header { identity: identity.clone(), steps, curve })
        })?;
        self.supervisor.save(&bytes).map_err(Error::Checkpoint)
    }
}

impl<B: Linalg> Driver<B> for Supervised<'_, B> {
    fn drive(&mut self, training: &mut dyn Training<B>) -> Result<(), Error> {
        let identity = self.identity();
        if let Some(bytes) = self.supervisor.checkpoint() {
            match self.resume(&bytes, &identity, training) {
                Ok(()) => tracing::info!("resuming from step {}", training.steps_done()),
                Err(cause) if !self.supervisor.may_replace() => {
                    return Err(Error::OtherCheckpoint(cause.to_string()));
                }
                Err(cause) => {
                    tracing::warn!("training starts afresh, without its checkpoint: {cause}")
                }
            }
        }
        while training.steps_done() < training.total_steps() {
            training.step()?;
            let next = self.supervisor.stepped(training.steps_done(), training.total_steps());
            if next != Next::Continue {
                self.save(&identity, training)?;
            }
            if next == Next::SaveAndStop {
                return Err(Error::Interrupted);
            }
        }
        Ok(())
    }
}
