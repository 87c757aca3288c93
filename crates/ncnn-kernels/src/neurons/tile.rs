//! A few vectors' worth of rows, kept in the first-level cache while every neuron visits them.

use std::ops::Range;

use super::Unit;
use crate::simd::{Simd, Vector};

/// Vectors in a strip. Two neurons' strips hide the latency of a multiply-add, and still fit in
/// AVX2's sixteen registers.
pub const DEPTH: usize = 4;
/// Room for a strip of the widest vectors.
const WIDEST: usize = DEPTH * 16;

/// One value for each row of a tile.
pub type Strip<S> = [Vector<S>; DEPTH];

/// A tile's `values`, padded with zeros.
#[inline(always)]
pub fn load<S: Simd>(simd: S, values: &[f32]) -> Strip<S> {
    let lanes = Vector::<S>::LANES;
    let mut padded;
    let mut values = values;
    if values.len() < DEPTH * lanes {
        padded = [0.0; WIDEST];
        padded[..values.len()].copy_from_slice(values);
        values = &padded;
    }
    let mut strip = [Vector::splat(simd, 0.0); DEPTH];
    for (index, vector) in strip.iter_mut().enumerate() {
        *vector = Vector::load(simd, &values[index * lanes..]);
    }
    strip
}

/// Writes as much of `strip` as `values` holds.
#[inline(always)]
pub fn store<S: Simd>(strip: Strip<S>, values: &mut [f32]) {
    let lanes = Vector::<S>::LANES;
    if values.len() < DEPTH * lanes {
        let mut padded = [0.0; WIDEST];
        for (index, vector) in strip.iter().enumerate() {
            vector.store(&mut padded[index * lanes..]);
        }
        values.copy_from_slice(&padded[..values.len()]);
    } else {
        for (index, vector) in strip.iter().enumerate() {
            vector.store(&mut values[index * lanes..]);
        }
    }
}

/// All bits set for each of a tile's `rows`, and zero for its padding.
#[inline(always)]
pub fn mask<S: Simd>(simd: S, rows: usize) -> Strip<S> {
    load(simd, &const { [f32::from_bits(u32::MAX); WIDEST] }[..rows])
}

/// Adds the products of two strips to `sum`, lane by lane.
#[inline(always)]
pub fn accumulate<S: Simd>(sum: &mut Vector<S>, left: &Strip<S>, right: &Strip<S>) {
    for (left, right) in left.iter().zip(right) {
        *sum = left.mul_add(*right, *sum);
    }
}

/// `sums += weight * values`.
#[inline(always)]
pub fn add_scaled<S: Simd>(simd: S, sums: &mut Strip<S>, values: &Strip<S>, weight: f32) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum = value.mul_add(Vector::splat(simd, weight), *sum);
    }
}

#[inline(always)]
pub fn lane_sums<S: Simd>(vectors: &[Vector<S>]) -> Vec<f32> {
    let mut sums = Vec::with_capacity(vectors.len());
    for vector in vectors {
        sums.push(vector.sum());
    }
    sums
}

/// Every feature of one tile, side by side.
pub struct Tile<S: Simd> {
    simd: S,
    pub features: Vec<Strip<S>>,
}

impl<S: Simd> Tile<S> {
    #[inline(always)]
    pub fn new(simd: S, width: usize) -> Self {
        let features = vec![[Vector::splat(simd, 0.0); DEPTH]; width];
        Self { simd, features }
    }

    /// Splits `rows` into tiles; the last may be short.
    #[inline(always)]
    pub fn cover(&self, rows: Range<usize>) -> impl Iterator<Item = Range<usize>> + use<S> {
        let (step, end) = (DEPTH * Vector::<S>::LANES, rows.end);
        rows.step_by(step).map(move |start| start..end.min(start + step))
    }

    /// Takes `rows` of `features`, which has `count` rows.
    #[inline(always)]
    pub fn fill(&mut self, features: &[f32], count: usize, rows: &Range<usize>) {
        for (index, strip) in self.features.iter_mut().enumerate() {
            let values = &features[index * count..][rows.clone()];
            if values.len() == DEPTH * Vector::<S>::LANES {
                // A whole strip at once would go by way of the stack.
                for (vector, values) in
                    strip.iter_mut().zip(values.chunks_exact(Vector::<S>::LANES))
                {
                    *vector = Vector::load(self.simd, values);
                }
            } else {
                *strip = load(self.simd, values);
            }
            // The processor follows a few streams by itself, but not one for each feature.
            #[cfg(target_arch = "x86_64")]
            for line in (0..DEPTH * Vector::<S>::LANES).step_by(16) {
                use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
                let next = values.as_ptr_range().end.wrapping_add(line + 15);
                // SAFETY: it needs SSE, which every x86-64 processor has. A prefetch is only a hint: it
                // reads nothing and cannot fault, so `next` may lie beyond the slice.
                unsafe { _mm_prefetch(next.cast(), _MM_HINT_T0) };
            }
        }
    }

    /// Calls `visit` with each neuron's index, values and derivatives, in order.
    #[inline(always)]
    pub fn for_each_neuron(
        &self,
        unit: Unit,
        weights: &[f32],
        mut visit: impl FnMut(usize, Strip<S>, Strip<S>),
    ) {
        let width = self.features.len();
        let (mut index, mut rest) = (0, weights);
        while rest.len() >= 2 * width {
            let [first, second] = self.sums([rest, &rest[width..]]);
            let (first, second) = (self.apply(unit, first), self.apply(unit, second));
            visit(index, first.0, first.1);
            visit(index + 1, second.0, second.1);
            (index, rest) = (index + 2, &rest[2 * width..]);
        }
        if !rest.is_empty() {
            let [last] = self.sums([rest]);
            let (values, slopes) = self.apply(unit, last);
            visit(index, values, slopes);
        }
    }

    #[inline(always)]
    fn sums<const N: usize>(&self, mut weights: [&[f32]; N]) -> [Strip<S>; N] {
        // Slices of one known length need no bounds checks below.
        for weights in &mut weights {
            *weights = &weights[..self.features.len()];
        }
        let mut sums = [[Vector::splat(self.simd, 0.0); DEPTH]; N];
        for (feature, strip) in self.features.iter().enumerate() {
            for neuron in 0..N {
                let weight = Vector::splat(self.simd, weights[neuron][feature]);
                for depth in 0..DEPTH {
                    sums[neuron][depth] = strip[depth].mul_add(weight, sums[neuron][depth]);
                }
            }
        }
        sums
    }

    #[inline(always)]
    fn apply(&self, unit: Unit, sums: Strip<S>) -> (Strip<S>, Strip<S>) {
        // Matching outside the loop leaves four independent chains for the processor to overlap.
        match unit {
            Unit::Identity => Unit::Identity.at(self.simd, sums),
            Unit::Sigmoid => Unit::Sigmoid.at(self.simd, sums),
            Unit::Exp => Unit::Exp.at(self.simd, sums),
            Unit::Silu => Unit::Silu.at(self.simd, sums),
        }
    }
}

/// For tables that lie row by row.
#[cfg(any(feature = "flex", feature = "ndarray"))]
impl<S: Simd> Tile<S> {
    /// With one more feature, which stays 1.
    #[inline(always)]
    pub fn with_ones(simd: S, width: usize) -> Self {
        Self { simd, features: vec![[Vector::splat(simd, 1.0); DEPTH]; width + 1] }
    }

    /// Takes the first `width` features from `rows`.
    #[inline(always)]
    pub fn fill_from_rows(&mut self, rows: &[f32], width: usize) {
        for (feature, strip) in self.features[..width].iter_mut().enumerate() {
            let mut column = [0.0; WIDEST];
            for (value, row) in column.iter_mut().zip(rows.chunks_exact(width)) {
                *value = row[feature];
            }
            *strip = load(self.simd, &column);
        }
    }

    /// Writes every feature to `rows`, and leaves zeros.
    #[inline(always)]
    pub fn drain_to_rows(&mut self, rows: &mut [f32]) {
        let width = self.features.len();
        for (feature, strip) in self.features.iter_mut().enumerate() {
            let mut column = [0.0; WIDEST];
            store(std::mem::replace(strip, [Vector::splat(self.simd, 0.0); DEPTH]), &mut column);
            for (value, row) in column.iter().zip(rows.chunks_exact_mut(width)) {
                row[feature] = *value;
            }
        }
    }
}
