//! `task = "theory"`: the papers' theorems, as computations that need no data.

mod approximation;
mod check;
mod convergence;

use ncnn_jobs::{Description, Outcome, TaskError};
use ncnn_kernels::Kernels;
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::task::Task;
use check::Check;

/// The theory checks. They are small, so they run on the CPU whatever the backend.
pub(crate) struct Theory;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Params {
    method: Method,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "kebab-case")]
enum Method {
    Fit(approximation::Fit),
    Dense(approximation::Dense),
    Bound(convergence::Bound),
    Orthonormal(convergence::Orthonormal),
    Sampling(convergence::Sampling),
}

impl Params {
    fn check(&self) -> &dyn Check {
        match &self.method {
            Method::Fit(check) => check,
            Method::Dense(check) => check,
            Method::Bound(check) => check,
            Method::Orthonormal(check) => check,
            Method::Sampling(check) => check,
        }
    }
}

impl Task for Theory {
    type Params = Params;

    fn name(&self) -> &str {
        "theory"
    }

    fn resolve(&self, params: &mut Params) -> Result<(), TaskError> {
        params.check().check()
    }

    fn describe(&self, params: &Params) -> Description {
        let check = params.check();
        Description {
            version: check.version(),
            can_be_cut_off: true,
            metrics: check.metrics().iter().map(|&name| name.into()).collect(),
            curves: check.curves().iter().map(|&name| (name.into(), "neurons".into())).collect(),
            ..Description::default()
        }
    }

    fn run<B: Kernels>(
        &self,
        params: &Params,
        context: &Context<'_>,
        _: &B::Device,
    ) -> Result<Outcome, TaskError> {
        params.check().run(context)
    }
}
