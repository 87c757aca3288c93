//! One image's duality gap, from what an ADMM iteration has at hand.
//!
//! The least-squares step leaves a residual `r` and, for each term, `q = rho (K y − anchor)`, with
//! `Aᵀ r = Σ Kᵀ q` exactly. Scaled until each `g*(q)` is finite, they are a point of the dual problem.

use ncnn_kernels::simd::{Lanes, Simd, Vector};
use ncnn_kernels::{dispatch, vector_loop};

/// A term: `weight * lambda` times the sum of each pixel's length, within `bounds`.
#[derive(Clone, Copy)]
pub(super) struct Rule {
    pub(super) weight: f32,
    /// The term's share of the step size.
    pub(super) stiffness: f32,
    pub(super) bounds: [f32; 2],
}

/// One term's values for one image.
#[derive(Clone, Copy)]
pub(super) struct TermValues<'a> {
    pub(super) rule: Rule,
    /// `K` of the estimate.
    pub(super) mapped: &'a [f32],
    /// `K y − anchor`.
    pub(super) offsets: &'a [f32],
}

/// Of the least-squares step's residual `r`: `r·x` and `r·r`.
#[derive(Clone, Copy)]
pub(super) struct Residual {
    pub(super) along_readings: f32,
    pub(super) square: f32,
}

pub(super) struct Gap {
    penalty: f32,
    dual: f32,
}

impl Gap {
    pub(super) fn new<'a>(
        residual: Residual,
        terms: impl Iterator<Item = TermValues<'a>> + Clone,
        pixels: usize,
        lambda: f32,
        rho: f32,
    ) -> Self {
        let (mut penalty, mut scale) = (0.0, 1.0_f32);
        for TermValues { rule, mapped, offsets } in
            terms.clone().filter(|term| term.rule.weight > 0.0)
        {
            penalty += lambda * group_norm(mapped, pixels);
            let steepest = match rule.bounds.map(f32::is_finite) {
                [true, true] => 0.0,
                [true, false] => offsets.iter().copied().fold(0.0, f32::max),
                _ => longest(offsets, pixels),
            };
            scale = scale.min(lambda / (rho * steepest));
        }
        let mut dual = scale * residual.along_readings - 0.5 * scale * scale * residual.square;
        for TermValues { rule, mapped, offsets } in terms {
            let bounds = match (rule.weight > 0.0, rule.bounds.map(f32::is_finite)) {
                (_, [true, true]) => rule.bounds,
                (true, _) => continue,
                // No scaling helps an unpenalised term, so the gap is over images that reach no
                // further than the estimate does.
                (false, _) => {
                    let reach = longest(mapped, pixels);
                    [rule.bounds[0].max(-reach), reach]
                }
            };
            dual -= conjugate(offsets, scale * rho * rule.stiffness, rule.weight * lambda, bounds);
        }
        Self { penalty, dual }
    }

    /// Whether the gap is within the tolerance, for an estimate with this squared residual.
    pub(super) fn is_within(&self, squared_residual: f32, tolerance: f32) -> bool {
        let primal = 0.5 * squared_residual + self.penalty;
        primal - self.dual <= tolerance * primal
    }
}

/// The length of each pixel's one or two parts.
#[inline(always)]
fn lengths<S: Simd>(lanes: Lanes<S>, values: &[f32], pixels: usize) -> Vector<S> {
    let first = lanes.load(values);
    if values.len() == pixels {
        return first.abs();
    }
    let second = lanes.load(&values[pixels..]);
    first.mul_add(first, second * second).sqrt()
}

pub(super) fn group_norm(values: &[f32], pixels: usize) -> f32 {
    dispatch!(|simd| {
        let mut sum = Vector::splat(simd, 0.0);
        vector_loop!(simd, pixels, |lanes| sum = sum + lengths(lanes, values, pixels));
        sum.sum()
    })
}

fn longest(values: &[f32], pixels: usize) -> f32 {
    dispatch!(|simd| {
        let mut most = Vector::splat(simd, 0.0);
        vector_loop!(simd, pixels, |lanes| most = most.max(lengths(lanes, values, pixels)));
        most.largest()
    })
}

/// `Σ max (q z − weight |z|)` over `z` in the bounds, for `q = scale * offsets`.
fn conjugate(offsets: &[f32], scale: f32, weight: f32, [low, high]: [f32; 2]) -> f32 {
    let corners = [low, high, 0.0_f32.clamp(low, high)];
    let best = |offset: &f32| {
        corners.map(|z| scale * offset * z - weight * z.abs()).into_iter().fold(f32::MIN, f32::max)
    };
    offsets.iter().map(best).sum()
}

/// The squared distances that a copy and a multiplier moved, from two `[copy, anchor]`.
pub(super) fn motion(before: [&[f32]; 2], now: [&[f32]; 2]) -> [f32; 2] {
    dispatch!(|simd| {
        let mut sums = [Vector::splat(simd, 0.0); 2];
        vector_loop!(simd, now[0].len(), |lanes| {
            let copy = lanes.load(now[0]) - lanes.load(before[0]);
            let multiplier = copy - (lanes.load(now[1]) - lanes.load(before[1]));
            sums = [copy.mul_add(copy, sums[0]), multiplier.mul_add(multiplier, sums[1])];
        });
        [sums[0].sum(), sums[1].sum()]
    })
}
