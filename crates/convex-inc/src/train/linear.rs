//! Least squares.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::lblt::{factor, solve};
use faer::{Accum, Mat, MatRef, Par};
use ncnn_kernels::NeuronOps;
use ncnn_kernels::linalg::multiply;
use rand::Rng;

use super::trainer::Trainer;
use crate::regressor::Network;
use crate::scaling::Scaling;
use crate::{Activation, Error, Extras, Fit, Regressor, Rows, Value};

/// Just enough to settle columns that repeat each other.
const RIDGE: f64 = 1e-8;
/// Rows whose features are in memory at one time.
const PANEL_ROWS: usize = 1024;

pub(super) struct Linear;

impl Trainer for Linear {
    const VERSION: u32 = 1;

    fn name(&self) -> &'static str {
        "linear"
    }

    fn uses_device(&self) -> bool {
        false
    }

    fn is_parallel(&self) -> bool {
        false
    }

    fn has_curve_by_neuron(&self) -> bool {
        false
    }

    fn check(&self) -> Result<(), Error> {
        Ok(())
    }

    fn train<B: NeuronOps, T: Value>(
        &self,
        rows: Rows<T>,
        targets: &[f64],
        _extras: Extras<T>,
        _rng: &mut impl Rng,
        _device: &B::Device,
    ) -> Result<Fit, Error> {
        let scaling = Scaling::by_range(rows, targets, false);
        let width = scaling.width();
        let gram = gram_with_target(&scaling, rows, targets);
        let ridge = RIDGE * targets.len() as f64;
        let solution = solve_ridge(gram.get(..width, ..width), ridge, gram.get(..width, width..));
        let weights = solution.col(0).iter().map(|&weight| weight as f32).collect();
        let network = Network { weights, ..Network::empty(Activation::Silu, width) };
        Ok(Fit { regressor: Regressor { scaling, network }, curve: Vec::new() })
    }
}

/// The target is one more column, so one product gives both sides of the normal equations.
fn gram_with_target<T: Value>(scaling: &Scaling, rows: Rows<T>, targets: &[f64]) -> Mat<f64> {
    let columns = scaling.width() + 1;
    let targets = scaling.output.scaled(targets);
    let mut gram = Mat::zeros(columns, columns);
    let panels = rows.values().chunks(PANEL_ROWS * rows.columns());
    for (rows, targets) in panels.zip(targets.chunks(PANEL_ROWS)) {
        let values = [scaling.features(rows), targets.to_vec()].concat();
        let panel = Mat::from_fn(targets.len(), columns, |row, column| {
            f64::from(values[column * targets.len() + row])
        });
        multiply(gram.as_mut(), Accum::Add, panel.transpose(), panel.as_ref());
    }
    gram
}

/// Solves `(gram + ridge I) x = right` by a pivoted `L B Lᵀ` factorisation. It runs on one thread,
/// since faer's rounding depends on their number.
fn solve_ridge(gram: MatRef<f64>, ridge: f64, right: MatRef<f64>) -> Mat<f64> {
    let size = gram.nrows();
    let mut factors = gram.to_owned();
    for at in 0..size {
        factors[(at, at)] += ridge;
    }
    let scratch =
        factor::cholesky_in_place_scratch::<usize, f64>(size, Par::Seq, Default::default())
            .or(solve::solve_in_place_scratch::<usize, f64>(size, right.ncols(), Par::Seq));
    let mut scratch = MemBuffer::new(scratch);
    let stack = MemStack::new(&mut scratch);

    let mut subdiagonal = Diag::zeros(size);
    let mut pivots = vec![0_usize; size];
    let mut inverse_pivots = vec![0_usize; size];
    let (_, permutation) = factor::cholesky_in_place(
        factors.as_mut(),
        subdiagonal.as_mut(),
        &mut pivots,
        &mut inverse_pivots,
        Par::Seq,
        stack,
        Default::default(),
    );
    let mut solution = right.to_owned();
    solve::solve_in_place(
        factors.as_ref(),
        factors.diagonal(),
        subdiagonal.as_ref(),
        permutation,
        solution.as_mut(),
        Par::Seq,
        stack,
    );
    solution
}
