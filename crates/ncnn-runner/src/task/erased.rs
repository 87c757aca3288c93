//! A [`Task`] with its types hidden, so that planning, storing and executing know no model.

use super::{Context, Description, Environment, Inputs, Outcome, Task, TaskError};
use crate::backend::{BackendChoice, with_backend};
use crate::misfit::{self, Misfit};
use std::sync::Arc;

/// Any task.
pub(crate) trait AnyTask: Send + Sync {
    /// Whether the keys and the kinds of their values suit the task.
    fn fits(&self, given: &toml::Table) -> Result<(), Misfit>;

    /// Checks and completes one combination of parameters.
    fn prepare(self: Arc<Self>, given: &toml::Table) -> Result<Box<dyn Work>, Misfit>;
}

/// A task together with its resolved parameters.
pub(crate) trait Work: Send + Sync {
    /// The parameters, without those that are unset.
    fn parameters(&self) -> serde_json::Value;

    fn describe(&self) -> Description;

    fn inputs(&self, env: &Environment) -> Result<Inputs, TaskError>;

    fn run(&self, backend: BackendChoice, context: &Context<'_>) -> Result<Outcome, TaskError>;
}

struct Prepared<T: Task> {
    task: Arc<T>,
    params: T::Params,
}

impl<T: Task> AnyTask for T {
    fn fits(&self, given: &toml::Table) -> Result<(), Misfit> {
        misfit::read::<T::Params>(given).map(drop)
    }

    fn prepare(self: Arc<Self>, given: &toml::Table) -> Result<Box<dyn Work>, Misfit> {
        let mut params = misfit::read(given)?;
        self.resolve(&mut params)?;
        Ok(Box::new(Prepared { task: self, params }))
    }
}

impl<T: Task> Work for Prepared<T> {
    fn parameters(&self) -> serde_json::Value {
        // By way of text, so that an `f32` keeps the digits that it was written with.
        let text = serde_json::to_string(&self.params).expect("parameters serialise as JSON");
        let mut parameters = serde_json::from_str(&text).expect("that was JSON");
        drop_unset(&mut parameters);
        parameters
    }

    fn describe(&self) -> Description {
        self.task.describe(&self.params)
    }

    fn inputs(&self, env: &Environment) -> Result<Inputs, TaskError> {
        self.task.inputs(&self.params, env)
    }

    fn run(&self, backend: BackendChoice, context: &Context<'_>) -> Result<Outcome, TaskError> {
        with_backend!(backend, |B, device| self.task.run::<B>(&self.params, context, &device))
    }
}

fn drop_unset(value: &mut serde_json::Value) {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, field| !field.is_null());
        fields.values_mut().for_each(drop_unset);
    }
}
