//! Tasks that compute on a burn backend.

use ncnn_jobs::{Description, Environment, Inputs, Outcome, TaskError};
use ncnn_kernels::Kernels;
use ncnn_workflows::{Backend, OnBackend};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::context::Context;

/// A kind of job, which an experiment file chooses with `task = "..."`.
///
/// It is an [`ncnn_jobs::Task`] whose `run` is given the chosen backend. That trait says in full
/// what each item must do.
pub trait Task: Send + Sync + 'static {
    /// One combination of the file's `[params]` and `[matrix]`. Every struct in it must have
    /// `#[serde(deny_unknown_fields)]` and no `flatten`.
    type Params: Serialize + DeserializeOwned + Send + Sync + 'static;

    /// The value of `task` that chooses this task.
    fn name(&self) -> &str;

    /// Checks the parameters, and fills in the defaults that depend on other parameters.
    fn resolve(&self, _params: &mut Self::Params) -> Result<(), TaskError> {
        Ok(())
    }

    /// What a job with these resolved parameters produces and needs.
    fn describe(&self, params: &Self::Params) -> Description;

    /// Finds or fetches the files that a job reads, and gives their checksums.
    fn inputs(&self, _params: &Self::Params, _env: &Environment) -> Result<Inputs, TaskError> {
        Ok(Inputs::new())
    }

    /// Runs one job on this device.
    fn run<B: Kernels>(
        &self,
        params: &Self::Params,
        context: &Context<'_>,
        device: &B::Device,
    ) -> Result<Outcome, TaskError>;
}

/// Runs a [`Task`] on the backend that each job names.
pub(crate) struct OnAnyBackend<T>(pub(crate) T);

impl<T: Task> ncnn_jobs::Task for OnAnyBackend<T> {
    type Params = T::Params;

    fn name(&self) -> &str {
        self.0.name()
    }

    fn resolve(&self, params: &mut T::Params) -> Result<(), TaskError> {
        self.0.resolve(params)
    }

    fn describe(&self, params: &T::Params) -> Description {
        self.0.describe(params)
    }

    fn inputs(&self, params: &T::Params, env: &Environment) -> Result<Inputs, TaskError> {
        self.0.inputs(params, env)
    }

    fn run(
        &self,
        params: &T::Params,
        context: &ncnn_jobs::Context<'_>,
    ) -> Result<Outcome, TaskError> {
        let backend: Backend = context.backend().parse()?;
        backend.run(Job { task: &self.0, params, context: Context(context.clone()) })
    }
}

struct Job<'a, T: Task> {
    task: &'a T,
    params: &'a T::Params,
    context: Context<'a>,
}

impl<T: Task> OnBackend for Job<'_, T> {
    type Output = Result<Outcome, TaskError>;

    fn run<B: Kernels>(self, device: &B::Device) -> Self::Output {
        self.task.run::<B>(self.params, &self.context, device)
    }
}
