//! Where a fit runs.

use convex_inc::{Error, Method, Model, Point, TrainingData};
use ncnn_kernels::Kernels;
use rand::Rng;

use crate::Cpu;

/// Whether a fit runs on `B`, and not on the default CPU backend. Each neuron costs a GPU a round
/// trip, which only many rows repay.
pub fn suits<B: Kernels>(method: &Method, rows: usize) -> bool {
    method.uses_device() && (B::ON_HOST || rows >= 200_000)
}

/// [`Model::fit`], on the backend that [`suits`] it.
pub(super) fn fit_model<B: Kernels>(
    data: TrainingData,
    method: &Method,
    rng: &mut impl Rng,
    device: &B::Device,
) -> Result<(Model, Vec<Point>), Error> {
    match suits::<B>(method, data.rows.len()) {
        true => Model::fit::<B>(data, method, rng, device),
        false => Model::fit::<Cpu>(data, method, rng, &Default::default()),
    }
}
