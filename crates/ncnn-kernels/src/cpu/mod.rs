//! The tuned operations of both CPU backends.

mod backend;
mod block;
mod convolution;
mod host;
mod interpolate;
mod loss;
mod narrow;
mod split;
mod weights;

pub(crate) use host::{Host, Packed};
