//! One image's variables, its step size, and when it has converged.

use ncnn_kernels::simd::Vector;
use ncnn_kernels::{dispatch, vector_loop};
use rayon::prelude::*;

use super::ascent::Ascent;
use super::prior::{Dual, Prior};
use super::schedule::Schedule;
use crate::transform::passes::{PIECE, add_multiple, total};

/// The share of the dual step that the bounds take.
const BOUNDS_SHARE: f32 = 0.25;
/// An image has converged, whatever the tolerance, once it moves by this share of itself.
const ROUNDING: f64 = 3e-7;

/// What all the images of a problem share.
pub(super) struct Rules {
    pub(super) prior: Prior,
    pub(super) schedule: Schedule,
    pub(super) tolerance: f32,
}

/// It works on levels over `unit`, where the image's contrast is about 1.
pub(super) struct Iterate {
    unit: f32,
    lambda: f32,
    /// The most that the penalty's step moves a pixel, for each unit of the dual.
    step: f32,
    /// What that falls to.
    last_step: f32,
    image: Vec<f32>,
    dual: Dual,
    bounds: Option<Limits>,
    has_started: bool,
    pub(super) has_converged: bool,
}

/// The bounds, and their dual variable.
struct Limits {
    range: [f32; 2],
    dual: Vec<f32>,
}

impl Iterate {
    /// From `image`, which is over `unit` already.
    pub(super) fn new(
        rules: &Rules,
        image: Vec<f32>,
        unit: f32,
        lambda: f32,
        bounds: Option<[f32; 2]>,
    ) -> Self {
        let limits = |range: [f32; 2]| Limits {
            range: range.map(|bound| bound / unit),
            dual: vec![0.0; image.len()],
        };
        let dual = rules.prior.dual();
        Self {
            unit,
            lambda: lambda / unit,
            step: 1.0,
            last_step: 1.0,
            bounds: bounds.map(limits),
            dual,
            image,
            has_started: false,
            has_converged: false,
        }
    }

    /// Of the next regularised solve.
    pub(super) fn rho(&self) -> f32 {
        (self.lambda / self.step).clamp(1e-30, 1e30)
    }

    /// The reciprocal of the product of the primal step and the penalty's dual step.
    fn stiffness(&self, rules: &Rules) -> f32 {
        rules.prior.squared_norm() / if self.bounds.is_some() { 1.0 - BOUNDS_SHARE } else { 1.0 }
    }

    /// Takes the regularised solve's result, and leaves the next one's centre in its place.
    pub(super) fn advance(&mut self, rules: &Rules, solved: &mut [f32]) {
        let Schedule { relaxation, decay, strictness, .. } = rules.schedule;
        if !std::mem::replace(&mut self.has_started, true) {
            let size = rules.prior.mean_length(&mut self.dual, solved);
            [self.step, self.last_step] = rules.schedule.steps(size);
            self.image.copy_from_slice(solved);
        }
        let stiffness = self.stiffness(rules);
        let [image_moved, image_size] = extrapolate(&mut self.image, solved, relaxation);
        let ascent = Ascent { step: BOUNDS_SHARE / self.step, relaxation };
        let bounds_moved = self.bounds.as_mut().map_or(0.0, |limits| limits.ascend(solved, ascent));
        let ascent = Ascent { step: (stiffness * self.step).recip(), relaxation };
        let [dual_moved, dual_size] = rules.prior.ascend(&mut self.dual, solved, ascent);

        // Both in the dual's units.
        let primal = image_moved / f64::from(stiffness * self.step * self.step);
        let dual = dual_moved + bounds_moved / f64::from(BOUNDS_SHARE * stiffness);
        let allowed = f64::from(strictness * rules.tolerance).powi(2) * dual_size;
        let rounding = ROUNDING.powi(2) * image_size / f64::from(self.step).powi(2);
        self.has_converged = primal + dual <= allowed.max(rounding);
        self.step = self.last_step + decay * (self.step - self.last_step);
        rules.prior.descend(&mut self.dual, &self.image, self.step, solved);
        if let Some(limits) = &self.bounds {
            add_multiple(solved, -self.step, &limits.dual);
        }
    }

    /// Turns the regularised solve's result into the estimate, in the readings' own scale.
    pub(super) fn finish(&mut self, rules: &Rules, solved: &mut [f32]) {
        if rules.prior.is_exact() {
            extrapolate(&mut self.image, solved, 0.0);
            let step = (self.stiffness(rules) * self.step).recip();
            rules.prior.sparsify(&mut self.dual, solved, step);
        }
        let pieces = solved.par_chunks_mut(PIECE);
        pieces.for_each(|piece| piece.iter_mut().for_each(|level| *level *= self.unit));
    }
}

/// Relaxes `image` towards `solved`, and reflects it in that. It gives the squares of their distance
/// and of the length of `solved`.
fn extrapolate(image: &mut [f32], solved: &mut [f32], relaxation: f32) -> [f64; 2] {
    let pieces = image.par_chunks_mut(PIECE).zip(solved.par_chunks_mut(PIECE));
    total(pieces.map(|(image, solved)| {
        dispatch!(|simd| {
            let [mut moved, mut size] = [Vector::splat(simd, 0.0); 2];
            vector_loop!(simd, image.len(), |lanes| {
                let (old, new) = (lanes.load(image), lanes.load(solved));
                let change = new - old;
                (old + change * relaxation).store_at(lanes, image);
                (new + change).store_at(lanes, solved);
                moved = change.mul_add(change, moved);
                size = new.mul_add(new, size);
            });
            [moved.sum(), size.sum()]
        })
    }))
}

impl Limits {
    /// Gives the squared length of the step before relaxation.
    fn ascend(&mut self, image: &[f32], Ascent { step, relaxation }: Ascent) -> f64 {
        let [low, high] = self.range.map(|bound| bound * step);
        let pieces = self.dual.par_chunks_mut(PIECE).zip(image.par_chunks(PIECE));
        let [moved] = total(pieces.map(|(dual, image)| {
            dispatch!(|simd| {
                let mut moved = Vector::splat(simd, 0.0);
                vector_loop!(simd, image.len(), |lanes| {
                    let old = lanes.load(dual);
                    let shifted = old + lanes.load(image) * step;
                    let change = shifted - shifted.clamp(low, high) - old;
                    (old + change * relaxation).store_at(lanes, dual);
                    // Lanes past the end read as zero, which may lie outside the bounds.
                    let change = shifted.abs().if_positive(change, lanes.splat(0.0));
                    moved = change.mul_add(change, moved);
                });
                [moved.sum()]
            })
        }));
        moved
    }
}
