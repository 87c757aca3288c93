//! The exponential and its relatives, on vectors.
//!
//! Where a function takes several vectors, they take each step together, so that the processor
//! always has work that waits for nothing.

use std::f32::consts::{LN_2, LOG2_E, SQRT_2};

use super::{Simd, Vector};

impl<S: Simd> Vector<S> {
    /// Powers of two `p` and remainders `r`, within `ln(2) / 2` of zero, with `e^(sign x) = p e^(sign r)`.
    #[inline(always)]
    fn reduce_each<const N: usize>(vectors: [Self; N], sign: f32) -> [[Self; N]; 2] {
        // Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the low bits with the
        // exponent's bias.
        const ROUNDER: f32 = 12_582_912.0 + 127.0;
        let any @ Self { simd, .. } = vectors[0];
        let (mut powers, mut remainders) = (vectors, vectors);
        for (rounded, x) in powers.iter_mut().zip(&mut remainders) {
            *x = x.clamp(-80.0, 80.0);
            *rounded = x.mul_add(any.constant(sign * LOG2_E), any.constant(ROUNDER));
        }
        for (rounded, x) in powers.iter_mut().zip(&mut remainders) {
            *x = (*rounded - ROUNDER).mul_add(any.constant(-sign * LN_2), *x);
            let bits = simd.transmute_u32s_f32s(rounded.raw);
            let power = simd.wrapping_dyn_shl_u32s(bits, simd.splat_u32s(23));
            *rounded = any.with(simd.transmute_f32s_u32s(power));
        }
        [powers, remainders]
    }

    /// `e^self`, to a relative error of 1e-6 with fused multiply-adds and 5e-6 without. It
    /// saturates at `e^-80` and `e^80`.
    #[inline(always)]
    pub fn exp(self) -> Self {
        Self::exp_each([self])[0]
    }

    /// [`exp`](Self::exp) of several vectors, which is faster than one after another.
    #[inline(always)]
    pub fn exp_each<const N: usize>(vectors: [Self; N]) -> [Self; N] {
        // Minimax polynomial for e^r, after its leading term.
        const COEFFICIENTS: [f32; 5] = [0.041_897_82, 0.166_676_52, 0.499_991_5, 0.999_999_7, 1.0];
        let (any, [powers, remainders]) = (vectors[0], Self::reduce_each(vectors, 1.0));
        let mut series = [any.constant(0.008_289_29); N];
        for coefficient in COEFFICIENTS {
            for (series, &remainder) in series.iter_mut().zip(&remainders) {
                *series = series.mul_add(remainder, any.constant(coefficient));
            }
        }
        for (series, power) in series.iter_mut().zip(powers) {
            *series = *series * power;
        }
        series
    }

    /// `1 / (1 + e^-self)`, to within 3e-7.
    #[inline(always)]
    pub fn sigmoid(self) -> Self {
        Self::sigmoid_each([self])[0]
    }

    #[inline(always)]
    pub(crate) fn sigmoid_each<const N: usize>(vectors: [Self; N]) -> [Self; N] {
        // The minimax `e^r = (r² + A r + B) / (r² - A r + B)` shares the sigmoid's own division.
        const A: f32 = 6.015_019_4;
        const B: f32 = 12.030_114;
        let [powers, mut values] = Self::reduce_each(vectors, -1.0);
        for (r, power) in values.iter_mut().zip(powers) {
            let above = (*r + A).mul_add(*r, r.constant(B));
            let below = (*r - A).mul_add(*r, r.constant(B));
            *r = above / power.mul_add(below, above);
        }
        values
    }

    /// The inverse hyperbolic sine, to about 1e-6 of its size or of 1, for values up to 1e18.
    #[inline(always)]
    pub fn asinh(self) -> Self {
        let sum = self.abs() + self.mul_add(self, self.constant(1.0)).sqrt();
        // The exponent's bits, put below those of 2^23, make a number that is that much larger.
        let bits = self.simd.transmute_u32s_f32s(sum.raw);
        let exponent = self.simd.wrapping_dyn_shr_u32s(bits, self.simd.splat_u32s(23));
        let exponent = self.simd.or_u32s(exponent, self.simd.splat_u32s(0x4B00_0000));
        let exponent = self.with(self.simd.transmute_f32s_u32s(exponent)) - 8_388_608.0 - 126.5;
        let fraction = self.simd.and_u32s(bits, self.simd.splat_u32s(0x007F_FFFF));
        let fraction = self.simd.or_u32s(fraction, self.simd.splat_u32s(1f32.to_bits()));
        let fraction = self.with(self.simd.transmute_f32s_u32s(fraction));
        // ln(f / sqrt 2) = 2 atanh(ratio), as a series.
        let ratio = (fraction - SQRT_2) / (fraction + SQRT_2);
        let mut series = self.constant(2.0 / 7.0);
        for coefficient in [2.0 / 5.0, 2.0 / 3.0, 2.0] {
            series = series.mul_add(ratio * ratio, self.constant(coefficient));
        }
        series.mul_add(ratio, exponent * LN_2) * self.sign()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{dispatch, vector_loop};

    fn check<S: Simd>(simd: S) {
        let inputs: Vec<f32> = (-8000..=8000).map(|i| i as f32 * 0.01).collect();
        let (mut exps, mut sigmoids) = (inputs.clone(), inputs.clone());
        vector_loop!(simd, inputs.len(), |lanes| {
            lanes.load(&inputs).exp().store_at(lanes, &mut exps);
            lanes.load(&inputs).sigmoid().store_at(lanes, &mut sigmoids);
        });
        for ((&x, exp), sigmoid) in inputs.iter().zip(exps).zip(sigmoids) {
            let exact = f64::from(x).exp();
            let allowed = if S::IS_SCALAR { 5e-6 } else { 1e-6 };
            assert!((f64::from(exp) / exact - 1.0).abs() < allowed, "exp({x})");
            assert!((f64::from(sigmoid) - exact / (1.0 + exact)).abs() < 3e-7, "sigmoid({x})");
        }
        let lanes = Vector::<S>::LANES as f32;
        for x in inputs.iter().map(|x| x * x * x).chain([1e18]) {
            let found = Vector::splat(simd, x).asinh().sum() / lanes;
            assert!((found - x.asinh()).abs() < 1e-6 * x.asinh().abs().max(1.0), "asinh({x})");
        }
        assert_eq!(Vector::splat(simd, f32::INFINITY).sigmoid().sum(), lanes);
        assert!(Vector::splat(simd, f32::NEG_INFINITY).sigmoid().sum() < 1e-30);
    }

    #[test]
    fn the_functions_match_the_standard_library_at_every_width() {
        dispatch!(|simd| check(simd));
        check(pulp::Scalar::new());
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = pulp::x86::V3::try_new() {
            check(avx2);
        }
    }
}
