//! The step sizes.
//!
//! Long steps move levels across the image, and short ones settle its detail, so they fall from
//! the one to the other. Steps that adapt to the iterates, as ADMM's do, drift here and gain nothing.
//! The constants were chosen on CID22's training photographs, a phantom and a CT scan.

use crate::penalised::Penalty;

/// How the dual moves.
#[derive(Clone, Copy)]
pub(super) struct Ascent {
    pub(super) step: f32,
    pub(super) relaxation: f32,
}

#[derive(Clone, Copy)]
pub(super) struct Schedule {
    /// The first step over the first image's size, and the last over the root of that.
    first: f32,
    last: f32,
    /// What each iteration leaves of the way to the last.
    pub(super) decay: f32,
    pub(super) relaxation: f32,
    /// An image has converged when it moves by this share of the tolerance. Its objective is then
    /// typically within a tenth of the tolerance of its minimum.
    pub(super) strictness: f32,
}

impl Schedule {
    /// For solves of so many `steps` of conjugate gradients, or smooth ones.
    pub(super) fn new(penalty: Penalty, is_smooth: bool, steps: usize) -> Self {
        // Over-relaxation amplifies what an inexact solve leaves.
        let relaxation = if steps == 0 { 1.8 } else { 1.6 };
        match penalty {
            Penalty::Gradient if is_smooth => {
                Self { first: 2.5, last: 0.11, decay: 0.82, relaxation, strictness: 0.7 }
            }
            Penalty::Gradient => {
                Self { first: 1.4, last: 0.012, decay: 0.89, relaxation, strictness: 0.4 }
            }
            Penalty::Sparse(_) => {
                Self { first: 5.0, last: 0.4, decay: 0.88, relaxation, strictness: 1.0 }
            }
        }
    }

    /// The first step and the last, for an image whose groups have this mean length over its contrast.
    pub(super) fn steps(&self, size: f32) -> [f32; 2] {
        let size = size.max(1e-3);
        [self.first * size, self.last * size.sqrt()]
    }
}
