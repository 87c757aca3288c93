//! The step sizes.
//!
//! Long steps move levels across the image, and short ones settle its detail, so they fall from
//! the one to the other. Steps that adapt to the iterates, as ADMM's do, drift here and gain nothing.
//! The constants were chosen on CID22's training photographs, a phantom and a CT scan.

use super::prior::Prior;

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
    /// For solves of so many `steps` of conjugate gradients, and an operator of this
    /// [`reach`](crate::operator::Scale::reach).
    pub(super) fn new(prior: &Prior, steps: usize, reach: f32) -> Self {
        // Over-relaxation amplifies what an inexact solve leaves.
        let relaxation = if steps == 0 { 1.8 } else { 1.6 };
        let usual = match prior {
            Prior::Gradient(_) => {
                Self { first: 1.4, last: 0.012, decay: 0.89, relaxation, strictness: 0.4 }
            }
            Prior::SmoothGradient(_) => {
                Self { first: 2.5, last: 0.11, decay: 0.82, relaxation, strictness: 0.7 }
            }
            Prior::Signal(_) => {
                Self { first: 10.0, last: 1.6, decay: 0.88, relaxation, strictness: 0.2 }
            }
            Prior::Basis(_) => {
                Self { first: 5.0, last: 0.4, decay: 0.88, relaxation, strictness: 1.0 }
            }
        };
        let decay = 1.0 - (1.0 - usual.decay) / reach;
        Self { first: usual.first * reach, last: usual.last * reach, decay, ..usual }
    }

    /// The first step and the last, for an image whose groups have this mean length over its contrast.
    pub(super) fn steps(&self, size: f32) -> [f32; 2] {
        let size = size.max(1e-3);
        [self.first * size, self.last * size.sqrt()]
    }
}
