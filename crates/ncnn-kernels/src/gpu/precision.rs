//! How exactly a product is computed.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Precision {
    /// All of `f32`'s.
    Exact,
    /// The factors may be rounded to TF32's 11 bits, for the tensor cores.
    Rounded,
}
