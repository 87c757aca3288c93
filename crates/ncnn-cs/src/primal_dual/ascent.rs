//! The step of a dual variable.

#[derive(Clone, Copy)]
pub(super) struct Ascent {
    pub(super) step: f32,
    pub(super) relaxation: f32,
}
