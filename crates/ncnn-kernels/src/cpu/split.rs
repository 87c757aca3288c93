//! The element-wise half of an ADMM iteration, in one pass.

use crate::{SplitStep, dispatch, vector_loop};

/// Updates `copy` and `anchor` in place. Each image has `pixels` groups of values.
pub fn step(
    copy: &mut [f32],
    anchor: &mut [f32],
    mapped: &[f32],
    thresholds: &[f32],
    pixels: usize,
    SplitStep { relaxation, bounds: [low, high] }: SplitStep,
) {
    let size = mapped.len() / thresholds.len();
    let images = copy.chunks_exact_mut(size).zip(anchor.chunks_exact_mut(size));
    dispatch!(|simd| for (((copy, anchor), mapped), &threshold) in
        images.zip(mapped.chunks_exact(size)).zip(thresholds)
    {
        if size == pixels {
            vector_loop!(simd, pixels, |lanes| {
                let sum = lanes.load(mapped) * relaxation + lanes.load(copy) * (2.0 - relaxation)
                    - lanes.load(anchor);
                let shrunk = (sum - sum.clamp(-threshold, threshold)).clamp(low, high);
                shrunk.store_at(lanes, copy);
                (shrunk * 2.0 - sum).store_at(lanes, anchor);
            });
            continue;
        }
        vector_loop!(simd, pixels, |lanes| {
            let mut squares = lanes.splat(0.0);
            for at in (0..size).step_by(pixels) {
                let sum = lanes.load(&mapped[at..]) * relaxation
                    + lanes.load(&copy[at..]) * (2.0 - relaxation)
                    - lanes.load(&anchor[at..]);
                sum.store_at(lanes, &mut anchor[at..]);
                squares = sum.mul_add(sum, squares);
            }
            let length = squares.sqrt().max(lanes.splat(f32::MIN_POSITIVE));
            let kept = (length - threshold).max(lanes.splat(0.0)) / length;
            for at in (0..size).step_by(pixels) {
                let sum = lanes.load(&anchor[at..]);
                let shrunk = (sum * kept).clamp(low, high);
                shrunk.store_at(lanes, &mut copy[at..]);
                (shrunk * 2.0 - sum).store_at(lanes, &mut anchor[at..]);
            }
        });
    });
}
