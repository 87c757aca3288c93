//! The types that files hold numbers in, and their conversion.

use bytemuck::Pod;

/// A type of real number in a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Number {
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

impl Number {
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }
}

/// A type that numbers are read into.
pub(crate) trait Value: Pod {
    /// The stored type that has the same bytes.
    const NUMBER: Number;

    fn from_f64(value: f64) -> Self;
}

macro_rules! values {
    ($($type:ty, $number:ident, $convert:expr;)*) => {$(
        impl Value for $type {
            const NUMBER: Number = Number::$number;

            #[inline]
            fn from_f64(value: f64) -> Self {
                $convert(value)
            }
        }
    )*};
}

values! {
    u8, U8, |value| value as u8;
    f32, F32, |value| value as f32;
    f64, F64, |value| value;
    // These are a sparse matrix's indices, so a negative one must stay out of range.
    u32, U32, |value| if value >= 0.0 { value as u32 } else { u32::MAX };
}

/// A type of number, with the order of its bytes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Encoding {
    pub(crate) number: Number,
    pub(crate) is_big_endian: bool,
}

impl Encoding {
    pub(crate) fn native(number: Number) -> Self {
        Self { number, is_big_endian: cfg!(target_endian = "big") }
    }

    /// Whether the stored bytes are those of `T` in memory.
    pub(crate) fn is_native<T: Value>(self) -> bool {
        self.number == T::NUMBER && self.is_big_endian == cfg!(target_endian = "big")
    }

    /// Converts as many numbers as both `bytes` and `out` hold.
    pub(crate) fn decode<T: Value>(self, bytes: &[u8], out: &mut [T]) {
        macro_rules! each {
            ($type:ty) => {
                each!($type, |value| value as f64)
            };
            ($type:ty, $widen:expr) => {
                match self.is_big_endian {
                    true => convert(bytes, out, |item| $widen(<$type>::from_be_bytes(item))),
                    false => convert(bytes, out, |item| $widen(<$type>::from_le_bytes(item))),
                }
            };
        }
        match self.number {
            Number::Bool => each!(u8, |value| f64::from(value != 0)),
            Number::U8 => each!(u8),
            Number::U16 => each!(u16),
            Number::U32 => each!(u32),
            Number::U64 => each!(u64),
            Number::I8 => each!(i8),
            Number::I16 => each!(i16),
            Number::I32 => each!(i32),
            Number::I64 => each!(i64),
            Number::F16 => each!(half::f16, half::f16::to_f64),
            Number::F32 => each!(f32),
            Number::F64 => each!(f64),
        }
    }

    /// All the numbers in `bytes`.
    pub(crate) fn decode_all<T: Value>(self, bytes: &[u8]) -> Result<Vec<T>, String> {
        let mut values = zeros(bytes.len() / self.number.bytes())?;
        self.decode(bytes, &mut values);
        Ok(values)
    }
}

fn convert<const BYTES: usize, T: Value>(
    bytes: &[u8],
    out: &mut [T],
    read: impl Fn([u8; BYTES]) -> f64,
) {
    for (out, &item) in out.iter_mut().zip(bytes.as_chunks().0) {
        *out = T::from_f64(read(item));
    }
}

/// A vector of zeros, or an error where `vec!` would end the process.
pub(crate) fn zeros<T: Pod>(count: usize) -> Result<Vec<T>, String> {
    bytemuck::try_zeroed_vec(count).map_err(|()| format!("its {count} values do not fit in memory"))
}
