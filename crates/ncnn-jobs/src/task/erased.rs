//! A [`Task`] with its types hidden, so that planning, storing and executing know no model.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Context, Description, Environment, Inputs, Outcome, Task, TaskError};
use crate::config::{self, ConfigError};

/// The tasks that experiment files can choose.
#[derive(Clone, Default)]
pub struct Tasks(BTreeMap<String, Arc<dyn AnyTask>>);

impl Tasks {
    /// Adds a task, in place of any that has the same name.
    pub fn add(&mut self, task: impl Task) {
        self.0.insert(task.name().to_owned(), Arc::new(task));
    }

    pub(crate) fn named(&self, name: &str) -> Result<Arc<dyn AnyTask>, ConfigError> {
        self.0.get(name).cloned().ok_or_else(|| {
            let names = Vec::from_iter(self.0.keys().map(String::as_str));
            ConfigError::not_among("task", "task", name, &names).at_top()
        })
    }
}

/// Any task.
pub(crate) trait AnyTask: Send + Sync {
    /// Whether the keys and the kinds of their values suit the task.
    fn fits(&self, given: &toml::Table) -> Result<(), ConfigError>;

    /// Checks and completes one combination of parameters.
    fn prepare(self: Arc<Self>, given: &toml::Table) -> Result<Box<dyn Work>, ConfigError>;
}

/// A task together with its resolved parameters.
pub(crate) trait Work: Send + Sync {
    /// The parameters, without those that are unset.
    fn parameters(&self) -> serde_json::Value;

    fn describe(&self) -> Description;

    fn inputs(&self, env: &Environment) -> Result<Inputs, TaskError>;

    fn run(&self, context: &Context<'_>) -> Result<Outcome, TaskError>;
}

struct Prepared<T: Task> {
    task: Arc<T>,
    params: T::Params,
}

impl<T: Task> AnyTask for T {
    fn fits(&self, given: &toml::Table) -> Result<(), ConfigError> {
        config::read::<T::Params>(given).map(drop)
    }

    fn prepare(self: Arc<Self>, given: &toml::Table) -> Result<Box<dyn Work>, ConfigError> {
        let mut params = config::read(given)?;
        self.resolve(&mut params).map_err(TaskError::into_config_error)?;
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

    fn run(&self, context: &Context<'_>) -> Result<Outcome, TaskError> {
        self.task.run(&self.params, context)
    }
}

fn drop_unset(value: &mut serde_json::Value) {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, field| !field.is_null());
        fields.values_mut().for_each(drop_unset);
    }
}
