//! The tasks that `ncnn` comes with.

mod errors;
mod regression;
pub(crate) mod sensing;
mod theory;

pub(crate) use regression::Regression;
pub(crate) use theory::Theory;
