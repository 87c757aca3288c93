//! The standard methods, and those that a binary of the user's own adds.

use ncnn_cs::{Decoder, Fitted, ImageSet, Method, Sensing};
use ncnn_jobs::{TaskError, config};
use ncnn_kernels::Kernels;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

use crate::context::Context;
use crate::tasks::errors::of_sensing;

/// Decoders of your own, for `method` in any sensing experiment. `examples/own_decoder.rs` shows one.
///
/// The type is an enum with `#[serde(tag = "name", deny_unknown_fields)]`, and is registered with
/// `Runner::standard().with_task(SensingTask::<Mine>::default())`.
pub trait UserMethod: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// The values of `name` that choose one of these methods.
    const NAMES: &[&str];

    /// Raise it when a change to the code changes the results, so that jobs run again.
    const VERSION: u32 = 1;

    /// Prepares a decoder for this matrix, from the training images if it wants them.
    fn fit<B: Kernels>(
        &self,
        sensing: &Sensing,
        images: &dyn ImageSet,
        context: &Context<'_>,
        device: &B::Device,
    ) -> Result<Box<dyn Decoder>, TaskError>;
}

/// No decoders beside the standard ones.
#[derive(Serialize, Deserialize)]
pub enum NoDecoders {}

impl UserMethod for NoDecoders {
    const NAMES: &[&str] = &[];

    fn fit<B: Kernels>(
        &self,
        _: &Sensing,
        _: &dyn ImageSet,
        _: &Context<'_>,
        _: &B::Device,
    ) -> Result<Box<dyn Decoder>, TaskError> {
        match *self {}
    }
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Choice<U> {
    Standard(Method),
    Own(U),
}

impl<'de, U: UserMethod> Deserialize<'de> for Choice<U> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let table = toml::Table::deserialize(deserializer)?;
        let is_own = table
            .get("name")
            .and_then(toml::Value::as_str)
            .is_some_and(|name| U::NAMES.contains(&name));
        match is_own {
            true => config::deserialize(table).map(Self::Own),
            false => config::deserialize(table).map(Self::Standard),
        }
    }
}

impl<U: UserMethod> Choice<U> {
    pub(super) fn check(&self, measurements: Option<usize>) -> Result<(), TaskError> {
        match self {
            Self::Standard(method) => method.check(measurements).map_err(of_sensing("method.")),
            Self::Own(_) => Ok(()),
        }
    }

    pub(super) fn version(&self) -> u32 {
        match self {
            Self::Standard(method) => method.version(),
            Self::Own(_) => U::VERSION,
        }
    }

    pub(super) fn standard(&self) -> Option<&Method> {
        if let Self::Standard(method) = self { Some(method) } else { None }
    }

    pub(super) fn resolve(&mut self) {
        if let Self::Standard(method) = self {
            method.resolve();
        }
    }

    pub(super) fn fit<B: Kernels>(
        &self,
        sensing: &Sensing,
        images: &dyn ImageSet,
        context: &Context<'_>,
        device: &B::Device,
    ) -> Result<Fitted<B>, TaskError> {
        match self {
            Self::Standard(method) => method
                .fit(
                    sensing,
                    images,
                    &mut context.rng("training"),
                    &mut context.supervisor(),
                    device,
                )
                .map_err(of_sensing("method.")),
            Self::Own(method) => Ok(Fitted::Solver {
                decoder: method.fit::<B>(sensing, images, context, device)?,
                lambda: None,
            }),
        }
    }
}
