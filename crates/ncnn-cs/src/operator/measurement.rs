//! What a decoder is told of how its readings were made.

use std::sync::Arc;

use super::interface::Operator;

#[derive(Clone)]
pub(crate) struct Measurement {
    pub(crate) operator: Arc<dyn Operator>,
    pub(crate) noise_std: f32,
}
