//! Vectors of `f32` as wide as the processor allows, chosen at run time.
//!
//! Write a loop once, generic over [`Simd`] and marked `#[inline(always)]`, and call it inside
//! [`dispatch!`](crate::dispatch). Whatever is not inlined into that call, closures included, is
//! compiled without the wide instructions and runs many times slower.
//!
//! ```
//! use ncnn_kernels::{dispatch, simd::for_each_vector};
//!
//! let mut values = [0.0; 21];
//! dispatch!(|simd| for_each_vector(simd, values.len(), #[inline(always)] |lanes| {
//!     lanes.load(&values).sigmoid().store_at(lanes, &mut values);
//! }));
//! assert_eq!(values, [0.5; 21]);
//! ```

mod functions;

use std::ops::{Add, Div, Mul, Neg, Sub};

#[doc(hidden)]
pub use pulp;
pub use pulp::Simd;

/// Makes a closure `FnOnce` and no more. Any other is called through a shim, which the compiler
/// may choose not to inline.
#[doc(hidden)]
#[inline(always)]
pub fn once<R, F: FnOnce() -> R>(body: F) -> F {
    body
}

/// Evaluates `$body` with `$simd` bound to the widest instruction set of this processor.
#[macro_export]
macro_rules! dispatch {
    (|$simd:ident| $body:expr) => {{
        use $crate::simd::pulp::{Arch, Scalar, Simd};
        match Arch::new() {
            #[cfg(target_arch = "x86_64")]
            Arch::V4($simd) => Simd::vectorize(
                $simd,
                $crate::simd::once(
                    #[inline(always)]
                    || $body,
                ),
            ),
            #[cfg(target_arch = "x86_64")]
            Arch::V3($simd) => Simd::vectorize(
                $simd,
                $crate::simd::once(
                    #[inline(always)]
                    || $body,
                ),
            ),
            #[cfg(target_arch = "aarch64")]
            Arch::Neon($simd) => Simd::vectorize(
                $simd,
                $crate::simd::once(
                    #[inline(always)]
                    || $body,
                ),
            ),
            _ => {
                let $simd = Scalar::new();
                $body
            }
        }
    }};
}

/// One register of `f32` values, with the arithmetic operators. The right operand may be a scalar.
#[derive(Clone, Copy, Debug)]
pub struct Vector<S: Simd> {
    simd: S,
    raw: S::f32s,
}

impl<S: Simd> Vector<S> {
    /// How many values a vector holds.
    pub const LANES: usize = S::F32_LANES;

    #[inline(always)]
    fn with(self, raw: S::f32s) -> Self {
        Self { simd: self.simd, raw }
    }

    #[inline(always)]
    fn constant(self, value: f32) -> Self {
        Self::splat(self.simd, value)
    }

    /// `value` in every lane.
    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self { simd, raw: simd.splat_f32s(value) }
    }

    /// The first [`LANES`](Self::LANES) of `values`, which must have that many.
    #[inline(always)]
    pub fn load(simd: S, values: &[f32]) -> Self {
        let bytes = bytemuck::cast_slice(&values[..Self::LANES]);
        Self { simd, raw: bytemuck::pod_read_unaligned(bytes) }
    }

    /// Writes the first [`LANES`](Self::LANES) of `values`, which must have that many.
    #[inline(always)]
    pub fn store(self, values: &mut [f32]) {
        values[..Self::LANES].copy_from_slice(bytemuck::cast_slice(&[self.raw]));
    }

    /// Writes the part of `values` that `lanes` stands for.
    #[inline(always)]
    pub fn store_at(self, lanes: Lanes<S>, values: &mut [f32]) {
        self.store_up_to(&mut values[lanes.start..][..lanes.count]);
    }

    /// Writes as many lanes as `values` has room for.
    #[inline(always)]
    pub fn store_up_to(self, values: &mut [f32]) {
        if values.len() >= Self::LANES {
            self.store(values);
        } else {
            self.simd.partial_store_f32s(values, self.raw);
        }
    }

    /// `self * factor + addend`, fused where the processor can.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        self.with(self.simd.mul_add_e_f32s(self.raw, factor.raw, addend.raw))
    }

    /// The larger of each pair.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        self.with(self.simd.max_f32s(self.raw, other.raw))
    }

    /// The smaller of each pair.
    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        self.with(self.simd.min_f32s(self.raw, other.raw))
    }

    /// Each value moved into `low..=high`.
    #[inline(always)]
    pub fn clamp(self, low: f32, high: f32) -> Self {
        // With `self` second, the vector instructions pass a NaN on.
        self.constant(high).min(self.constant(low).max(self))
    }

    /// Absolute values.
    #[inline(always)]
    pub fn abs(self) -> Self {
        self.with(self.simd.abs_f32s(self.raw))
    }

    /// Square roots.
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        self.with(self.simd.sqrt_f32s(self.raw))
    }

    /// `then` in the lanes where `self` is above zero, `otherwise` in the rest.
    #[inline(always)]
    pub fn if_positive(self, then: Self, otherwise: Self) -> Self {
        let mask = self.simd.greater_than_f32s(self.raw, self.constant(0.0).raw);
        self.with(self.simd.select_f32s(mask, then.raw, otherwise.raw))
    }

    /// The bits that are set in `mask` too.
    #[inline(always)]
    pub fn and(self, mask: Self) -> Self {
        self.with(self.simd.and_f32s(self.raw, mask.raw))
    }

    /// -1, 0 or 1.
    #[inline(always)]
    pub fn sign(self) -> Self {
        let negative = (-self).if_positive(self.constant(-1.0), self.constant(0.0));
        self.if_positive(self.constant(1.0), negative)
    }

    /// The sum of the lanes.
    #[inline(always)]
    pub fn sum(self) -> f32 {
        self.simd.reduce_sum_f32s(self.raw)
    }

    /// The largest lane.
    #[inline(always)]
    pub fn largest(self) -> f32 {
        self.simd.reduce_max_f32s(self.raw)
    }
}

macro_rules! operator {
    ($name:ident, $method:ident, $instruction:ident) => {
        impl<S: Simd> $name for Vector<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.with(self.simd.$instruction(self.raw, other.raw))
            }
        }

        impl<S: Simd> $name<f32> for Vector<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                self.$method(self.constant(other))
            }
        }
    };
}

operator!(Add, add, add_f32s);
operator!(Sub, sub, sub_f32s);
operator!(Mul, mul, mul_f32s);
operator!(Div, div, div_f32s);

impl<S: Simd> Neg for Vector<S> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        self.with(self.simd.neg_f32s(self.raw))
    }
}

/// The positions that one turn of [`for_each_vector`] covers.
#[derive(Clone, Copy, Debug)]
pub struct Lanes<S: Simd> {
    simd: S,
    start: usize,
    count: usize,
}

impl<S: Simd> Lanes<S> {
    /// These positions of `values`. Lanes past the loop's end read as zero.
    #[inline(always)]
    pub fn load(self, values: &[f32]) -> Vector<S> {
        let values = &values[self.start..][..self.count];
        if self.count == Vector::<S>::LANES {
            Vector::load(self.simd, values)
        } else {
            Vector { simd: self.simd, raw: self.simd.partial_load_f32s(values) }
        }
    }

    /// `value` in every lane.
    #[inline(always)]
    pub fn splat(self, value: f32) -> Vector<S> {
        Vector::splat(self.simd, value)
    }
}

/// Calls `body` for each vector of the positions `0..len`; the last may be short.
#[inline(always)]
pub fn for_each_vector<S: Simd>(simd: S, len: usize, mut body: impl FnMut(Lanes<S>)) {
    let count = Vector::<S>::LANES;
    for index in 0..len / count {
        body(Lanes { simd, start: index * count, count });
    }
    let rest = len % count;
    if rest > 0 {
        body(Lanes { simd, start: len - rest, count: rest });
    }
}

/// [`dispatch!`](crate::dispatch) around [`for_each_vector`](crate::simd::for_each_vector), or with
/// a `$simd` that is already chosen: `vector_loop!(len, |lanes| ..)`, `vector_loop!(simd, len, |lanes| ..)`.
#[macro_export]
macro_rules! vector_loop {
    ($len:expr, |$lanes:ident| $body:expr) => {
        $crate::dispatch!(|simd| $crate::vector_loop!(simd, $len, |$lanes| $body))
    };
    ($simd:ident, $len:expr, |$lanes:ident| $body:expr) => {
        $crate::simd::for_each_vector(
            $simd,
            $len,
            #[inline(always)]
            |$lanes| $body,
        )
    };
}
