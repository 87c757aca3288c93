//! Least squares.

use faer::linalg::solvers::Solve;
use faer::{Accum, Mat, Side};
use ncnn_kernels::linalg::multiply;

use crate::regressor::Network;
use crate::scaling::Scaling;
use crate::{Activation, Regressor, Rows, Value};

/// Just enough to settle columns that repeat each other.
const RIDGE: f64 = 1e-8;

pub(super) fn train<T: Value>(rows: Rows<T>, targets: &[f64]) -> Regressor {
    let scaling = Scaling::by_range(rows, targets, false);
    let (width, targets) = (scaling.width(), scaling.output.scaled(targets));
    // The target is one more column, so one product gives both sides of the normal equations.
    let mut gram = Mat::<f64>::zeros(width + 1, width + 1);
    for (rows, targets) in rows.values().chunks(1024 * rows.columns()).zip(targets.chunks(1024)) {
        let values = [scaling.features(rows), targets.to_vec()].concat();
        let panel = Mat::from_fn(targets.len(), width + 1, |row, column| {
            f64::from(values[column * targets.len() + row])
        });
        multiply(gram.as_mut(), Accum::Add, panel.transpose(), panel.as_ref());
    }
    let left = gram.get(..width, ..width)
        + Mat::<f64>::identity(width, width) * (RIDGE * targets.len() as f64);
    let solution = left.lblt(Side::Lower).solve(gram.get(..width, width..));
    let weights = solution.col(0).iter().map(|&weight| weight as f32).collect();
    Regressor { scaling, network: Network { weights, ..Network::empty(Activation::Silu, width) } }
}
